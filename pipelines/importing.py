"""`gecforge.import_pairs`: sentences that people corrected, as a dataset of our rows."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from gecforge.pipelines.cleaning import origin_columns
from gecforge.pipelines.inputs import PathLike, find_inputs
from gecforge.pipelines.languages.hashing import mixed
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.languages.text import Text, offsets_of
from gecforge.pipelines.pairs import Pair, read_pairs
from gecforge.pipelines.recipes import DEFAULT_LANGUAGE
from gecforge.pipelines.rows import Edits, Layout
from gecforge.pipelines.selection import shard_path
from gecforge.pipelines.shards import write_manifest, write_rows
from gecforge.pipelines.staging import staged
from gecforge.pipelines.tally import Tally
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.rows import ORIGIN, SPLITS, row_schema


def _tables(spoken: Language, schema: pa.Schema, batches: Iterable[list[Pair]]) -> Iterator[pa.Table]:
    variants: Counter[int] = Counter()
    for pairs in batches:
        found = [edit for pair in pairs for edit in pair.edits]
        rules = list(dict.fromkeys((edit.type, edit.rule) for edit in found))
        bounds = np.array([(edit.start, edit.end, rules.index((edit.type, edit.rule))) for edit in found], np.int32)
        starts, ends, indices = bounds.reshape(-1, 3).T.copy()
        offsets = offsets_of(np.array([len(pair.edits) for pair in pairs]))
        edits = Edits(offsets, starts, ends, Text.of([edit.replacement for edit in found]), indices)
        targets, numbers = Text.of([pair.target for pair in pairs]), []
        for key in targets.hashes().tolist():
            numbers.append(variants[key])
            variants[key] += 1
        columns = (column.to_arrow(nulls=True) for column in origin_columns([pair.origin for pair in pairs]))
        ids, texts = mixed(targets.hashes(), np.array(numbers)), Text.of([pair.text for pair in pairs])
        yield Layout(spoken, schema, rules).table(
            ids, texts, targets.to_arrow(), edits, dict(zip(ORIGIN, columns, strict=True))
        )


def import_pairs(
    pairs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    lang: str = DEFAULT_LANGUAGE,
    split: str = "train",
    encoding: str = "utf-8",
    source: str | None = None,
    license: str | None = None,
    overwrite: bool = False,
) -> Manifest:
    """Write pairs of wrong and corrected sentences to the folder `out`, as one split of a dataset."""
    if split not in SPLITS:
        raise GecforgeError(f"unknown split {split!r}; choose from: {', '.join(SPLITS)}")
    spoken, tally = language(lang), Tally()
    files, skipped = find_inputs(pairs)
    tally.drop("not-a-data-file", Text.of(skipped))
    with staged(out, overwrite, files) as folder:
        schema = row_schema(lang, spoken.TYPES)
        tables = _tables(spoken, schema, read_pairs(files, spoken, encoding, source, license, tally))
        written = write_rows(folder, split, shard_path(split, 0, 1), schema, tables, Tally())
        return write_manifest(folder, lang, [written], tally, inputs=[file.described() for file in files])
