"""How alike a sentence and its correction are, and whether they make a pair at all."""

import re
from collections import Counter

from rapidfuzz.distance import LCSseq, Levenshtein

from gecforge.pipelines.text.unicode import HAN, HAN_RANGE, normal_form
from gecforge.schemas.documents import HOLE

UNITS = re.compile(f"[{HAN_RANGE}]|[^\\W_{HAN_RANGE}]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_FINAL_STOP = re.compile(r"[.!?…。！？][\s\"'”’»)）」』]*$")

COMPARED_CHARACTERS = 400  # the start of a long text tells as much as the whole
_LATIN_BY_CHANCE = 0.25  # the share of letters that two unrelated sentences in one alphabet have in the same order
_CLOSE = 0.7
_UNRELATED = 0.1  # no longer pair of CGED, YACLC, NLPCC or VSEC is below it
_SHORT = 5  # characters: so short a sentence may be corrected as a whole, as 父父！ to 爸爸！
_SAME_INITIALS = 2 / 3  # of the short forms in a chat message; the others are like `0` for "không"

UNRELATED = "unrelated-sides"


def ends_sentence(text: str) -> bool:
    """Whether it ends in a stop, perhaps inside quotation marks or brackets."""
    return _FINAL_STOP.search(text[-12:]) is not None


def plain(text: str) -> str:
    """The text without its case and accents."""
    return _ACCENTS.sub("", normal_form("NFKD", text.lower())).replace("đ", "d")


def units_of(text: str) -> list[str]:
    """Chinese characters and other words, without their case and accents."""
    return UNITS.findall(plain(text[:COMPARED_CHARACTERS]))


def likeness(first: str, second: str) -> float:
    """About 0 for unrelated sentences, and 1 for those that differ only in accents, case and punctuation."""
    first_units = units_of(first)
    second_units = units_of(second)
    in_order = Levenshtein.normalized_similarity("".join(first_units), "".join(second_units))
    if not HAN.search(first):
        in_order = (in_order - _LATIN_BY_CHANCE) / (1 - _LATIN_BY_CHANCE)
    if in_order >= 0.5:
        return in_order
    # A correction may move a whole clause. Words in any order are weaker evidence, so they count half.
    shared = (Counter(first_units) & Counter(second_units)).total()
    return max(in_order, shared / max(len(first_units), len(second_units)) / 2)


def are_close(first: str, second: str) -> bool:
    """Tell whether two texts are close, as most real pairs are. This is much quicker than `likeness`."""
    return Levenshtein.normalized_similarity(first[:COMPARED_CHARACTERS], second[:COMPARED_CHARACTERS]) >= _CLOSE


def is_abbreviated(text: str, correction: str) -> bool:
    """Whether its own words are short forms of the correction's, as in chat: fewer letters, and the same initials."""
    units = units_of(text)
    full_units = units_of(correction)
    short = [unit for unit in units if unit not in full_units]
    full = [unit for unit in full_units if unit not in units]
    if not short or 2 * len(units) < len(full_units) or 3 * len("".join(short)) > 2 * len("".join(full)):
        return False
    same_initials = LCSseq.similarity([unit[0] for unit in short], [unit[0] for unit in full])
    return same_initials >= _SAME_INITIALS * len(short) and 2 * len(short) >= len(full)


def are_unrelated(text: str, correction: str) -> bool:
    """Whether they share so little that the second is a remark or another sentence, not even a free rewriting."""
    if are_close(text, correction):
        return False
    is_too_short = max(len(text), len(correction)) <= _SHORT and ends_sentence(text) and ends_sentence(correction)
    return not is_too_short and likeness(text, correction) < _UNRELATED and not is_abbreviated(text, correction)


def pair_fault(text: str, target: str) -> str | None:
    """Why a wrong sentence and its correction are of no use, whether a person or a generator made them."""
    if not text.strip() or not target.strip():
        return "empty-side"
    if HOLE in text or HOLE in target:
        return "not-convertible"
    return UNRELATED if are_unrelated(text, target) else None
