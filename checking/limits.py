"""The limits that no network can override. `Limits.allowed` holds every proposal to all of them.

A network has seen only whole sentences of plain prose, so it is not believed about anything else:

1. What is protected is never marked or changed: markup, addresses, code and the user's terms.
2. An edit never adds, drops or changes a digit, and never splits a number or joins two. An ellipsis stays one.
3. An edit never touches a symbol or an emoji.
4. Only spelling is mended where the sentence may not be whole. `edges.py` finds those places.
5. In a foreign sentence, only the spelling of the language's own words is mended.
6. A custom of the language is no error.
7. No edit that is applied changes a negation, a name or a cited spelling, or one accepted spelling to another. The
   language judges that, and may let such a fix be shown.
"""

import re
from collections.abc import Iterator
from functools import partial

from gecforge.checking.edges import Edge, edge_beside, gap_around, has_symbol
from gecforge.checking.proposals import Fix, Proposal, Proposer
from gecforge.checking.sites import Site
from gecforge.checking.view import Protected
from gecforge.pipelines.languages.checking import Change, Verdict, checking_of
from gecforge.pipelines.languages.protocol import language

_SHORT_UNIT = r" ?(?:[kmc]?[glm]|[A-Za-z])(?![\w\u0300-\u036f])"
_NUMBER_OR_ELLIPSIS = rf"(?:(?<![\w.,])[-−]|(?<!\S)\.)?\d+(?:(?:[-–.,:/．：]| : )\d+)*(?:{_SHORT_UNIT})?|\.{{3}}"
_UNIT_SIGN = re.compile("[%‰％/]")  # These are as fixed as symbols are, but the words beside them are plain prose.
_MARK = re.compile(r"[^\w\s\u0300-\u036f]")
_DIGIT_IN_WORD = re.compile(r"[^\W\d]\d")
# A word and a number that lost the space between them. Units such as m2 and mp3 are short, and have no accents.
_WORD = r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f])*"
_GLUED = re.compile(rf"(?P<before>\d*)(?P<word>{_WORD})(?P<after>\d[\d.,]*)?")
_LONGEST_UNIT = 2
_NEAR = 8  # characters on either side of an edit, which show whether it changes a number


def _with_number_kept(site: Site, fix: Fix) -> Fix:
    """A network cannot write a number, so it mends thêm15 by dropping the 15. Only the space was lost."""
    glued = _GLUED.fullmatch(site.view.string, fix.start, fix.end)
    if not glued or glued["word"] != fix.replacement.strip():
        return fix
    if glued["word"].isascii() and len(glued["word"]) <= _LONGEST_UNIT:
        return fix
    return fix._replace(replacement=" ".join(filter(None, glued.groups())))


def _with_ellipsis_kept(site: Site, fix: Fix) -> Fix:
    """A network mends four dots by leaving one. Three were meant."""
    text = site.view.string
    if fix.replacement.strip(".") or text[fix.start : fix.end].strip(".") or fix.start == fix.end:
        return fix
    first, last = site.line_around(fix.start, fix.end, _NEAR)
    start = first + len(text[first : fix.start].rstrip("."))
    end = last - len(text[fix.end : last].lstrip("."))
    return Fix(start, end, "...", fix.probability) if text[start:end] == "...." else fix


def _keeps_numbers(site: Site, fix: Fix, number: re.Pattern[str]) -> bool:
    text = site.view.string
    first, last = site.line_around(fix.start, fix.end, _NEAR)
    mended = text[first : fix.start] + fix.replacement + text[fix.end : last]
    return number.findall(text[first:last]) == number.findall(mended)


def _touches_symbol(site: Site, fix: Fix) -> bool:
    sides = site.view.string[fix.start : fix.end], fix.replacement
    return any(has_symbol(side) or _UNIT_SIGN.search(side) for side in sides)


def _is_lone_letter(typed: str) -> bool:
    """It may be a variable or part of a face. But in noisy text, k is không and o is ở."""
    return len(typed.strip()) == 1 and typed.isascii() and typed.strip().isalpha()


def _changes_only_letters(typed: str, replacement: str) -> bool:
    """The first capital and every mark stay."""
    has_same_capital = typed.lstrip()[:1].isupper() == replacement.lstrip()[:1].isupper()
    return has_same_capital and _MARK.findall(typed) == _MARK.findall(replacement)


class Limits:
    """With `are_sentences`, each passage is known to be a whole sentence, as a dataset's rows are."""

    def __init__(self, proposer: Proposer, are_sentences: bool = False) -> None:
        self._language = checking_of(proposer.lang)
        self._reads_noise = proposer.reads_noise
        self._lang = proposer.lang
        self._are_sentences = are_sentences
        numeral = self._language.NUMERAL
        self._number = re.compile(_NUMBER_OR_ELLIPSIS + (f"|{numeral.pattern}" if numeral else ""))

    def allowed(self, proposal: Proposal, site: Site, earlier_prose: str) -> Iterator[Proposal]:
        """Give the proposal with the fixes that are allowed, or those of its parts that are, or nothing."""
        mark = Fix(proposal.start, proposal.end, site.view.string[proposal.start : proposal.end])
        repaired = (_with_ellipsis_kept(site, _with_number_kept(site, fix)) for fix in proposal.fixes)
        fixes = self._with_negation_kept(mark, list(repaired))
        free = [fix for fix in fixes if not site.view.protects(*site.in_batch(fix.start, fix.end))]
        if self._may_mark(proposal.type, mark, site):
            judge = partial(self._judge, proposal.type, site, earlier_prose)
            verdict = judge(free[0] if free else mark)
            if verdict is not Verdict.REFUSED:
                # An alternative may yet take the first place, so none is less safe than the first.
                allowed = free[:1] + [fix for fix in free[1:] if judge(fix) <= verdict]
                yield proposal._replace(fixes=allowed, is_safe=False if verdict is Verdict.UNSAFE else proposal.is_safe)
                return
            is_slip = self._is_spelling(proposal.type) and _DIGIT_IN_WORD.search(mark.replacement)
            if is_slip and self._judge_meaning(site, earlier_prose, mark) is not Verdict.REFUSED:
                yield proposal._replace(fixes=())  # A slip such as mu7a is still shown.
                return
        for part in proposal.parts:
            yield from self.allowed(part, site, earlier_prose)

    def _with_negation_kept(self, mark: Fix, fixes: list[Fix]) -> list[Fix]:
        """A network may mend ko thấy to cho thấy, which says the opposite. Only không can be meant."""
        meant = self._language.negation_meant(mark.replacement)
        if not meant or not fixes:
            return fixes
        return fixes if meant.lower() in fixes[0].replacement.lower() else [mark._replace(replacement=meant)]

    def _judge(self, error_type: str, site: Site, earlier_prose: str, fix: Fix) -> Verdict:
        if not self._allows(error_type, fix, site, earlier_prose):
            return Verdict.REFUSED
        return self._judge_meaning(site, earlier_prose, fix)

    def _judge_meaning(self, site: Site, earlier_prose: str, fix: Fix) -> Verdict:
        marked = site.in_sentence(fix.start, fix.end)
        earlier_prose += site.before_sentence()
        return self._language.judge(Change(*marked, fix.replacement, earlier_prose, self._reads_noise))

    def _is_spelling(self, error_type: str) -> bool:
        """A type that only a recipe has is taken for one of spelling."""
        return error_type == self._language.SPELLING_TYPE or error_type not in language(self._lang).TYPES

    def _may_mark(self, error_type: str, mark: Fix, site: Site) -> bool:
        view = site.view
        if view.protects(*site.in_batch(mark.start, mark.end)) or _touches_symbol(site, mark):
            return False
        if site.is_foreign and not self._is_own_misspelling(error_type, mark):
            return False
        # Markup may stand for a mark, as bold type does for a colon, and a term may be why two words look swapped.
        reason = {"punctuation": Protected.MARKUP, "order": Protected.TERM}.get(error_type)
        if reason and view.protects(*gap_around(site, mark.start, mark.end).typed, reason):
            return False
        return not self._language.is_convention(error_type, site.in_sentence(mark.start, mark.end))

    def _is_own_misspelling(self, error_type: str, mark: Fix) -> bool:
        own_letter = self._language.OWN_LETTER
        is_own = own_letter is not None and all(map(own_letter.search, mark.replacement.split() or [""]))
        return is_own and self._is_spelling(error_type)

    def _allows(self, error_type: str, fix: Fix, site: Site, earlier_prose: str) -> bool:
        """A mark without a suggestion is judged as a fix that changes nothing."""
        if _touches_symbol(site, fix) or not _keeps_numbers(site, fix, self._number):
            return False
        typed = site.view.string[fix.start : fix.end]
        is_spelling = self._is_spelling(error_type) and _changes_only_letters(typed, fix.replacement)
        if is_spelling and (self._reads_noise or not _is_lone_letter(typed)):
            return True
        edge = edge_beside(site, fix.start, fix.end, earlier_prose, self._language.ABBREVIATIONS)
        if edge in (None, Edge.INNER):
            return edge is None
        changes_only_spaces = typed != fix.replacement and typed.replace(" ", "") == fix.replacement.replace(" ", "")
        return self._are_sentences or changes_only_spaces or (edge is Edge.PIECE_END and error_type == "capital")
