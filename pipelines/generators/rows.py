"""Apply changes to clean sentences, and lay the result out as rows. Tokens and labels follow from the edits."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.text.batch import Text, Tokens, arrow, offsets_of, ranges
from gecforge.pipelines.text.changes import LONGEST_CHANGE, Changes
from gecforge.pipelines.text.compiled import kernel
from gecforge.pipelines.text.edits import Edits, inverted, packed_edits
from gecforge.schemas.rows import CONTEXT, EDIT, Edit, row_schema

_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


def as_edits(clean: Text, changes: Changes) -> Edits:
    """Return the edits that make these changes in the clean sentences."""
    most = changes.starts.shape[1]
    rows, indices = (np.arange(most) < changes.counts[:, None]).nonzero()
    indices = indices[np.lexsort((changes.starts[rows, indices], rows))]  # They were made in any order.
    first_letters = (rows * most + indices) * LONGEST_CHANGE
    return Edits(
        offsets=offsets_of(changes.counts),
        starts=changes.starts[rows, indices] - clean.starts[rows],
        ends=changes.ends[rows, indices] - clean.starts[rows],
        replacements=Text(changes.letters.ravel(), first_letters, first_letters + changes.lengths[rows, indices]),
        rules=changes.rules[rows, indices],
    )


def applied(clean: Text, changes: Changes) -> tuple[Text, Edits]:
    """Return the changed sentences, and the edits that undo the changes."""
    return inverted(clean, as_edits(clean, changes))


def with_rows(made: tuple[Text, Edits], rows: np.ndarray, others: tuple[Text, Edits]) -> tuple[Text, Edits]:
    """Some texts and their edits, with others in place of these rows."""
    texts, edits = made
    other_texts, other_edits = others
    chosen = np.arange(texts.size)
    chosen[rows] = texts.size + np.arange(len(rows))
    offsets = np.concatenate([edits.offsets[:-1], edits.offsets[-1] + other_edits.offsets])
    kept = ranges(offsets[chosen], offsets[chosen + 1])
    return texts.joined(other_texts).take(chosen), Edits(
        offsets=offsets_of(np.diff(offsets)[chosen]),
        starts=np.concatenate([edits.starts, other_edits.starts])[kept],
        ends=np.concatenate([edits.ends, other_edits.ends])[kept],
        replacements=edits.replacements.joined(other_edits.replacements).take(kept),
        rules=np.concatenate([edits.rules, other_edits.rules])[kept],
    )


@kernel
def _label(texts: Text, tokens: Tokens, edits: Edits, types: np.ndarray, labels: np.ndarray) -> None:
    """An edit labels the tokens that it covers. A gap labels the token after it, or else the last one.

    A token that is wrong itself keeps that label.
    """
    for row in range(len(texts.starts)):
        first = tokens.offsets[row]
        end = tokens.offsets[row + 1]
        for edit in range(edits.offsets[row], edits.offsets[row + 1] if first < end else 0):
            while first < end - 1 and tokens.spans.ends[first] <= texts.starts[row] + edits.starts[edit]:
                first += 1
            if edits.starts[edit] < edits.ends[edit] or not labels[first]:
                labels[first] = 1 + 2 * types[edit]
            at = first + 1
            while at < end and tokens.spans.starts[at] < texts.starts[row] + edits.ends[edit]:
                labels[at] = 2 + 2 * types[edit]
                at += 1


def hexadecimal(ids: np.ndarray) -> pa.Array:
    """Row ids as strings of 16 digits."""
    octets = ids.astype(">i8").view(np.uint8)
    digits = _HEX[np.stack([octets >> 4, octets & 15], axis=1)]
    offsets = np.arange(0, digits.size + 1, 16, dtype=np.int32)
    return pa.StringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(digits))


class Layout:
    """Makes tables of rows in one language, whose edits point into one list of rules."""

    def __init__(self, language: Language, rules: Sequence[tuple[str, str]], types: Sequence[str] = ()) -> None:
        """`rules` has the type and the name of each. `types` are those of the labels, if not just the language's."""
        types = types or language.TYPES
        self._language = language
        self.schema = row_schema(language.FOLDER.name, types)
        self.types = np.array([types.index(error_type) for error_type, _ in rules], np.int32)
        self._type_names = Text.of(types)
        self._rule_names = Text.of([name for _, name in rules])

    def table(
        self, ids: np.ndarray, texts: Text, targets: pa.Array, edits: Edits, origin: Mapping[str, pa.Array]
    ) -> pa.Table:
        """One row for each text. A column that `origin` lacks is left empty."""
        tokens = self._language.tokenize(texts)
        types = self.types[edits.rules]
        labels = np.zeros(tokens.spans.size, np.int64)
        _label(texts, tokens, edits, types, labels)
        names = [self._type_names.take(types).to_arrow(), self._rule_names.take(edits.rules).to_arrow()]
        fields = [arrow(edits.starts), arrow(edits.ends), edits.replacements.to_arrow(), *names]
        columns = [
            hexadecimal(ids),
            texts.to_arrow(),
            targets,
            lists(edits.offsets, pa.StructArray.from_arrays(fields, fields=list(EDIT))),
            lists(tokens.offsets, tokens.spans.to_arrow()),
            lists(tokens.offsets, arrow(labels)),
            *(origin[field.name] if field.name in origin else pa.nulls(texts.size, field.type) for field in CONTEXT),
        ]
        return pa.Table.from_arrays(columns, schema=self.schema)


def aligned_table(
    language: Language,
    ids: np.ndarray,
    texts: list[str],
    targets: pa.Array,
    found: Sequence[Sequence[Edit]],
    origin: Mapping[str, pa.Array],
) -> pa.Table:
    """Rows whose edits were found by alignment, not made by rules."""
    rules: dict[tuple[str, str], int] = {}
    edits = packed_edits(found, lambda edit: rules.setdefault((edit.type, edit.rule), len(rules)))
    return Layout(language, list(rules)).table(ids, Text.of(texts), targets, edits, origin)


def lists(offsets: np.ndarray, items: pa.Array) -> pa.Array:
    """A column of lists, without a copy. `offsets` are int32."""
    return pa.Array.from_buffers(
        pa.list_(items.type), len(offsets) - 1, [None, pa.py_buffer(offsets)], children=[items]
    )
