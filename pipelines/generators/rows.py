"""Apply changes to clean sentences, and lay the result out as rows. Tokens and labels follow from the edits."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.batch import Text, Tokens, arrow, offsets_of
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.schemas.rows import EDIT, ORIGIN, Edit, row_schema

_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


class Edits(NamedTuple):
    """The edits of row `i` are those from `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    replacements: Text
    rules: np.ndarray


@helper
def _copy(source: np.ndarray, target: np.ndarray, at: int) -> int:
    for index in range(len(source)):
        target[np.uint64(at + index)] = source[index]
    return at + len(source)


@kernel
def _apply(clean: Text, changes: Changes, noisy: np.ndarray, offsets: np.ndarray, edits: Edits) -> None:
    for row in range(len(clean.starts)):
        read, written, previous = clean.starts[row], offsets[row], -1
        for edit in range(edits.offsets[row], edits.offsets[row + 1]):
            starts, index = changes.starts[row], -1
            for other in range(changes.counts[row]):
                if previous < starts[other] and (index < 0 or starts[other] < starts[index]):
                    index = other
            previous = starts[index]
            written = _copy(clean.chars[read:previous], noisy, written)
            edits.starts[edit] = written - offsets[row]
            written = _copy(changes.letters[row, index, : changes.lengths[row, index]], noisy, written)
            edits.ends[edit], edits.rules[edit] = written - offsets[row], changes.rules[row, index]
            read = changes.ends[row, index]
            edits.replacements.starts[edit], edits.replacements.ends[edit] = previous, read
        offsets[row + 1] = _copy(clean.chars[read : clean.ends[row]], noisy, written)


def applied(clean: Text, changes: Changes) -> tuple[Text, Edits]:
    """The changed sentences, and the edits that undo the changes."""
    starts, ends, rules, *replaced = np.empty((5, changes.counts.sum()), np.int32)
    edits = Edits(offsets_of(changes.counts), starts, ends, Text(clean.chars, *replaced), rules)
    noisy = np.empty(clean.total_length + changes.lengths.sum(), np.uint32)
    offsets = np.zeros(clean.size + 1, np.int32)
    _apply(clean, changes, noisy, offsets, edits)
    return Text.packed(noisy, offsets), edits


@kernel
def _label(texts: Text, tokens: Tokens, edits: Edits, types: np.ndarray, labels: np.ndarray) -> None:
    for row in range(len(texts.starts)):
        first, end = tokens.offsets[row], tokens.offsets[row + 1]
        for edit in range(edits.offsets[row], edits.offsets[row + 1] if first < end else 0):
            while first < end - 1 and tokens.spans.ends[first] <= texts.starts[row] + edits.starts[edit]:
                first += 1
            labels[first] = 1 + 2 * types[edit]
            at = first + 1
            while at < end and tokens.spans.starts[at] < texts.starts[row] + edits.ends[edit]:
                labels[at] = 2 + 2 * types[edit]
                at += 1


def hexadecimal(ids: np.ndarray) -> pa.Array:
    octets = ids.astype(">i8").view(np.uint8)
    digits = _HEX[np.stack([octets >> 4, octets & 15], axis=1)]
    offsets = np.arange(0, digits.size + 1, 16, dtype=np.int32)
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(digits))


class Layout:
    """Makes tables of rows in one language, whose edits point into one list of rules."""

    def __init__(self, spoken: Language, rules: Sequence[tuple[str, str]]) -> None:
        self._spoken, self.schema = spoken, row_schema(spoken.FOLDER.name, spoken.TYPES)
        self.types = np.array([spoken.TYPES.index(name) for name, _ in rules], np.int32)
        self._type_names, self._rule_names = Text.of(spoken.TYPES), Text.of([rule for _, rule in rules])

    def table(
        self, ids: np.ndarray, texts: Text, targets: pa.Array, edits: Edits, origin: Mapping[str, pa.Array]
    ) -> pa.Table:
        tokens, types = self._spoken.tokenize(texts), self.types[edits.rules]
        labels = np.zeros(tokens.spans.size, np.int64)
        _label(texts, tokens, edits, types, labels)
        names = self._type_names.take(types).to_arrow(), self._rule_names.take(edits.rules).to_arrow()
        fields = [arrow(edits.starts), arrow(edits.ends), edits.replacements.to_arrow(), *names]
        columns = [
            hexadecimal(ids),
            texts.to_arrow(),
            targets,
            lists(edits.offsets, pa.StructArray.from_arrays(fields, fields=list(EDIT))),
            lists(tokens.offsets, tokens.spans.to_arrow()),
            lists(tokens.offsets, arrow(labels)),
            *(origin[name] if name in origin else pa.nulls(texts.size, pa.string()) for name in ORIGIN),
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)


def aligned_table(
    spoken: Language,
    ids: np.ndarray,
    texts: list[str],
    targets: pa.Array,
    found: Sequence[Sequence[Edit]],
    origin: Mapping[str, pa.Array],
) -> pa.Table:
    """Rows whose edits were found by alignment, not made by rules."""
    flat, rules = [edit for own in found for edit in own], dict[tuple[str, str], int]()
    bounds = [(edit.start, edit.end, rules.setdefault((edit.type, edit.rule), len(rules))) for edit in flat]
    starts, ends, indices = np.array(bounds, np.int32).reshape(-1, 3).T.copy()
    offsets, replacements = offsets_of(np.array(list(map(len, found)))), Text.of([edit.replacement for edit in flat])
    layout = Layout(spoken, list(rules))
    return layout.table(ids, Text.of(texts), targets, Edits(offsets, starts, ends, replacements, indices), origin)


def lists(offsets: np.ndarray, items: pa.Array) -> pa.Array:
    return pa.Array.from_buffers(
        pa.list_(items.type), len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[items]
    )
