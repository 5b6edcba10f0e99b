"""Decide how many errors each sentence gets and of which types, and have its language make them.

Every choice follows from the seed, the sentence and the variant, so no batch or worker can change a row.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.rows import Edits, Layout, applied
from gecforge.pipelines.languages.protocol import AddErrors, Counts, Dictionary, Language, language
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes, no_changes
from gecforge.pipelines.text.hashing import chances, mixed
from gecforge.schemas.recipe import Recipe

BATCH = 4096  # sentences; the arrays of a batch stay in the processor's cache
_REDRAWS = 8
_CLEAN, _SLOT, _COUNT, _PRIORITY, _REDRAW, _TYPE, _SITE = range(7)


class Variant(NamedTuple):
    """One variant of each sentence of a batch."""

    ids: np.ndarray
    priorities: np.ndarray  # the order in which a sized build takes rows
    is_clean: np.ndarray  # by the draw; another row may still have found no site
    is_repeat: np.ndarray  # the same text as an earlier variant
    texts: Text
    edits: Edits
    refusals: np.ndarray


def word_list_dictionary(recipe: Recipe) -> Dictionary:
    """What a language knows without a corpus."""
    return language(recipe.lang).dictionary(Counts(*np.empty((2, 0), np.int64)), recipe.dictionary.floor)


def _attempts(recipe: Recipe, spoken: Language) -> Iterator[list[tuple[str, float]]]:
    """For a sentence's first, second and later errors: the types to try in turn, and the odds of trying each."""
    shares, available = recipe.type_shares(), spoken.availability(recipe)
    order = sorted(shares, key=available.__getitem__)
    for _ in recipe.errors_per_sentence:
        attempts = []
        for at, name in enumerate(order):
            # Rare sites are spent first: a type is tried as often as it must be to get its share of what is left.
            odds = min(shares[name] / sum(shares[later] for later in order[at:]) / max(available[name], 1e-9), 1)
            attempts.append((name, odds))
            # A sentence seldom has a rare site twice, and each error also blocks the sites beside it.
            available[name] *= (1 - odds * (1 - available[name])) * spoken.UNBLOCKED
        # A sentence that found no site gets any other type, or short sentences would stay clean.
        yield attempts + [(name, 1.0) for name in reversed(order[:-1])]


class Injector:
    def __init__(self, recipe: Recipe, seed: int, dictionary: Dictionary | None = None) -> None:
        spoken = language(recipe.lang)
        self.recipe, self._guards = recipe, len(spoken.GUARDS)
        self.layout = Layout(spoken, spoken.rules())
        self.batch = max(BATCH // recipe.variants, 256)
        self._seed = (seed + 2**63) % 2**64 - 2**63
        self._errors = spoken.errors(recipe, dictionary or word_list_dictionary(recipe))
        self._count_bounds = np.cumsum(recipe.errors_per_sentence)[:-1] / sum(recipe.errors_per_sentence)
        self._attempts = list(_attempts(recipe, spoken))

    def _corrupt(self, add: AddErrors, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        wanted = 1 + np.searchsorted(self._count_bounds, chances(keys, _COUNT), side="right")
        for slot, attempts in enumerate(self._attempts):
            waiting = (wanted > slot) & (changes.counts[rows] == slot)
            rows, keys, wanted = rows[waiting], mixed(keys[waiting], _SLOT), wanted[waiting]
            pending, pending_keys = rows, keys
            for name, odds in attempts:
                if not len(pending):
                    break
                pending_keys = mixed(pending_keys, _TYPE)
                tried = chances(pending_keys, _TYPE) < odds
                if tried.any():
                    add(name, pending[tried], mixed(pending_keys[tried], _SITE), changes)
                    failed = changes.counts[pending] == slot
                    pending, pending_keys = pending[failed], pending_keys[failed]

    def variants(self, sentences: Text, clean: float, group: int = 0, *, spare_clean: bool = True) -> Iterator[Variant]:
        """The recipe's number of variants, from number `group` times that. At most one of them is drawn clean.

        Without `spare_clean`, the clean ones show the errors that they would have had.
        """
        size, most = self.recipe.variants, len(self.recipe.errors_per_sentence)
        add, hashes = self._errors(sentences), sentences.hashes()
        group_keys = mixed(mixed(hashes, self._seed), group)
        clean_slots = np.where(chances(group_keys, _CLEAN) < clean * size, chances(group_keys, _SLOT) * size // 1, -1)
        earlier = np.empty((0, sentences.size), np.int64)
        for slot in range(size):
            ids = mixed(hashes, group * size + slot)
            keys, is_clean = mixed(ids, self._seed), clean_slots == slot
            changes, is_repeat = no_changes(sentences.size, most, self._guards), np.zeros(sentences.size, np.bool_)
            rows = np.flatnonzero(~is_clean) if spare_clean else np.arange(sentences.size)
            for attempt in range(_REDRAWS):
                changes.counts[rows] = 0
                self._corrupt(add, rows, mixed(keys[rows], _REDRAW + (attempt << 8)), changes)
                texts, edits = applied(sentences, changes)
                if size > 1:
                    drawn = np.where(is_clean, hashes, texts.hashes())
                    is_repeat = (earlier == drawn).any(axis=0)
                rows = np.flatnonzero(is_repeat & ~is_clean)
                if not len(rows):
                    break
            if size > 1:
                earlier = np.vstack([earlier, drawn])
            yield Variant(ids, mixed(keys, _PRIORITY), is_clean, is_repeat, texts, edits, changes.refusals)

    def table(self, variant: Variant, targets: pa.Array, origin: Mapping[str, pa.Array]) -> pa.Table:
        return self.layout.table(variant.ids, variant.texts, targets, variant.edits, origin)
