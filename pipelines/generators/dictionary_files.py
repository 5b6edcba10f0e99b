"""Store and load a dataset's confusion dictionary and counts."""

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from gecforge.pipelines.generators.injector import Injector, word_list_dictionary
from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.recipe import Recipe
from gecforge.storage.dataset import read_manifest
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

FILES = CONFUSIONS, SYLLABLES, NEIGHBOURS = tuple(
    f"dictionary/{name}" for name in ("confusions.tsv", "syllables.tsv", "neighbours.parquet")
)
_CONFUSION_COLUMNS = dict.fromkeys(("syllable", "confusion", "rule"), pa.string())
_CONFUSION_COLUMNS |= {"count": pa.int64(), "weight": pa.float64()}
_SYLLABLE_COLUMNS = {"syllable": pa.string(), "count": pa.int64()}
_NEIGHBOUR_COLUMNS = {"left": pa.string(), "right": pa.string(), "count": pa.int64()}


def _stored(table: pa.Table, name: str) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    if name == NEIGHBOURS:
        pq.write_table(table, sink, compression="zstd")
    else:
        pa.csv.write_csv(table, sink, pa.csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none"))
    return sink.getvalue()


def save_dictionary(dictionary: Dictionary, folder: Place) -> None:
    for name, table in zip(FILES, dictionary, strict=True):
        (folder / name).write(_stored(table, name))


def _read(path: Place, columns: dict[str, pa.DataType]) -> pa.Table:
    is_parquet = path.name.endswith(".parquet")
    try:
        stored = pa.BufferReader(path.read())
        if is_parquet:
            table = pq.ParquetFile(stored).read(list(columns)).cast(pa.schema(columns))
        else:
            table = pa.csv.read_csv(
                stored,
                parse_options=pa.csv.ParseOptions(delimiter="\t"),
                convert_options=pa.csv.ConvertOptions(column_types=columns, include_columns=list(columns)),
            )
    except (OSError, ValueError, pa.ArrowException) as error:
        expected = f"expected {'Parquet' if is_parquet else 'UTF-8 with tabs'}, with the columns"
        raise GecforgeError(f"{path}: {error} ({expected} {', '.join(columns)})") from None
    if empty := [name for name in columns if table[name].null_count]:
        raise GecforgeError(f"{path}: the column {empty[0]} has an empty cell")
    return table


def load_confusions(path: Place) -> pa.Table:
    return _read(path, _CONFUSION_COLUMNS)


def load_dictionary(folder: Place) -> Dictionary:
    return Dictionary(
        load_confusions(folder / CONFUSIONS),
        _read(folder / SYLLABLES, _SYLLABLE_COLUMNS),
        _read(folder / NEIGHBOURS, _NEIGHBOUR_COLUMNS),
    )


def given_dictionary(path: Place, recipe: Recipe) -> dict[str, bytes]:
    """The files of an earlier build's folder or of a table of confusions, if a build can use them."""
    is_whole = path.size() is None
    if is_whole:
        dictionary = reuse_dictionary(path, recipe.lang)[0]
    else:
        dictionary = word_list_dictionary(recipe)._replace(confusions=load_confusions(path))
    try:
        Injector(recipe, 0, dictionary)
    except GecforgeError as error:
        raise GecforgeError(f"{path}: {error}") from None
    return {
        name: bytes(_stored(table, name))
        for name, table in zip(FILES if is_whole else FILES[:1], dictionary, strict=False)
    }


def reuse_dictionary(folder: PathLike | Place, lang: str | None) -> tuple[Dictionary, Manifest]:
    """The dictionary of an earlier build, and that build's manifest."""
    manifest = read_manifest(folder)
    if manifest.recipe is None:
        raise GecforgeError(f"{folder}: an imported dataset has no dictionary")
    if lang not in (None, manifest.lang):
        raise GecforgeError(f"{folder}: the dictionary is for {manifest.lang}, not for {lang}")
    return load_dictionary(Place.of(folder)), manifest
