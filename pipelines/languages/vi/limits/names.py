"""Keep a fix from changing a name. Any capital within a sentence may be one that the model has never seen."""

import re
from itertools import pairwise

from gecforge.pipelines.languages.checking import Verdict
from gecforge.pipelines.languages.vi.limits.capitals import (
    GIVEN_NAMES,
    GRAMMAR_WORDS,
    ends_foreign_name,
    follows_kind_of_work,
    has_capital,
    is_headline,
    is_in_run,
    is_person,
    is_well_known,
    opens_sentence,
    was_named,
)
from gecforge.pipelines.languages.vi.limits.rewording import (
    Rewording,
    is_in_word,
    is_listed,
    key_of,
    lowered,
    only_adds_accents,
    slips_between,
)
from gecforge.pipelines.languages.vi.resources import data

_HIGHLAND_SPELLING = re.compile(data("limits.toml")["names"]["highland_spelling"], re.IGNORECASE)
_VOWEL = re.compile("[aeiouy]", re.IGNORECASE)
_LONGEST_SHORTENING = 3  # letters of a form of chat, such as Đc


def _judge_first_word(rewording: Rewording, at: int, new: str) -> Verdict:
    """Its capital says nothing, so it is taken for a name only where no common word explains it."""
    typed = rewording.typed
    old = typed[at]
    if was_named(old, rewording.change.earlier_prose) and not rewording.makes_word(at):
        return Verdict.REFUSED
    if rewording.change.is_noisy or rewording.is_mere_mark or old.lower() in GRAMMAR_WORDS:
        return Verdict.ALLOWED
    opens_name = has_capital(typed, at + 1)
    if is_in_word(typed, at) and not opens_name:
        return Verdict.ALLOWED
    is_foreign = old.isascii() and not is_listed(old)
    if slips_between(old, new) > 1:
        if opens_name or (is_foreign and len(old) > _LONGEST_SHORTENING and not rewording.makes_word(at)):
            return Verdict.REFUSED
        return Verdict.UNSAFE if is_listed(old) else Verdict.ALLOWED
    if not (is_foreign or is_listed(old)):
        return Verdict.ALLOWED
    # Wong is no slip for Ông, nor is Nga for Ngay.
    changes_name = (
        slips_between(old[0], new[:1]) if is_foreign else old.lower() in GIVEN_NAMES and slips_between(old, new)
    )
    if changes_name:
        return Verdict.REFUSED if opens_name else Verdict.UNSAFE
    if new.lower() in GRAMMAR_WORDS or (rewording.makes_word(at) and (is_foreign or not opens_name)):
        return Verdict.ALLOWED
    if opens_name:
        return Verdict.REFUSED if typed[at + 1].istitle() and not rewording.makes_word(at) else Verdict.UNSAFE
    may_be_name = len(old) > _LONGEST_SHORTENING if is_foreign else {old.lower(), new.lower()} & GIVEN_NAMES
    return Verdict.UNSAFE if may_be_name else Verdict.ALLOWED


def _judge_letters(rewording: Rewording, at: int, new: str) -> Verdict:
    """Judge a capitalised word that gives way to `new`, which is empty if no one word takes its place."""
    typed = rewording.typed
    old = typed[at]
    is_near = bool(new) and slips_between(old, new) <= 1 + (key_of(old) is None)
    if is_near and rewording.change.is_noisy and not old.isupper():
        # OCR garbles names as it does other words. But one that is a good name as it stands is left to the writer.
        is_whole_name = old.lower() in GIVEN_NAMES and not old.isascii() and is_person(typed, at)
        return Verdict.UNSAFE if is_whole_name else Verdict.ALLOWED
    is_malformed = key_of(old) is None and not _HIGHLAND_SPELLING.search(old)
    is_slip = is_malformed and not old.isascii()
    if is_near and new != old and len(rewording.old) == len(rewording.new) and is_well_known(rewording.mended, at):
        # Viet Nam may be part of a firm's name, and Bắc Giảng a village.
        return Verdict.ALLOWED if is_malformed and not only_adds_accents(old, new) else Verdict.UNSAFE
    if is_person(typed, at):
        return Verdict.UNSAFE if is_slip and is_near else Verdict.REFUSED
    if is_headline(typed, at):
        if rewording.makes_word(at) or is_slip or old.lower() in GRAMMAR_WORDS or rewording.change.is_noisy:
            return Verdict.ALLOWED
        return Verdict.UNSAFE if is_listed(old) or _VOWEL.search(old) else Verdict.REFUSED  # LNG has none.
    if old.isupper() and len(old) > 1:
        return Verdict.REFUSED  # an acronym
    if opens_sentence(typed, at):
        return _judge_first_word(rewording, at, new)
    if not is_near:
        return Verdict.REFUSED
    # Only the first word of Hội đồng has a capital. A name has one on each.
    is_alone = not is_in_run(typed, at)
    if rewording.makes_word(at):
        goes_on_small = not has_capital(typed, at + 1) and is_in_word(rewording.mended[at:], 0)
        if is_slip or (goes_on_small and (is_alone or only_adds_accents(old, new))):
            return Verdict.ALLOWED
        return Verdict.UNSAFE
    if is_slip:
        return Verdict.ALLOWED if is_alone and new != old and not slips_between(old, new) else Verdict.UNSAFE
    return Verdict.REFUSED


def _judge_case(rewording: Rewording, at: int, new: str) -> Verdict:
    """Judge a word that keeps its letters."""
    typed = rewording.typed
    old = typed[at]
    if old.islower():
        # To a model of chat, any word that it does not know looks like a name.
        is_guess = rewording.change.is_noisy and not is_listed(old) and not opens_sentence(typed, at)
        return Verdict.REFUSED if is_guess else Verdict.ALLOWED
    if old.isupper() and len(old) > 1 and not is_headline(typed, at):
        return Verdict.REFUSED if old.isascii() or not is_listed(old) else Verdict.UNSAFE
    if new[0].isupper() or not old.istitle() or opens_sentence(typed, at):
        return Verdict.ALLOWED
    if is_person(typed, at) or was_named(old, rewording.change.earlier_prose):
        return Verdict.REFUSED
    if follows_kind_of_work(typed, at):
        return Verdict.REFUSED
    ends_word = at > 0 and typed[at - 1].islower() and is_in_word(typed[: at + 1], at)
    if is_in_run(typed, at):
        return Verdict.UNSAFE if is_in_word(typed, at) or old.lower() in GRAMMAR_WORDS else Verdict.REFUSED
    if old.lower() in GRAMMAR_WORDS or ends_word:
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
        if not (has_capital(typed, at) and has_capital(typed, at + 1)):
            continue
        are_kept = all(place not in rewording.places or typed[place].lower() in kept for place in (at, at + 1))
        if not are_kept or (typed[at].lower(), typed[at + 1].lower()) in neighbours:
            continue
        # Hà Nội Hải Phòng lacks a comma, and Theo Nguyễn may lack a title.
        parts_two_names = is_well_known(typed[: at + 1], at) and is_well_known(typed[at + 1 :], 0)
        if not parts_two_names and not (opens_sentence(typed, at) and typed[at].lower() in GRAMMAR_WORDS):
            return Verdict.REFUSED
    return Verdict.ALLOWED


def _judge_word(rewording: Rewording, at: int) -> Verdict:
    old = rewording.typed[at]
    if ends_foreign_name(rewording.typed, at) and not (rewording.change.is_noisy or rewording.makes_word(at)):
        return Verdict.ALLOWED if old in rewording.new and not rewording.is_mere_mark else Verdict.REFUSED
    if rewording.is_mere_mark:
        is_other_error = old.lower() in GRAMMAR_WORDS or is_in_word(rewording.typed, at)
        is_name = old[0].isupper() and (is_person(rewording.typed, at) or not is_other_error)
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
        is_name = len(rewording.old) == 1 and rewording.old[0].istitle() and not is_headline(rewording.typed, 0)
        return Verdict.REFUSED if is_name else Verdict.ALLOWED
    return max([_judge_parting(rewording), *(_judge_word(rewording, at) for at in rewording.places)])
