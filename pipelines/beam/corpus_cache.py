"""Name a cleaned corpus and a build by all that they depend on, so that neither is ever reused stale."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.files import Input, text_bytes
from gecforge.pipelines.text.compiled import CACHE
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

INDEX = "corpus.json"
_SMALLEST_KEPT = 1 << 20  # Less text is cleaned sooner than it is looked up.
_CORPORA = CACHE / "corpora"
_KEPT, _HOUR = 3, 3600
_SHORTEST_STAY, _LONGEST_STAY = 24 * _HOUR, 30 * 24 * _HOUR


@cache
def _code(lang: str) -> str:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*")):
        if path.suffix in (".py", ".toml"):
            digest.update(path.read_bytes())
    return digest.hexdigest() + repr([version(name) for name in ("pyarrow", *language(lang).LIBRARIES)])


def key_of(lang: str, *causes: object) -> str:
    return hashlib.sha256(repr((lang, _code(lang), causes)).encode(errors="backslashreplace")).hexdigest()[:24]


def _own_cache(key: str) -> Place | None:
    """A corpus's folder in the user's cache, if that can be written. Old corpora go, but none that may be in use."""
    folder = _CORPORA / key
    try:
        _CORPORA.mkdir(0o700, parents=True, exist_ok=True)
        folder.mkdir(exist_ok=True)
        os.utime(folder)
    except OSError:
        return None
    with suppress(OSError):
        ages = sorted((time.time() - path.stat().st_mtime, path) for path in _CORPORA.iterdir())
        for rank, (age, path) in enumerate(ages):
            if age > (_LONGEST_STAY if rank < _KEPT else _SHORTEST_STAY):
                Place(str(path)).delete_folder()
    return Place(str(folder))


def corpus_place(
    key: str, cache: PathLike | bool, files: Sequence[Input], out: PathLike, is_local: bool
) -> Place | None:
    """Where the cleaned corpus is kept for later builds, if it is."""
    if not isinstance(cache, bool):
        return Place.of(cache).resolved() / key
    if not cache or text_bytes(files) < _SMALLEST_KEPT:
        return None
    # A cluster's workers can be relied on to reach only the output's own storage.
    return _own_cache(key) if is_local else Place.of(out).resolved().parent / ".gecforge-corpora" / key
