"""Inject errors into a caller's own sentences, with no Beam and no corpus."""

import os
from collections.abc import Iterable
from itertools import islice
from typing import Any

import pyarrow as pa

from gecforge.pipelines.generators.injector import BATCH, Injector
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.pipelines.text.batch import batches
from gecforge.schemas.exceptions import GecforgeError


class Corruptor:
    """Makes one row for each sentence: `Corruptor(lang="vi", recipe="default", seed=0)(sentences)`.

    Given a built dataset's folder as `dictionary`, it uses that build's confusions and counts, and also its recipe and
    seed unless others are named. It then draws the rows that the build drew.
    """

    def __init__(
        self,
        lang: str | None = None,
        recipe: RecipeLike | None = None,
        seed: int | None = None,
        dictionary: str | os.PathLike[str] | None = None,
    ) -> None:
        self._dictionary = None
        if dictionary is not None:
            # Imported here, since Parquet would slow every start.
            from gecforge.pipelines.generators.dictionary_files import reuse_dictionary

            self._dictionary, built = reuse_dictionary(dictionary, lang)
            lang, recipe, seed = built.lang, recipe or built.recipe, built.seed if seed is None else seed
        self.recipe, self.seed = load_recipe(recipe or "default", lang), seed or 0
        self._injector: Injector | None = Injector(self.recipe, self.seed, self._dictionary)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_injector": None}

    def __call__(self, sentences: Iterable[str] | str | pa.Array | pa.ChunkedArray, epoch: int = 0) -> pa.Table:
        """The rows of these sentences, in their order. Each `epoch` gives another variant of every sentence."""
        if not 0 <= epoch < 2**62:
            raise GecforgeError(f"epoch must be 0 or more, not {epoch}")
        injector = self._injector = self._injector or Injector(self.recipe, self.seed, self._dictionary)
        group, slot = divmod(epoch, self.recipe.variants)
        tables = []
        for batch in batches(sentences, BATCH):
            variant = next(islice(injector.variants(batch, self.recipe.clean, group), slot, None))
            tables.append(injector.table(variant, batch.to_arrow(), {}))
        return pa.concat_tables(tables) if tables else pa.Table.from_batches([], injector.layout.schema)
