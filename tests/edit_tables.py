"""Tables of Chinese rows with any edits, for testing what networks learn from them."""

import pyarrow as pa
from hypothesis import strategies as st

from gecforge.modeling.networks.characters.vocabulary import Vocabulary
from gecforge.schemas.rows import EDIT

CHARACTERS = "我们去公园了"
VOCABULARY = Vocabulary(CHARACTERS, "zh")
TEXT = st.text(CHARACTERS, max_size=3)
# Each is text that is kept, then a wrong span, its replacement and its type.
PARTS = st.lists(st.tuples(TEXT, TEXT, TEXT, st.sampled_from(["order", "selection"])), max_size=3)


def table_of(sentences):
    texts, targets, edits = [], [], []
    for parts in sentences:
        texts.append("")
        edits.append([])
        for kept, wrong, right, kind in parts:
            start = len(texts[-1] + kept)
            edits[-1].append(
                {"start": start, "end": start + len(wrong), "replacement": right, "type": kind, "rule": ""}
            )
            texts[-1] += kept + wrong
        targets.append("".join(kept + right for kept, _, right, _ in parts))
    return pa.table({"text": texts, "target": targets, "edits": pa.array(edits, pa.list_(EDIT))})
