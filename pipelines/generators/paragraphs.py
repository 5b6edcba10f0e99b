"""Give each sentence of a caller's text the errors that it would get alone, and make one row of the whole text."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.generated_rows import Answer
from gecforge.pipelines.generators.injector import BATCH, Injector, Variant
from gecforge.pipelines.generators.sentence_spans import sentences_within
from gecforge.pipelines.text.batch import Text, list_offsets, offsets_of
from gecforge.pipelines.text.edits import Edits, inverted
from gecforge.pipelines.text.hashing import mixed


class Corrupted(NamedTuple):
    """One row for each text, and how its sentences were drawn."""

    rows: pa.Table
    variants: list[Variant]  # of the sentences, a batch at a time
    owners: np.ndarray  # the row of each sentence

    def answers(self) -> Iterator[tuple[int, Answer]]:
        """Give what the generators returned for each sentence, with the sentence's row."""
        first = 0
        for variant in self.variants:
            for at, answer in variant.answers.items():
                yield int(self.owners[first + at]), answer
            first += len(variant.ids)

    def counts(self, injector: Injector) -> Counter[tuple[str, ...]]:
        """Add up `Injector.counts`. A row lacks a site only if none of its sentences got an error."""
        counts: Counter[tuple[str, ...]] = Counter()
        for variant in self.variants:
            counts.update(injector.counts(variant))
        if len(self.owners) > len(self.rows):
            is_clean = np.concatenate([variant.is_clean for variant in self.variants])
            unchanged = np.flatnonzero(np.diff(list_offsets(self.rows["edits"].combine_chunks())) == 0)
            with_faults = [row for row, answer in self.answers() if answer.fault]
            counts["refused", "no-site"] = len(
                np.intersect1d(np.setdiff1d(self.owners[~is_clean], with_faults), unchanged)
            )
        return counts


def _errors_in_texts(texts: Text, sentences: Text, owners: np.ndarray, variants: list[Variant]) -> Edits:
    """Return the edits that put the sentences' errors into their whole texts."""
    errors = [inverted(variant.texts, variant.edits)[1] for variant in variants]
    counts = np.concatenate([np.diff(each.offsets) for each in errors])
    shifts = np.repeat(sentences.starts - texts.starts[owners], counts).astype(np.int32)
    first_sentences = np.searchsorted(owners, np.arange(texts.size + 1))
    return Edits(
        offsets=offsets_of(counts)[first_sentences],
        starts=np.concatenate([each.starts for each in errors]) + shifts,
        ends=np.concatenate([each.ends for each in errors]) + shifts,
        replacements=Text.from_arrow(pa.concat_arrays([each.replacements.to_arrow() for each in errors])),
        rules=np.concatenate([each.rules for each in errors]),
    )


def corrupted(injector: Injector, texts: Text, epoch: int) -> Corrupted:
    """Draw the variant with this number of each text. Whatever stands between its sentences stays as it is."""
    sentences, owners = sentences_within(texts, injector.recipe)
    targets = texts.to_arrow()
    if sentences.size == texts.size:
        variant = injector.variant(texts, epoch)
        return Corrupted(injector.table(variant, targets, {}), [variant], owners)

    # Each batch gets a copy of its own characters, since the engine's arrays are as long as those.
    strings = sentences.to_arrow()
    batches = (Text.from_arrow(strings.slice(start, BATCH)) for start in range(0, sentences.size, BATCH))
    variants = [injector.variant(batch, epoch) for batch in batches]
    wrong_texts, edits = inverted(texts, _errors_in_texts(texts, sentences, owners, variants))
    rows = injector.layout.table(mixed(texts.hashes(), epoch), wrong_texts, targets, edits, {})
    return Corrupted(rows, variants, owners)
