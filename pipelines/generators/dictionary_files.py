"""Store and load a dataset's confusion dictionary and counts."""

import pyarrow as pa
import pyarrow.parquet as pq

from gecforge.pipelines.generators.edited_tables import edited_table, written_table
from gecforge.pipelines.generators.injector import Injector, word_list_dictionary
from gecforge.pipelines.languages.dictionaries import CONFUSION_COLUMNS, NEIGHBOUR_COLUMNS, SYLLABLE_COLUMNS
from gecforge.pipelines.languages.protocol import Dictionary, scripts_of
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.recipe import Recipe
from gecforge.storage.dataset import DICTIONARY_FILES, read_manifest
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

CONFUSIONS, SYLLABLES, NEIGHBOURS = DICTIONARY_FILES


def _stored(table: pa.Table, name: str) -> pa.Buffer:
    if name != NEIGHBOURS:
        return written_table(table)
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return sink.getvalue()


def save_dictionary(dictionary: Dictionary, folder: Place) -> None:
    """Write DICTIONARY_FILES into a dataset's folder."""
    for name, table in zip(DICTIONARY_FILES, dictionary, strict=True):
        (folder / name).write(_stored(table, name))


def _read(path: Place, columns: dict[str, pa.DataType]) -> pa.Table:
    try:
        content = path.read()
    except OSError as error:
        raise GecforgeError(f"{path}: {error.strerror or error}") from None
    if not path.name.endswith(".parquet"):
        return edited_table(bytes(content), str(path), columns)
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read(list(columns)).cast(pa.schema(columns))
    except (OSError, ValueError, pa.ArrowException) as error:
        raise GecforgeError(f"{path}: {error} (expected Parquet, with the columns {', '.join(columns)})") from None
    if empty := [name for name in columns if table[name].null_count]:
        raise GecforgeError(f"{path}: the column {empty[0]} has an empty cell")
    return table


def load_confusions(path: Place) -> pa.Table:
    """A table of confusions, as a build wrote it or a user edited it."""
    return _read(path, CONFUSION_COLUMNS)


def load_dictionary(folder: Place) -> Dictionary:
    """Read the dictionary in a dataset's folder."""
    return Dictionary(
        load_confusions(folder / CONFUSIONS),
        _read(folder / SYLLABLES, SYLLABLE_COLUMNS),
        _read(folder / NEIGHBOURS, NEIGHBOUR_COLUMNS),
    )


def _readable(dictionary: Dictionary, lang: str) -> Dictionary:
    """Return the dictionary in the script that the rules read."""
    scripts = scripts_of(lang)
    return dictionary._replace(confusions=scripts.readable_confusions(dictionary.confusions)) if scripts else dictionary


def given_dictionary(path: Place, recipe: Recipe) -> dict[str, bytes]:
    """The files of an earlier build's folder or of a table of confusions, if a build can use them."""
    is_whole = path.size() is None
    if is_whole:
        dictionary = reuse_dictionary(path, recipe.lang)[0]
    else:
        dictionary = _readable(word_list_dictionary(recipe)._replace(confusions=load_confusions(path)), recipe.lang)
    try:
        Injector(recipe, 0, dictionary)
    except GecforgeError as error:
        raise GecforgeError(f"{path}: {error}") from None
    return {
        name: bytes(_stored(table, name))
        for name, table in zip(DICTIONARY_FILES if is_whole else DICTIONARY_FILES[:1], dictionary, strict=False)
    }


def reuse_dictionary(folder: PathLike | Place, lang: str | None) -> tuple[Dictionary, Manifest]:
    """The dictionary of an earlier build, and that build's manifest."""
    manifest = read_manifest(folder)
    if manifest.recipe is None:
        raise GecforgeError(f"{folder}: an imported dataset has no dictionary")
    if lang not in (None, manifest.lang):
        raise GecforgeError(f"{folder}: the dictionary is for {manifest.lang}, not for {lang}")
    return _readable(load_dictionary(Place.of(folder)), manifest.lang), manifest
