"""Keep a fix from changing a name. Any capital within a sentence may be one that the model has never seen."""

import re
from functools import cache
from itertools import pairwise

from gecforge.pipelines.languages.checking import Verdict
from gecforge.pipelines.languages.vi.limits.rewording import (
    Rewording,
    is_in_word,
    is_listed,
    key_of,
    lowered,
    only_adds_accents,
    pairs_around,
    slips_between,
    tokens_of,
    word_set,
)
from gecforge.pipelines.languages.vi.resources import data
from gecforge.pipelines.text.unicode import normal_form

_LISTS = data("limits.toml")["names"]
_SURNAMES = word_set(data("cleaning.toml")["surnames"], _LISTS["more_surnames"])
_GIVEN_NAMES = word_set(_LISTS["given_names"]) | _SURNAMES
_TITLES = word_set(_LISTS["titles"])
_GRAMMAR_WORDS = word_set(data("common.toml")["function_words"], _LISTS["openers"], *data("word_classes.toml").values())
_HIGHLAND_SPELLING = re.compile(_LISTS["highland_spelling"], re.IGNORECASE)
_VOWEL = re.compile("[aeiouy]", re.IGNORECASE)
_LONGEST_NAME = 4  # words
_NAME_REACH = 40  # characters on either side of a word that show whether it is a name
_HEADLINE_WORDS = 4  # Fewer words that all start with a capital may well be a name.
_LONGEST_SHORTENING = 3  # letters of a form of chat, such as Đc
_OPENS_SENTENCE = frozenset(".!?…:")
_LEADS_IN = frozenset("\"“‘'«([-–—•*+)/")  # These may stand before the first word of a sentence.


@cache
def _known_pairs() -> frozenset[tuple[int | None, ...]]:
    """Give the keys of each two neighbours in a name that everybody knows."""
    return frozenset(pair for name in word_set(_LISTS["well_known"]) for pair in pairwise(map(key_of, name.split())))


def _is_well_known(tokens: list[str], at: int) -> bool:
    keys = ((key_of(left), key_of(right)) for left, right in pairs_around(tokens, at))
    return any(None not in pair and pair in _known_pairs() for pair in keys)


def _has_capital(tokens: list[str], at: int) -> bool:
    return 0 <= at < len(tokens) and tokens[at][0].isupper()


def _opens_sentence(tokens: list[str], at: int) -> bool:
    """A list's number, a dash or a quotation mark may stand before the first word."""
    for before in reversed(range(at)):
        token = tokens[before]
        if token in _OPENS_SENTENCE:
            return True
        is_label = token.isdigit() or (len(token) <= 2 and tokens[before + 1] in ")/")
        if token not in _LEADS_IN and not is_label:
            return False
    return True


def _is_in_run(tokens: list[str], at: int) -> bool:
    """Tell whether a word beside this one has a capital that does not merely open the sentence."""
    return _has_capital(tokens, at + 1) or (_has_capital(tokens, at - 1) and not _opens_sentence(tokens, at - 1))


def _is_headline(tokens: list[str], at: int) -> bool:
    """Tell whether the capitals around a word say nothing, as in a headline or in a phrase that is all in capitals."""
    words = [token for token in tokens if token.isalpha()]
    if len(words) >= _HEADLINE_WORDS and all(word[0].isupper() for word in words):
        return True
    pairs = pairs_around(tokens, at)
    return any(left.isupper() and right.isupper() and not (left + right).isascii() for left, right in pairs)


def _is_person(tokens: list[str], at: int) -> bool:
    """Tell whether a word is in a run of capitals that opens with a surname or follows a title."""
    is_headline = _is_headline(tokens, at)
    for first in range(at, max(at - _LONGEST_NAME, -1), -1):
        if not _has_capital(tokens, first):
            break
        # In a headline, Lý may be half of Xử Lý, and Anh of Tiếng Anh.
        is_surname = tokens[first].lower() in _SURNAMES and _has_capital(tokens, first + 1)
        if is_surname and not (is_headline and is_in_word(tokens, first)):
            return True
        has_title = any(" ".join(tokens[max(first - size, 0) : first]).lower() in _TITLES for size in (1, 2))
        if has_title and not (is_headline and (first < at or is_in_word(tokens, at))):
            return True
    return False


def _was_named(word: str, prose: str) -> bool:
    """Tell whether the text so far has a person of this name."""
    prose = normal_form("NFC", prose)
    if word not in prose or word.lower() in _GRAMMAR_WORDS:
        return False
    for found in re.finditer(rf"\b{re.escape(word)}\b", prose):
        before = tokens_of(prose[max(found.start() - _NAME_REACH, 0) : found.start()])
        after = tokens_of(prose[found.end() : found.end() + _NAME_REACH])
        if _is_person([*before, word, *after], len(before)):
            return True
    return False


def _judge_first_word(rewording: Rewording, at: int, new: str) -> Verdict:
    """Its capital says nothing, so it is taken for a name only where no common word explains it."""
    typed = rewording.typed
    old = typed[at]
    if _was_named(old, rewording.change.earlier_prose) and not rewording.makes_word(at):
        return Verdict.REFUSED
    if rewording.change.is_noisy or rewording.is_mere_mark or old.lower() in _GRAMMAR_WORDS:
        return Verdict.ALLOWED
    opens_name = _has_capital(typed, at + 1)
    if is_in_word(typed, at) and not opens_name:
        return Verdict.ALLOWED
    is_foreign = old.isascii() and not is_listed(old)
    if slips_between(old, new) > 1:
        if opens_name or (is_foreign and len(old) > _LONGEST_SHORTENING and not rewording.makes_word(at)):
            return Verdict.REFUSED
        return Verdict.UNSAFE if is_listed(old) else Verdict.ALLOWED
    if new.lower() in _GRAMMAR_WORDS or not (is_foreign or is_listed(old)):
        return Verdict.ALLOWED
    if rewording.makes_word(at) and not (opens_name and is_listed(old)):
        return Verdict.ALLOWED
    if is_foreign:
        return Verdict.UNSAFE if opens_name or len(old) > _LONGEST_SHORTENING else Verdict.ALLOWED
    return Verdict.UNSAFE if opens_name or {old.lower(), new.lower()} & _GIVEN_NAMES else Verdict.ALLOWED


def _judge_letters(rewording: Rewording, at: int, new: str) -> Verdict:
    """Judge a capitalised word that gives way to `new`, which is empty if no one word takes its place."""
    typed = rewording.typed
    old = typed[at]
    is_near = bool(new) and slips_between(old, new) <= 1 + (key_of(old) is None)
    if is_near and rewording.change.is_noisy and not old.isupper():
        return Verdict.ALLOWED  # OCR garbles names as it does other words.
    is_malformed = key_of(old) is None and not _HIGHLAND_SPELLING.search(old)
    is_slip = is_malformed and not old.isascii()
    if is_near and new != old and len(rewording.old) == len(rewording.new) and _is_well_known(rewording.mended, at):
        # Viet Nam may be part of a firm's name, and Bắc Giảng a village.
        return Verdict.ALLOWED if is_malformed and not only_adds_accents(old, new) else Verdict.UNSAFE
    if _is_person(typed, at):
        return Verdict.UNSAFE if is_slip and is_near else Verdict.REFUSED
    if _is_headline(typed, at):
        if rewording.makes_word(at) or is_slip or old.lower() in _GRAMMAR_WORDS or rewording.change.is_noisy:
            return Verdict.ALLOWED
        return Verdict.UNSAFE if is_listed(old) or _VOWEL.search(old) else Verdict.REFUSED  # LNG has none.
    if old.isupper() and len(old) > 1:
        return Verdict.REFUSED  # an acronym
    if _opens_sentence(typed, at):
        return _judge_first_word(rewording, at, new)
    if not is_near:
        return Verdict.REFUSED
    # Only the first word of Hội đồng has a capital. A name has one on each.
    is_alone = not _is_in_run(typed, at)
    if rewording.makes_word(at):
        is_common_noun = is_alone and is_in_word(rewording.mended[at:], 0)
        return Verdict.ALLOWED if is_slip or is_common_noun else Verdict.UNSAFE
    if is_slip:
        return Verdict.ALLOWED if is_alone and new != old and not slips_between(old, new) else Verdict.UNSAFE
    return Verdict.REFUSED


def _judge_case(rewording: Rewording, at: int, new: str) -> Verdict:
    """Judge a word that keeps its letters."""
    typed = rewording.typed
    old = typed[at]
    if old.islower():
        # To a model of chat, any word that it does not know looks like a name.
        is_guess = rewording.change.is_noisy and not is_listed(old) and not _opens_sentence(typed, at)
        return Verdict.REFUSED if is_guess else Verdict.ALLOWED
    if old.isupper() and len(old) > 1 and not _is_headline(typed, at):
        return Verdict.REFUSED if old.isascii() or not is_listed(old) else Verdict.UNSAFE
    if new[0].isupper() or not old.istitle() or _opens_sentence(typed, at):
        return Verdict.ALLOWED
    if _is_person(typed, at):
        return Verdict.REFUSED
    ends_word = at > 0 and typed[at - 1].islower() and is_in_word(typed[: at + 1], at)
    if _is_in_run(typed, at):
        return Verdict.UNSAFE if is_in_word(typed, at) or old.lower() in _GRAMMAR_WORDS else Verdict.REFUSED
    if old.lower() in _GRAMMAR_WORDS or ends_word:
        return Verdict.ALLOWED
    return Verdict.UNSAFE if is_listed(old) else Verdict.REFUSED


def _judge_spaces(rewording: Rewording) -> Verdict:
    """A lost or stray space may be mended even in a name. But Hanoi and Sacombank have lost none."""
    shorter, longer = sorted((rewording.old, rewording.new), key=len)
    is_one_name = len(shorter) == 1 and shorter[0].istitle() and shorter[0].isascii()
    if is_one_name and len(rewording.old) == 1 and not rewording.change.is_noisy:
        return Verdict.UNSAFE if all(map(is_listed, longer)) else Verdict.REFUSED
    joins_names = len(rewording.new) == 1 and all(word.istitle() for word in longer) and not is_listed(shorter[0])
    return Verdict.REFUSED if joins_names else Verdict.ALLOWED


def _judge_parting(rewording: Rewording) -> Verdict:
    """Judge what comes between two words of a name, or changes their order."""
    typed = rewording.typed
    kept = set(lowered(rewording.new))
    neighbours = set(pairwise(lowered(rewording.mended[max(len(rewording.before) - 1, 0) :][: len(rewording.new) + 2])))
    for at in range(len(rewording.before) - 1, rewording.places.stop):
        if not (_has_capital(typed, at) and _has_capital(typed, at + 1)):
            continue
        are_kept = all(place not in rewording.places or typed[place].lower() in kept for place in (at, at + 1))
        if not are_kept or (typed[at].lower(), typed[at + 1].lower()) in neighbours:
            continue
        if _is_person(typed, at) or _is_well_known(typed[at : at + 2], 0):
            return Verdict.REFUSED
        if not (_opens_sentence(typed, at) and typed[at].lower() in _GRAMMAR_WORDS):
            return Verdict.UNSAFE
    return Verdict.ALLOWED


def _judge_word(rewording: Rewording, at: int) -> Verdict:
    old = rewording.old[at - len(rewording.before)]
    if rewording.is_mere_mark:
        is_other_error = old.lower() in _GRAMMAR_WORDS or is_in_word(rewording.typed, at)
        is_name = old[0].isupper() and (_is_person(rewording.typed, at) or not is_other_error)
        return _judge_letters(rewording, at, old) if is_name else Verdict.ALLOWED
    same = [new for new in rewording.new if new.lower() == old.lower()]
    if same:
        return Verdict.ALLOWED if old in same else _judge_case(rewording, at, same[0])
    if not old[0].isupper():
        return Verdict.ALLOWED
    is_aligned = len(rewording.old) == len(rewording.new)
    return _judge_letters(rewording, at, rewording.mended[at] if is_aligned else "")


def judge(rewording: Rewording) -> Verdict:
    """A plain slip in a well-known name, in a common noun or in a headline is still mended."""
    if rewording.only_changes_spaces:
        return _judge_spaces(rewording)
    if rewording.drops_repetition:
        # Linh Linh is a name, and so is Bora Bora.
        is_name = len(rewording.old) == 1 and rewording.old[0].istitle() and not _is_headline(rewording.typed, 0)
        return Verdict.REFUSED if is_name else Verdict.ALLOWED
    return max([_judge_parting(rewording), *(_judge_word(rewording, at) for at in rewording.places)])
