"""Clean sentences become rows with errors."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.text.batch import Text, arrow
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.rows import CONTEXT


def inject(sentences: pa.Table, wanted: np.ndarray, injector: Injector, clean_share: float) -> tuple[pa.Table, Tally]:
    """The rows of a batch of sentences, with the variants of each sentence together.

    `sentences` has the column `sentence`, and those of CONTEXT. `wanted[sentence, variant]` says which rows to make.
    A variant that repeats an earlier one is dropped and counted. So is a generator's unfit answer, whose row stays
    clean.
    """
    tally = Tally()
    targets = sentences["sentence"]
    origin = {name: sentences[name] for name in CONTEXT.names}
    is_kept = wanted.copy()
    tables = []
    for slot, variant in enumerate(injector.variants(Text.from_arrow(targets), clean_share)):
        tally.drop("repeated-variant", variant.texts.take(np.flatnonzero(wanted[:, slot] & variant.is_repeat)))
        is_kept[:, slot] &= ~variant.is_repeat
        tables.append(injector.table(variant, targets, origin))
        tally.counts.update(injector.counts(variant, is_kept[:, slot]))
        unfit = [answer for row, answer in variant.answers.items() if answer.fault and is_kept[row, slot]]
        for reason in {answer.reason for answer in unfit}:
            tally.drop(reason, Text.of([answer.text for answer in unfit if answer.reason == reason]))

    if len(tables) == 1 and is_kept.all():
        return tables[0], tally
    kept_sentences, kept_slots = is_kept.nonzero()
    kept_rows = kept_slots * sentences.num_rows + kept_sentences  # in the variants' tables, one after another
    return pa.concat_tables(tables).take(arrow(kept_rows)), tally
