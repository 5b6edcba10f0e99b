"""Name the type and rule of an error that a learner made."""

from functools import cache, lru_cache

import numpy as np

from gecforge.pipelines.languages.rule_files import language_rules, listed_changes
from gecforge.pipelines.languages.word_sets import Sets
from gecforge.pipelines.languages.zh.analysis.characters import codes
from gecforge.pipelines.languages.zh.analysis.lexicon import count_of, ids_of
from gecforge.pipelines.languages.zh.analysis.likeness import FUZZY, LOOKALIKE, NEAR, shape_likeness, sound_relation
from gecforge.pipelines.languages.zh.analysis.words import pair_keys
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.languages.zh.rules.links import (
    HOMOPHONE_WORD,
    LINK_RULES,
    LOOKS_ALIKE,
    RULE_OF_RELATION,
    links,
    taken,
)
from gecforge.pipelines.languages.zh.rules.scripts import simplified_phrase
from gecforge.pipelines.languages.zh.rules.sites import TAGS
from gecforge.pipelines.languages.zh.rules.wrong_forms import WRONG_FORM, listed_forms
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING, looked_up, table_of

_COMMON_WORD = 100  # the lexicon's count


@cache
def _link_rules() -> np.ndarray:
    """A table from the two ids of a listed link, or of one between words, to its rule. Of several, the last wins."""
    table = taken(links(), links().is_listed | (links().rules == HOMOPHONE_WORD))
    order = np.argsort(-table.rules, kind="stable")
    keys, firsts = np.unique(pair_keys(table.sources, table.targets)[order], return_index=True)
    return table_of(keys, table.rules[order][firsts])


@cache
def _made_by_patterns() -> dict[tuple[str, str], tuple[str, str]]:
    """The type and rule of each (wrong, right), also without the start that the two share: 张 for 个, as in 一个."""
    made = dict(listed_changes("zh"))
    for (wrong, right), rule in listed_changes("zh").items():
        if wrong and right and wrong[0] == right[0]:
            made.setdefault((wrong[1:], right[1:]), rule)
    return made


@lru_cache(100_000)
def _rule_of(wrong: str, right: str) -> tuple[str, str] | None:
    if (wrong, right) in _made_by_patterns() or not wrong or not right:
        return _made_by_patterns().get((wrong, right))
    ids = ids_of(Text.of([right, wrong]))
    if MISSING in ids:
        return None
    [rule] = looked_up(_link_rules(), pair_keys(ids[:1], ids[1:]))
    return None if rule == MISSING else ("selection", LINK_RULES[rule])


@lru_cache(100_000)
def _rule_by_likeness(wrong: str, right: str) -> str:
    """Name the rule that links two phrases of one length, even if the stand-in is too rare for it to draw."""
    typed = np.array(codes(wrong))
    meant = np.array(codes(right))
    relation = sound_relation(typed, meant).min()
    if len(right) > 1:
        return LINK_RULES[HOMOPHONE_WORD] if relation >= FUZZY else "other"
    if relation < NEAR and shape_likeness(typed, meant)[0] >= LOOKALIKE:
        return LINK_RULES[LOOKS_ALIKE]
    return LINK_RULES[RULE_OF_RELATION[relation]] if relation in RULE_OF_RELATION else "other"


@cache
def _words(written: str) -> set[str]:
    return set(Sets(TAGS, language_rules("zh").sets)(written).members())


def _order_rule(wrong: str, right: str) -> str:
    if len(right) == 2 and count_of(right):
        return "reversed-word"
    turn = (right + right).find(wrong, 1)
    if not 0 < turn < len(right):
        return "other"
    front = right[:turn]
    if {front, right[turn:]} & _words("$adverb|$degree|$when|$modal|不|没|没有|更|最"):
        return "adverb-misplaced"
    if len(front) > 1 and front[0] in _words("$prep"):
        return "phrase-misplaced"
    return "modifier-misplaced" if "的" in right or front in _words("$counted") else "complement-misplaced"


def _moves_only_a_particle(wrong: str, right: str) -> bool:
    """Writers seldom move 的 over a word. They put one too many in one place, and leave one out in another."""
    return len(right) > 2 and wrong.replace("的", "") == right.replace("的", "")


def _word_around(character: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    """The neighbour with which a character makes its commonest word, if either does, and "" for the other."""
    options = [(neighbours[0], ""), ("", neighbours[1])]
    counts = [count_of(before + character + after) if before + after else 0 for before, after in options]
    return options[counts[1] > counts[0]] if max(counts) >= _COMMON_WORD else ("", "")


def _is_half(character: str, neighbours: tuple[str, str]) -> bool:
    """Whether a character is part of a word with a neighbour, and is no function word beside it, as 很 is in 很好."""
    before, after = _word_around(character, neighbours)
    function_words = data("words.toml")["closing_function_words" if before else "opening_function_words"]
    return bool(before or after) and character not in function_words


def _classify_simplified(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    """The type follows from the edit's shape. The rule is the one that could have made it, or "other"."""
    if wrong and sorted(wrong) == sorted(right) and not _moves_only_a_particle(wrong, right):
        return "order", _order_rule(wrong, right)
    error_type = "selection" if wrong and right else "redundant" if wrong else "missing"
    before, after = _word_around(right, neighbours) if wrong and len(right) == 1 else ("", "")
    for found in (_rule_of(before + wrong + after, before + right + after), _rule_of(wrong, right)):
        if found and found[0] == error_type:
            return found
    if error_type == "selection" and len(wrong) == len(right):
        return error_type, _rule_by_likeness(wrong, right)
    if error_type == "redundant" and (wrong == neighbours[1] or wrong[-1] == neighbours[0]):
        return error_type, "doubled"
    if error_type != "selection" and len(wrong + right) == 1 and _is_half(wrong + right, neighbours):
        return error_type, "extra-half" if wrong else "missing-half"
    return error_type, "other"


def classify(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    """Return the type and rule of an error that a person made, in either script."""
    if wrong in listed_forms().get(right, ()):
        return WRONG_FORM.type, WRONG_FORM.name
    wrong_read, right_read, before, after = map(simplified_phrase, (wrong, right, *neighbours))
    if wrong_read == right_read:
        return WRONG_FORM.type, "other"
    return _classify_simplified(wrong_read, right_read, (before, after))
