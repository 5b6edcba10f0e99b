"""The Arrow schemas of what the public Beam transforms give."""

import pyarrow as pa

from gecforge.pipelines.generators.catalogue import types_of
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.schemas import rows


def row_schema(lang: str | None = None, recipe: RecipeLike = "default") -> pa.Schema:
    """The columns of `InjectErrors`, of `Corruptor` and of a dataset's shards, with the names of the labels.

    A recipe that names types of its own has more labels. The language is the recipe's, or else Vietnamese.
    """
    loaded = load_recipe(recipe, lang)
    return rows.row_schema(loaded.lang, types_of(loaded))


def sentence_schema() -> pa.Schema:
    """The columns of `CleanText` and of `Deduplicate`."""
    return pa.schema([("text", pa.string()), *rows.CONTEXT])
