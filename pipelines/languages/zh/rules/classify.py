"""Name the type and rule of an error that a learner made."""

import re
from functools import cache, lru_cache
from itertools import product

import numpy as np

from gecforge.pipelines.languages.zh.analysis.lexicon import count_of, ids_of
from gecforge.pipelines.languages.zh.analysis.words import cut, pair_keys
from gecforge.pipelines.languages.zh.rules.dictionary import LINK_RULES, links, same_meanings
from gecforge.pipelines.languages.zh.rules.patterns import named_words, rules, written
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING
from gecforge.schemas.recipe import LONGEST_CONFUSION

_PLACE_BITS = 22
_COMMON_WORD, _CHINESE = 100, re.compile("[\u3400-\u4dbf\u4e00-\u9fff]+")


@cache
def _sorted_links() -> np.ndarray:
    """Each link's two ids, and below them its place in the table."""
    table = links()
    return np.sort(pair_keys(table.sources, table.targets) << _PLACE_BITS | np.arange(len(table.rules)))


@lru_cache(100_000)
def _rule_of(wrong: str, right: str) -> tuple[str, str] | None:
    if (wrong, right) in _made_by_patterns() or not wrong or not right:
        return _made_by_patterns().get((wrong, right))
    ids = ids_of(Text.of([right, wrong]))
    if MISSING in ids:
        return None
    key = int(pair_keys(ids[:1], ids[1:])[0])
    found, place = divmod(
        int(_sorted_links()[_sorted_links().searchsorted(key + 1 << _PLACE_BITS) - 1]), 1 << _PLACE_BITS
    )
    return ("selection", LINK_RULES[links().rules[place]]) if found == key else None


@cache
def _made_by_patterns() -> dict[tuple[str, str], tuple[str, str]]:
    """The rule of each (wrong, right). The first pattern to make it wins."""
    known = {}
    for line in reversed(list(written())):
        span = line.elements[line.marks[0] : line.marks[2]]
        for right, output in product(named_words(span[0]) if span else [""], line.outputs):
            if output[0] == "~":
                known[output[1:], right[-1]] = rules()[line.rule]
            elif not output.isalpha() or not output.isascii():
                known[output.strip("-"), right] = rules()[line.rule]
    return known


@cache
def _words(element: str) -> set[str]:
    return set(named_words(element))


def _order_rule(wrong: str, right: str) -> str:
    if len(right) == 2 and count_of(right):
        return "reversed-word"
    turn = next((at for at in range(1, len(right)) if right[at:] + right[:at] == wrong), 0)
    front, back = right[:turn], right[turn:]
    if not turn:
        return "other"
    if {front, back} & _words("adverb|degree|when|modal|不|没|没有|更|最"):
        return "adverb-misplaced"
    if len(front) > 1 and front[0] in _words("prep"):
        return "phrase-misplaced"
    return "modifier-misplaced" if "的" in right or front in _words("counted") else "complement-misplaced"


def classify(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    before, after = neighbours
    if wrong and sorted(wrong) == sorted(right):
        return "order", _order_rule(wrong, right)
    name = "selection" if wrong and right else "redundant" if wrong else "missing"
    widened = confusion(wrong, right, neighbours)
    for found in (_rule_of(*(widened or (wrong, right))), _rule_of(wrong, right)):
        if found and found[0] == name:
            return found
    if name == "redundant" and (wrong == after or wrong[-1] == before):
        return name, "doubled"
    if name != "selection" and len(wrong + right) == 1 and _word_around(wrong + right, neighbours) != ("", ""):
        return name, "extra-half" if wrong else "missing-half"
    return name, "other"


def _word_around(part: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    """The neighbour with which a character makes its commonest word, if either does."""
    options = [(neighbours[0], ""), ("", neighbours[1])]
    counts = [count_of(before + part + after) if before + after else 0 for before, after in options]
    return options[counts[1] > counts[0]] if max(counts) >= _COMMON_WORD else ("", "")


def confusion(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str] | None:
    """Widened to the word in which the character stands, so that it is not made in every other word."""
    if not wrong or not right or wrong == right or not _CHINESE.fullmatch(wrong + right):
        return None
    before, after = _word_around(right, neighbours) if len(right) == 1 else ("", "")
    wrong, right = before + wrong + after, before + right + after
    is_usable = len(wrong) <= LONGEST_CONFUSION and (len(right) <= 2 or len(cut(Text.of([right])).ids) <= 4)
    return (wrong, right) if is_usable and (wrong, right) not in same_meanings() else None
