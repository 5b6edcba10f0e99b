"""Make a dictionary from the rows at hand.

A build's own dictionary counts text that may not go out: withheld sentences, sentences that a sized build passed over,
or another corpus altogether. Its word pairs are enough to piece sentences together, so a release never holds it.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.dictionary_files import save_dictionary
from gecforge.pipelines.languages.protocol import Counts, language
from gecforge.pipelines.stages.build_dictionary import summed
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.recipe import Recipe
from gecforge.storage.places import Place

_BATCHES_HELD = 64  # of counts, before they are added up


class Recount:
    """Counts the clean sentences of training rows as they are written."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._language = language(recipe.lang)
        self._counts: list[Counts] = []
        self._seen: set[int] = set()

    def passing(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """The same tables, each counted on its way."""
        for rows in filter(len, tables):
            sentences = Text.from_arrow(rows["target"])
            self._counts.append(self._language.count(self._unseen(sentences)))
            if len(self._counts) > _BATCHES_HELD:
                self._counts = [summed(self._counts)]
            yield rows

    def _unseen(self, sentences: Text) -> Text:
        """A sentence counts once, however many variants it has."""
        if self._recipe.variants == 1:
            return sentences
        by_hash = {key: at for at, key in enumerate(sentences.hashes().tolist()) if key not in self._seen}
        self._seen.update(by_hash)
        return sentences.take(np.fromiter(by_hash.values(), np.int64))

    def save(self, folder: Place) -> None:
        """Write the dictionary of all that has passed."""
        save_dictionary(self._language.dictionary(summed(self._counts), self._recipe.dictionary.floor), folder)
