"""Punctuation errors that lie in the typing: a space on the wrong side, a mark twice, half a pair of brackets.

Marks that are wrong for their place are patterns, in data/rules/punctuation.toml.
"""

from gecforge.pipelines.languages.protocol import FREE
from gecforge.pipelines.languages.vi.analysis.letters import among, codes
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE
from gecforge.pipelines.languages.vi.rules.catalogue import rule_index
from gecforge.pipelines.languages.vi.rules.sites import TRIES, Sites, bounds, first_char, gap_before, is_clear
from gecforge.pipelines.text.changes import Changes, commit, draft
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.drawing import draw

_SPACE_BEFORE_MARK = rule_index("space-before-mark")
_SPACE_MISSING = rule_index("space-missing")
_MARK_DOUBLED = rule_index("mark-doubled")
_BRACKET_UNPAIRED = rule_index("bracket-unpaired")

PAUSES = ",;:"
STOPS = ".?!"
OPENERS = "(“"
CLOSERS = ")”"
_PAUSES = tuple(codes(PAUSES))
_STOPS = tuple(codes(STOPS))
_OPENERS = tuple(codes(OPENERS))
_CLOSERS = tuple(codes(CLOSERS))
_SPACE, _COMMA, _FULL_STOP = codes(" ,.")


@helper
def _is_lone_mark(sites: Sites, at: int) -> bool:
    spans = sites.tokens.spans
    return sites.ids[at] == BREAK and sites.protection[at] == FREE and spans.ends[at] - spans.starts[at] == 1


@helper
def _has_paired_brackets(sites: Sites, row: int) -> bool:
    start, end = bounds(sites, row)
    depth = 0
    for at in range(start, end):
        depth += among(first_char(sites, at), _OPENERS) - among(first_char(sites, at), _CLOSERS)
        if depth < 0:
            return False
    return depth == 0


@helper
def _is_site(sites: Sites, row: int, at: int, rule: int) -> bool:
    """Whether a mark stands as it should, so that the rule can spoil it."""
    start, end = bounds(sites, row)
    if at == start or not _is_lone_mark(sites, at):
        return False
    mark = first_char(sites, at)
    is_last = at + 1 == end
    ends_word = sites.ids[at - 1] != BREAK and gap_before(sites, at) == 0
    is_spaced = not is_last and sites.ids[at + 1] != BREAK and gap_before(sites, at + 1) == 1
    is_pause = among(mark, _PAUSES) and ends_word and is_spaced
    is_final_stop = among(mark, _STOPS) and ends_word and is_last
    is_opener = among(mark, _OPENERS) and gap_before(sites, at) == 1 and not is_last and gap_before(sites, at + 1) == 0
    is_closer = among(mark, _CLOSERS) and ends_word
    if rule == _SPACE_BEFORE_MARK:
        return is_pause or is_final_stop
    if rule == _SPACE_MISSING:
        return is_opener or (is_pause and sites.ids[at + 1] >= FIRST_SYLLABLE)  # "3,5" would be a number
    if rule == _MARK_DOUBLED:
        return is_final_stop or (is_pause and mark == _COMMA)
    return is_opener or is_closer


@helper
def _spoil(sites: Sites, changes: Changes, row: int, at: int, rule: int) -> None:
    """The change replaces the mark, and a space beside it if that must go, by the first 0, 1 or 2 letters drafted."""
    start = sites.tokens.spans.starts[at]
    end = start + 1
    mark = first_char(sites, at)
    is_opener = among(mark, _OPENERS)
    letters = draft(changes, row)
    letters[0] = mark
    if rule == _BRACKET_UNPAIRED:
        commit(changes, row, start, end, 0, rule)  # gió (bắc
    elif rule == _SPACE_MISSING and is_opener:
        commit(changes, row, start - 1, end, 1, rule)  # gió(bắc)
    elif rule == _SPACE_MISSING:
        commit(changes, row, start, end + 1, 1, rule)  # mưa,gió
    else:
        if rule == _MARK_DOUBLED:
            letters[1] = _COMMA if mark == _COMMA else _FULL_STOP  # mưa,, gió
        elif is_opener:
            letters[1] = _SPACE  # ( bắc)
        else:
            letters[0] = _SPACE  # mưa , gió
            letters[1] = mark
        commit(changes, row, start, end, 2, rule)


@helper
def mispunctuate(sites: Sites, changes: Changes, row: int, rule: int, key: int) -> bool:
    """Try one rule at a few marks of a sentence."""
    start, end = bounds(sites, row)
    if rule == _BRACKET_UNPAIRED:
        # Taking out a second bracket could leave none.
        for earlier in changes.rules[row, : changes.counts[row]]:
            if earlier == rule:
                return False
        if not _has_paired_brackets(sites, row):
            return False
    for at in range(start, end):
        sites.weights[at] = _is_site(sites, row, at, rule)
    for attempt in range(TRIES):
        at = draw(sites.weights, start, end, key, attempt)
        if at < 0:
            break
        sites.weights[at] = 0
        if is_clear(sites, changes, row, at, at):
            _spoil(sites, changes, row, at, rule)
            return True
    return False
