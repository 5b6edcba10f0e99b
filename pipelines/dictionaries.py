"""Store and load a dataset's confusion dictionary and counts."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from gecforge.pipelines.inject import Injector, word_list_dictionary
from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.recipe import Recipe

CONFUSIONS, SYLLABLES, NEIGHBOURS = (
    f"dictionary/{name}" for name in ("confusions.tsv", "syllables.tsv", "neighbours.parquet")
)
_CONFUSION_COLUMNS = dict.fromkeys(("syllable", "confusion", "rule"), pa.string())
_CONFUSION_COLUMNS |= {"count": pa.int64(), "weight": pa.float64()}
_SYLLABLE_COLUMNS = {"syllable": pa.string(), "count": pa.int64()}
_NEIGHBOUR_COLUMNS = {"left": pa.string(), "right": pa.string(), "count": pa.int64()}


def save_dictionary(dictionary: Dictionary, folder: Path) -> None:
    (folder / CONFUSIONS).parent.mkdir(exist_ok=True)
    options = pa.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
    pa.csv.write_csv(dictionary.confusions, folder / CONFUSIONS, options)
    pa.csv.write_csv(dictionary.syllables, folder / SYLLABLES, options)
    pq.write_table(dictionary.neighbours, folder / NEIGHBOURS, compression="zstd")


def _read(path: Path, columns: dict[str, pa.DataType]) -> pa.Table:
    try:
        if path.suffix == ".parquet":
            table = pq.ParquetFile(path).read(list(columns)).cast(pa.schema(columns))
        else:
            table = pa.csv.read_csv(
                path,
                parse_options=pa.csv.ParseOptions(delimiter="\t"),
                convert_options=pa.csv.ConvertOptions(column_types=columns, include_columns=list(columns)),
            )
    except (OSError, ValueError, pa.ArrowException) as error:
        expected = f"expected {'Parquet' if path.suffix == '.parquet' else 'UTF-8 with tabs'}, with the columns"
        raise GecforgeError(f"{path}: {error} ({expected} {', '.join(columns)})") from None
    if empty := [name for name in columns if table[name].null_count]:
        raise GecforgeError(f"{path}: the column {empty[0]} has an empty cell")
    return table


def load_confusions(path: Path) -> pa.Table:
    return _read(path, _CONFUSION_COLUMNS)


def load_dictionary(folder: str | os.PathLike[str]) -> Dictionary:
    return Dictionary(
        load_confusions(Path(folder, CONFUSIONS)),
        _read(Path(folder, SYLLABLES), _SYLLABLE_COLUMNS),
        _read(Path(folder, NEIGHBOURS), _NEIGHBOUR_COLUMNS),
    )


def check_dictionary(path: Path, recipe: Recipe) -> None:
    """Refuse a folder or a table of confusions that a build could not use, before the build starts."""
    if path.is_dir():
        dictionary = reuse_dictionary(path, recipe.lang)[0]
    else:
        dictionary = word_list_dictionary(recipe)._replace(confusions=load_confusions(path))
    try:
        Injector(recipe, 0, dictionary)
    except GecforgeError as error:
        raise GecforgeError(f"{path}: {error}") from None


def reuse_dictionary(folder: str | os.PathLike[str], lang: str | None) -> tuple[Dictionary, Manifest]:
    """The dictionary of an earlier build, and that build's manifest."""
    manifest = Manifest.of(Path(folder))
    if manifest.recipe is None:
        raise GecforgeError(f"{folder}: an imported dataset has no dictionary")
    if lang not in (None, manifest.lang):
        raise GecforgeError(f"{folder}: the dictionary is for {manifest.lang}, not for {lang}")
    return load_dictionary(folder), manifest
