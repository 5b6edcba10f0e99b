"""The Arrow schemas of what the public Beam transforms give."""

import pyarrow as pa

from gecforge.pipelines.languages.protocol import language
from gecforge.schemas import rows


def row_schema(lang: str = "vi") -> pa.Schema:
    """The columns of `InjectErrors`, of `Corruptor` and of a dataset's shards, with the names of the labels."""
    return rows.row_schema(lang, language(lang).TYPES)


def sentence_schema() -> pa.Schema:
    """The columns of `CleanText` and of `Deduplicate`."""
    return pa.schema([(name, pa.string()) for name in ("text", *rows.ORIGIN)])
