"""A chat model's answer with explanations: the target, an empty line, and a line for each reason.

    Nhà máy sản xuất giấy.

    - “suất” → “xuất”: The letters s and x are confused.

metrics/chat_answers.py reads this form back.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.arrow_text import concatenated, joined, on_one_line, scalar, truths
from gecforge.pipelines.generators.explanations import Explainer
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import Text, arrow, offsets_of, to_numpy
from gecforge.pipelines.text.edits import Edits, edits_in, inverted
from gecforge.pipelines.text.hashing import mixed, numbered
from gecforge.schemas.rows import Edit

MOST_EXAMPLES = 3  # of one reason. Dense noise has an edit on nearly every word.
_CONTEXT = 2  # characters on each side of a small edit, in a language without spaces


def _sentences(
    explainer: Explainer, texts: pa.Array, edits: Edits, stored: pa.StructArray
) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct explanations, each with the colon before it, and for each edit the index of its own."""
    kinds = concatenated(stored.field("type"), " ", stored.field("rule")).dictionary_encode()
    kind_ids = to_numpy(kinds.indices)
    numbers: dict[str | None, int] = {}
    numbers_by_kind = []
    by_words = []
    for kind in kinds.dictionary.to_pylist():
        error_type, _, rule = kind.partition(" ")
        numbers_by_kind.append(numbers.setdefault(explainer.edit("", Edit(0, 0, "", error_type, rule)), len(numbers)))
        by_words.append(explainer.depends_on_words(error_type, rule))
    chosen = np.array(numbers_by_kind, np.int64)[kind_ids]
    [varying] = np.array(by_words, np.bool_)[kind_ids].nonzero()
    its_texts = texts.take(arrow(edits.rows[varying])).to_pylist()
    for at, text, edit in zip(varying.tolist(), its_texts, stored.take(arrow(varying)).to_pylist(), strict=True):
        chosen[at] = numbers.setdefault(explainer.edit(text, Edit(**edit)), len(numbers))
    return Text.of([f": {sentence}" if sentence else "" for sentence in numbers]).to_arrow(), chosen


def _spans(texts: Text, edits: Edits) -> Text:
    return Text(texts.chars, *edits.within(texts.starts))


def _with_neighbours(texts: Text, edits: Edits, is_spaced: bool) -> Text:
    """Return the edits' spans, widened to the nearest spaces or by a few characters."""
    _, starts, ends = _spans(texts, edits)
    if is_spaced:
        spaces = np.concatenate([[-1], np.flatnonzero(texts.chars == ord(" ")), [len(texts.chars)]])
        starts = spaces[np.searchsorted(spaces, starts) - 1] + 1
        ends = spaces[np.searchsorted(spaces, ends)]
    else:
        starts = starts - _CONTEXT
        ends = ends + _CONTEXT
    starts = np.maximum(starts, texts.starts[edits.rows]).astype(np.int32)
    return Text(texts.chars, starts, np.minimum(ends, texts.ends[edits.rows]).astype(np.int32))


def _changes(texts: Text, edits: Edits, is_spaced: bool) -> pa.Array:
    """Write each edit as “wrong” → “right”. What is less than a word is shown with its neighbours."""
    sides = [(texts, edits), inverted(texts, edits)]
    bare = [_spans(*side).to_arrow() for side in sides]
    word = r"[\pL\pN]" if is_spaced else r"[\pL\pN]{2}"
    has_words = pc.and_(*(pc.match_substring_regex(phrases, word) for phrases in bare))
    wrong, right = (
        on_one_line(pc.if_else(has_words, phrases, _with_neighbours(*side, is_spaced).to_arrow()))
        for side, phrases in zip(sides, bare, strict=True)
    )
    return concatenated("“", wrong, "” → “", right, "”")


def explained_answers(rows: pa.Table, explainer: Explainer) -> pa.Array:
    """Return each row's answer. Edits with one explanation share a line. A clean row's answer is its target alone."""
    texts = rows["text"].combine_chunks()
    stored = rows["edits"].combine_chunks()
    edits = edits_in(stored)
    sentences, sentence_ids = _sentences(explainer, texts, edits, stored.flatten())
    changes = _changes(Text.from_arrow(texts), edits, language(explainer.lang).IS_SPACED)

    # Lines are numbered as they first come, and so in the order of the rows.
    first_edits, lines = numbered(edits.rows * len(sentences) + sentence_ids)
    distinct, _ = numbered(mixed(Text.from_arrow(changes).hashes(), lines))
    distinct = distinct[np.argsort(lines[distinct], kind="stable")]
    sizes = np.bincount(lines[distinct], minlength=len(first_edits))
    ranks = np.arange(len(distinct)) - offsets_of(sizes)[lines[distinct]]
    shown = changes.take(arrow(distinct[ranks < MOST_EXAMPLES]))
    examples = joined(offsets_of(np.minimum(sizes, MOST_EXAMPLES)), shown, ", ")
    more = pc.if_else(truths(sizes > MOST_EXAMPLES), scalar(", …"), scalar(""))
    written = concatenated("\n- ", examples, more, sentences.take(arrow(sentence_ids[first_edits])))

    lines_in_row = np.bincount(edits.rows[first_edits], minlength=len(rows))
    gap = pc.if_else(truths(lines_in_row > 0), scalar("\n"), scalar(""))
    return concatenated(on_one_line(rows["target"]), gap, joined(offsets_of(lines_in_row), written))
