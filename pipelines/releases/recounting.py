"""Make a dictionary from the rows at hand.

A build's own dictionary counts text that may not go out: withheld sentences, sentences that a sized build passed over,
or another corpus altogether. Its word pairs are enough to piece sentences together, so a release never holds it.
"""

from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.generators.dictionary_files import save_dictionary
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.stages.build_dictionary import summed
from gecforge.pipelines.text.batch import Text
from gecforge.storage.dataset import Dataset


def _training_sentences(dataset: Dataset, has_variants: bool) -> Iterator[Text]:
    """Yield the clean sentences of the training rows, each once however many variants it has."""
    seen: set[int] = set()
    for shard in dataset.shards("train") if "train" in dataset.manifest.splits else ():
        for rows in dataset.tables(shard, columns=["target"]):
            sentences = Text.from_arrow(rows["target"])
            if has_variants:
                unseen = {key: at for at, key in enumerate(sentences.hashes().tolist()) if key not in seen}
                seen.update(unseen)
                sentences = sentences.take(np.fromiter(unseen.values(), np.int64))
            yield sentences


def recount_dictionary(dataset: Dataset) -> None:
    """Give a built dataset the dictionary of its own rows. With no row, that would hold only others' word lists."""
    recipe = dataset.manifest.recipe
    if recipe and dataset.manifest.splits:
        counts = summed(map(language(recipe.lang).count, _training_sentences(dataset, recipe.variants > 1)))
        save_dictionary(language(recipe.lang).dictionary(counts, recipe.dictionary.floor), dataset.folder)
