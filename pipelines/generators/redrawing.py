"""Draw new errors for a built dataset's rows, from its own targets, recipe and dictionary.

New rows must be of the kind that the stored ones are, or a model would be trained on one thing and validated on
another. A manifest cannot show that, since rules change and a release leaves parts of its recipe out. So some of the
stored rows are first made again with the build's own seed, and they must come out the same.
"""

import hashlib
from itertools import islice

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.catalogue import built_in_rules, noise_rules, types_of
from gecforge.pipelines.generators.dictionary_files import load_dictionary
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.generators.own_rules import own_rules
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.text.batch import Text, arrow
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.dataset import DICTIONARY_FILES, Dataset

REDRAWN_COLUMNS = ("text", "edits", "tokens", "labels")
DRAWS = 2**48  # Times a recipe's variants, the number of a draw still fits in 64 bits.
_BUILDS_DRAW = 0
_CHECKED_ROWS = 4000  # A rule that makes one error in a thousand shows in them 99 times in 100.
# A sized build may have chosen its rows for their rare errors. New rows must keep this much of each type's errors.
_LEAST_KEPT_SHARE = 0.5


class CannotRedraw(Exception):
    """Says why new errors would not be like a dataset's stored ones."""


class Redrawer:
    """For the training rows of one built dataset. It runs no code that the dataset names."""

    def __init__(self, dataset: Dataset) -> None:
        """Raise CannotRedraw if the dataset's errors cannot be drawn again."""
        self._manifest = dataset.manifest
        self._injector = _injector_of(dataset)
        stored = next(dataset.tables(dataset.shards("train")[0], _CHECKED_ROWS, ["text", "target", "edits"]))
        if not self._makes_again(stored):
            raise CannotRedraw(_why_rows_differ(dataset))
        if self._injector.recipe.size and (scarce := self._scarce_type(stored)):
            raise CannotRedraw(f"its rows were chosen for their {scarce} errors, which new rows would seldom have")

    def rows(self, targets: pa.Array | pa.ChunkedArray, draw: int) -> pa.Table:
        """The REDRAWN_COLUMNS of a new row for each target. Each `draw`, from 1 up to DRAWS, gives other rows.

        Neighbours with one target are the variants of a sentence, and get different errors, as they do in a build.
        """
        recipe = self._injector.recipe
        all_targets = Text.from_arrow(targets)
        firsts, sentence_of_row = _runs_of(all_targets.hashes())
        variant_of_row = (np.arange(all_targets.size) - firsts[sentence_of_row]) % recipe.variants
        sentences = all_targets.take(firsts)
        variants = islice(self._injector.variants(sentences, recipe.clean, draw), variant_of_row.max() + 1)
        distinct_targets = sentences.to_arrow()
        tables = [self._injector.table(variant, distinct_targets, {}).select(REDRAWN_COLUMNS) for variant in variants]
        if sentences.size == all_targets.size:
            return tables[0]
        return pa.concat_tables(tables).take(arrow(variant_of_row * sentences.size + sentence_of_row))

    def _makes_again(self, stored: pa.Table) -> bool:
        """Whether the build's seed gives these rows, and every rule that made a training row is still there."""
        recipe = self._injector.recipe
        all_rules = built_in_rules(recipe.lang), own_rules(recipe), noise_rules(recipe)
        known_rules = {rule.name for rules in all_rules for rule in rules}
        if not self._manifest.splits["train"].rules.keys() <= known_rules:
            return False
        targets = Text.from_arrow(stored["target"])
        firsts, _ = _runs_of(targets.hashes())
        variants = self._injector.variants(targets.take(firsts), recipe.clean, _BUILDS_DRAW)
        made = np.concatenate([variant.texts.hashes() for variant in variants])
        return bool(np.isin(Text.from_arrow(stored["text"]).hashes(), made).all())

    def _scarce_type(self, stored: pa.Table) -> str | None:
        """A type of which new rows have far fewer errors than these stored ones, and not by chance."""
        redrawn = _errors_by_type(self.rows(stored["target"], _BUILDS_DRAW + 1))
        for name, count in _errors_by_type(stored).items():
            by_chance = 3 * count**0.5  # standard deviations of a count
            if redrawn.get(name, 0) < min(_LEAST_KEPT_SHARE * count, count - by_chance):
                return name
        return None


def _runs_of(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal neighbours starts, and the run that each item is in."""
    starts_run = np.append(True, hashes[1:] != hashes[:-1])
    return np.flatnonzero(starts_run), np.cumsum(starts_run) - 1


def _errors_by_type(rows: pa.Table) -> dict[str, int]:
    types = rows["edits"].combine_chunks().flatten().field("type")
    return {found["values"]: found["counts"] for found in types.value_counts().to_pylist()}


def _injector_of(dataset: Dataset) -> Injector:
    manifest = dataset.manifest
    if manifest.recipe is None:
        raise CannotRedraw("it was imported")
    if manifest.error_model:
        raise CannotRedraw("a model made some of them")
    if manifest.generators:
        raise CannotRedraw(f"the generator {next(iter(manifest.generators))} made some of them")
    if tuple(manifest.types) != types_of(manifest.recipe):
        raise CannotRedraw(_why_rows_differ(dataset))
    _check_dictionary(dataset)
    try:
        recipe = load_recipe(manifest.recipe, manifest.lang)
        return Injector(recipe, manifest.seed or 0, load_dictionary(dataset.folder))
    except GecforgeError:
        raise CannotRedraw(_why_rows_differ(dataset)) from None


def _check_dictionary(dataset: Dataset) -> None:
    """An edit to a rare word's row would not show in the rows that are made again."""
    for name in DICTIONARY_FILES:
        file = dataset.folder / name
        if file.size() is None:
            raise CannotRedraw(f"its {name} is missing")
        if dataset.manifest.checksums.get(name) not in (None, hashlib.sha256(file.read()).hexdigest()):
            raise CannotRedraw(f"its {name} was edited after the build; build again with it as --dictionary")


def _why_rows_differ(dataset: Dataset) -> str:
    if not dataset.manifest.inputs:  # Only a release, and what is restored from one, names no inputs.
        return "this release lacks the rules or the dictionary that made them"
    built_by = dataset.manifest.versions.get("gecforge", "of another version")
    return f"the rules have changed since gecforge {built_by} built it; build it again"
