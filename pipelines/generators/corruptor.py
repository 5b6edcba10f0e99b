"""Inject errors into a caller's own sentences, with no Beam and no corpus."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, overload

import pyarrow as pa

from gecforge.pipelines.generators.assumed_language import AssumedLanguage, is_assumed
from gecforge.pipelines.generators.columns import has_columns, sentences_in, with_columns
from gecforge.pipelines.generators.functions import Generator, with_shares
from gecforge.pipelines.generators.injector import BATCH, Injector
from gecforge.pipelines.generators.outcomes import check_generators, rule_counts
from gecforge.pipelines.generators.paragraphs import corrupted
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.pipelines.text.batch import batches
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import RuleCounts

_MOST_EPOCHS = 2**62


class Corruptor:
    """Makes one row for each sentence: `Corruptor(lang="vi", recipe="default", seed=0)(sentences)`.

    A paragraph gives one row too, in which each sentence has the errors that it would get alone.

    Given a built dataset's folder as `dictionary`, it uses that build's confusions and counts, and also its recipe and
    seed unless others are named. It then draws the rows that the build drew. `generators` are the functions to which
    the recipe's `[generators]` gives a share, by their names there.

    Lines in another language come back unchanged. But if no language is named, Vietnamese is only assumed, and text
    that plainly is not is refused.
    """

    def __init__(
        self,
        lang: str | None = None,
        recipe: RecipeLike | None = None,
        seed: int | None = None,
        dictionary: str | os.PathLike[str] | None = None,
        *,
        generators: Mapping[str, Generator] | None = None,
    ) -> None:
        self._dictionary = None
        if dictionary is not None:
            # Imported here, since Parquet would slow every start.
            from gecforge.pipelines.generators.dictionary_files import reuse_dictionary

            self._dictionary, built = reuse_dictionary(dictionary, lang)
            lang = built.lang
            recipe = recipe or built.recipe
            seed = built.seed if seed is None else seed
        self._generators = dict(generators or {})
        self.recipe = with_shares(load_recipe(recipe or "default", lang), self._generators)
        self._assumed = AssumedLanguage(self.recipe.lang) if is_assumed(lang, recipe, self.recipe) else None
        self.seed = seed or 0
        self.counts: Counter[tuple[str, ...]] = Counter()
        self._injector: Injector | None = Injector(self.recipe, self.seed, self._dictionary, self._generators)

    @property
    def injector(self) -> Injector:
        """The engine. It is not pickled, so a copy builds its own."""
        self._injector = self._injector or Injector(self.recipe, self.seed, self._dictionary, self._generators)
        return self._injector

    def __getstate__(self) -> dict[str, Any]:
        """What it has made is left out too, so that `datasets` knows a used Corruptor for the same one."""
        assumed = self._assumed and AssumedLanguage(self.recipe.lang)
        return vars(self) | {"_injector": None, "counts": Counter(), "_assumed": assumed}

    @property
    def rules(self) -> dict[str, RuleCounts]:
        """How many errors each rule has made so far, and how many it was refused, as in a manifest."""
        return rule_counts(self.recipe, self.counts)

    @property
    def rows_without_site(self) -> int:
        """How many rows so far were meant to get an error, and had no place for one."""
        return self.counts["refused", "no-site"]

    def rows(self, sentences: Any, epoch: int) -> pa.Table:
        """The rows of some sentences. Unlike a call, this takes no table and gives no warning."""
        if not 0 <= epoch < _MOST_EPOCHS:
            raise GecforgeError(f"epoch must be 0 or more, not {epoch}")
        injector = self.injector
        tables = []
        for batch in batches(sentences, BATCH):
            if self._assumed:
                self._assumed.check(batch)
            drawn = corrupted(injector, batch, epoch)
            self.counts.update(drawn.counts(injector))
            tables.append(drawn.rows)
        return pa.concat_tables(tables) if tables else pa.Table.from_batches([], injector.layout.schema)

    @overload
    def __call__(
        self, sentences: Mapping[str, Any], epoch: int = 0, *, column: str = "text", prefix: str = ""
    ) -> Any: ...

    @overload
    def __call__(self, sentences: Iterable[str] | pa.Array, epoch: int = 0) -> pa.Table: ...

    def __call__(self, sentences: Any, epoch: int = 0, *, column: str = "text", prefix: str = "") -> Any:
        """The rows of these sentences, in their order, as a pyarrow Table. Each `epoch` gives another variant of each.

        A dict, a DataFrame or a Table comes back as one of its kind. Its sentences are in `column`. It keeps its other
        columns, and gains `text`, `target`, `edits`, `tokens` and `labels`, each with `prefix` before its name.
        """
        is_table = has_columns(sentences)
        rows = self.rows(sentences_in(sentences, column, prefix) if is_table else sentences, epoch)
        try:
            check_generators(self.counts)
        except GecforgeError as error:
            # Most of a few answers may be unfit by chance. Once chance cannot explain it, the injector raises.
            warnings.warn(str(error), stacklevel=2)
        return with_columns(sentences, rows, column, prefix) if is_table else rows
