"""Name a cleaned corpus and a build by all that they depend on, so that neither is ever reused stale."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from gecforge.pipelines.beam.runner_kinds import RunnerKind
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.files import Input, text_bytes
from gecforge.pipelines.text.compiled import CACHE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.ownership import work_folder, work_folders_in
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of

_CORPORA = CACHE / "corpora"
_SMALLEST_KEPT = 1 << 20  # bytes; less text is cleaned sooner than it is looked up
_DAY = 24 * 3600
_RECENT_CORPORA = 3  # These stay for the longest time, and the others for the shortest.
_LONGEST_STAY = 30 * _DAY
_SHORTEST_STAY = _DAY  # No build that may still be using a corpus is older.


def key_of(lang: str, *causes: object) -> str:
    """A hash of the causes' reprs, and of the code that will work on them."""
    return hashlib.sha256(repr((lang, _code(lang), causes)).encode(errors="backslashreplace")).hexdigest()[:24]


@cache
def _code(lang: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".toml", ".txt"):
            digest.update(path.read_bytes())
    return digest.hexdigest() + repr([version(name) for name in ("pyarrow", *language(lang).LIBRARIES)])


def corpus_place(key: str, cache: PathLike | bool | None, files: Sequence[Input], runner: RunnerKind) -> Place | None:
    """Where the cleaned corpus is kept for later builds, if it is.

    A cluster keeps it only in a folder that the user names. Its workers cannot reach the user's own cache, and a copy
    of private text must not appear unasked in shared storage.
    """
    if cache is not None and not isinstance(cache, bool):
        return work_folder(Place.of(cache).resolved(), key)
    if cache is False or not runner.is_local or text_bytes(files) < _SMALLEST_KEPT:
        return None
    folder = work_folder(Place.of(_CORPORA), key)
    try:
        _CORPORA.mkdir(0o700, parents=True, exist_ok=True)
        Path(folder.path).mkdir(exist_ok=True)
        os.utime(folder.path)
    except OSError:
        return None  # The cache folder is read-only.
    with suppress(OSError):
        _drop_old_corpora()
    return folder


def make_cache_folder(corpus: Place) -> None:
    """Make the local folder that is to hold a corpus, so that a fault there is not blamed on the output's."""
    folder = Path(corpus.parent.path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if folder.is_file() else cause_of(error)
        raise GecforgeError(f"{folder}: cannot be the cache folder: {cause}") from None
    if not Path(corpus.path).exists() and not os.access(folder, os.W_OK):
        raise GecforgeError(f"{folder}: cannot be the cache folder: it is read-only")


def _drop_old_corpora() -> None:
    ages = {folder: time.time() - Path(folder.path).stat().st_mtime for folder in work_folders_in(Place.of(_CORPORA))}
    for rank, folder in enumerate(sorted(ages, key=ages.__getitem__)):
        if ages[folder] > (_LONGEST_STAY if rank < _RECENT_CORPORA else _SHORTEST_STAY):
            folder.delete_folder()
