"""Vietnamese, in the shape that `protocol.Language` asks for."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from gecforge.pipelines.languages.protocol import AddErrors, Dictionary
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.languages.vi.analysis.tagger import tag_into
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.cleaning.documents import clean
from gecforge.pipelines.languages.vi.cleaning.filters import REASONS as DROP_REASONS
from gecforge.pipelines.languages.vi.cleaning.normalise import normalise
from gecforge.pipelines.languages.vi.resources import data, items
from gecforge.pipelines.languages.vi.rules.candidates import SYLLABLE_RULES, candidates_of, slip_rule
from gecforge.pipelines.languages.vi.rules.correlatives import PAIR_RULES, Pairs, find_pairs, mismatch, pairs
from gecforge.pipelines.languages.vi.rules.dictionary import count, dictionary
from gecforge.pipelines.languages.vi.rules.function_words import (
    SWAP_TYPES,
    Swaps,
    find_words,
    listed_swaps,
    swap_words,
    swaps_of,
)
from gecforge.pipelines.languages.vi.rules.guards import GUARDS, evidence_of
from gecforge.pipelines.languages.vi.rules.order import ORDER_RULES, reorder
from gecforge.pipelines.languages.vi.rules.sites import Sites, sites_of, token_keys
from gecforge.pipelines.languages.vi.rules.spelling import misspell
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.recipe import LONGEST_CONFUSION, Recipe

__all__ = ["DROP_REASONS", "GUARDS", "clean", "count", "dictionary", "normalise", "token_keys", "tokenize"]

NAME = "Vietnamese"
FOLDER = Path(__file__).parent
TYPES = (*SWAP_TYPES, "correlative", "order", "syllable")
UNBLOCKED = 0.85
WEIGHTED_RULES = tuple(rule for rule in SYLLABLE_RULES if rule != "other")
LIBRARIES = ("underthesea",)
CONFUSED_TYPE, CONFUSION = "syllable", "a misspelling of one Vietnamese syllable"
IS_SPACED, FARTHEST_MOVE = True, 3


@cache
def rules() -> list[tuple[str, str]]:
    fixed = {"syllable": SYLLABLE_RULES, "order": ORDER_RULES, "correlative": PAIR_RULES}
    listed = dict.fromkeys((swap.type, swap.rule) for swap in listed_swaps())
    return [(name, rule) for name, names in fixed.items() for rule in names] + list(listed)


def availability(recipe: Recipe) -> dict[str, float]:
    return {"conjunction": 0.07, "preposition": 0.13, "correlative": 0.021, "order": 0.84, "syllable": 1.0}


class _Errors:
    """The tables of one recipe and dictionary."""

    def __init__(self, recipe: Recipe, dictionary: Dictionary) -> None:
        self.evidence = evidence_of(dictionary)
        self.candidates = candidates_of(recipe, dictionary, self.evidence.shares)

    @cached_property
    def swaps(self) -> dict[str, Swaps]:
        return {name: swaps_of(name, rules()) for name in SWAP_TYPES}

    @cached_property
    def pairs(self) -> Pairs:
        return pairs()

    def __call__(self, sentences: Text) -> AddErrors:
        return partial(self._add, sites_of(sentences), np.zeros(sentences.size, np.bool_))

    def _add(
        self, sites: Sites, is_tagged: np.ndarray, error_type: str, rows: np.ndarray, keys: np.ndarray, changes: Changes
    ) -> None:
        if error_type == "syllable":
            misspell(sites, self.evidence, self.candidates, np.empty(len(SYLLABLE_RULES)), rows, keys, changes)
            return
        # Tagging costs more than all the rest, so it waits until a row needs it.
        found = np.full(len(rows), error_type == "order")
        if error_type == "correlative":
            find_pairs(sites, self.pairs, rows, found)
        elif error_type != "order":
            find_words(sites, self.swaps[error_type], rows, found)
        rows, keys = rows[found], keys[found]
        tag_into(sites.tagging, sites.forms, sites.tokens.offsets, rows[~is_tagged[rows]])
        is_tagged[rows] = True
        if error_type == "order":
            reorder(sites, self.evidence, rules().index(("order", ORDER_RULES[0])), rows, keys, changes)
        elif error_type == "correlative":
            weights, first_rule = np.empty(2 * len(self.pairs.swaps)), rules().index((error_type, PAIR_RULES[0]))
            mismatch(sites, self.evidence, self.pairs, weights, first_rule, rows, keys, changes)
        else:
            swaps = self.swaps[error_type]
            swap_words(sites, self.evidence, swaps, np.empty(len(swaps.rules)), rows, keys, changes)


def errors(recipe: Recipe, dictionary: Dictionary) -> Callable[[Text], AddErrors]:
    return _Errors(recipe, dictionary)


def _plain(text: str) -> str:
    return " ".join(normal_form("NFC", text).lower().split())


@cache
def _word_swaps() -> dict[tuple[str, str], tuple[str, str]]:
    known = {(swap.wrong, swap.word): (swap.type, swap.rule) for swap in reversed(listed_swaps())}
    for entry in data("correlatives.toml")["swap"]:
        for half, rule in zip(("first", "second"), PAIR_RULES, strict=True):
            for wrong in items(entry.get(f"wrong_{half}", "")):
                known |= {(wrong, right): ("correlative", rule) for right in items(entry[half])}
    return known


def classify(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str]:
    wrong, right = _plain(wrong), _plain(right)
    if not wrong or not right or wrong == right:
        is_doubled = wrong in map(_plain, neighbours) and parse(wrong)
        return "syllable", "missing" if not wrong else "case" if right else "doubled" if is_doubled else "extra"
    wrong_parts, right_parts = wrong.split(), right.split()
    if (wrong, right) in _word_swaps():
        return _word_swaps()[wrong, right]
    if len(right_parts) > 1 and sorted(wrong_parts) == sorted(right_parts):
        return "order", ORDER_RULES[len(right_parts) > 2]
    if "".join(wrong_parts) == "".join(right_parts) and len(wrong_parts) != len(right_parts):
        return "syllable", "joined" if len(wrong_parts) < len(right_parts) else "split"
    return "syllable", slip_rule(wrong, right)


def confusion(wrong: str, right: str, neighbours: tuple[str, str]) -> tuple[str, str] | None:
    wrong, right = _plain(wrong), _plain(right)
    is_slip = parse(right) not in (None, parse(wrong)) and wrong.isalnum() and len(wrong) <= LONGEST_CONFUSION
    return (wrong, right) if is_slip else None
