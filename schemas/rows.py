"""The columns of a dataset."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

DATASET_FORMAT = 3  # of the rows; the manifest has its own. Format 2 has no PLACE, and format 1 also no `title`
SPLITS = ("train", "validation", "test")
ORIGIN = ("source", "document", "url", "license", "title")  # where a sentence came from
PLACE = ("position", "paragraph")  # where it stands in its document. Both count from 0, and count what was dropped
# The columns that a row takes over from its sentence. They are null where unknown.
CONTEXT = pa.schema([*((name, pa.string()) for name in ORIGIN), *((name, pa.int32()) for name in PLACE)])

EDIT = pa.struct(
    [
        ("start", pa.int32()),
        ("end", pa.int32()),
        ("replacement", pa.string()),
        ("type", pa.string()),
        ("rule", pa.string()),
    ]
)


class Edit(NamedTuple):
    """Putting `replacement` in place of `text[start:end]` mends one error."""

    start: int
    end: int
    replacement: str
    type: str
    rule: str


def label_names(types: Sequence[str]) -> list[str]:
    """Type `t` has the labels 1 + 2t and 2 + 2t."""
    return ["O"] + [f"{position}-{name}" for name in types for position in "BI"]


def row_schema(lang: str, types: Sequence[str]) -> pa.Schema:
    """Its metadata names the labels, for gecforge and for Hugging Face's `datasets`."""
    labels = label_names(types)
    features = {"labels": [{"names": labels, "_type": "ClassLabel"}]}
    return pa.schema(
        [
            ("id", pa.string()),
            ("text", pa.string()),
            ("target", pa.string()),
            ("edits", pa.list_(EDIT)),
            ("tokens", pa.list_(pa.string())),
            ("labels", pa.list_(pa.int64())),
            *CONTEXT,
        ],
        metadata={
            "gecforge": json.dumps({"format_version": DATASET_FORMAT, "lang": lang, "labels": labels}),
            "huggingface": json.dumps({"info": {"features": features}}),
        },
    )
