"""Keep cleaned corpora for later builds. Each is named by all that it depends on, so that none is reused stale."""

import hashlib
import os
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from gecforge.pipelines.beam.runner_kinds import RunnerKind
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.files import Input, text_bytes
from gecforge.pipelines.text.compiled import CACHE
from gecforge.schemas.build_options import ProofreadingModel
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.ownership import work_folder, work_folders_in
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of
from gecforge.storage.saved_work import DAY, DAYS_KEPT, is_refusal, making_folder

CORPUS_INDEX = "corpus.json"  # written last, so it says that the corpus is whole
_CORPORA = CACHE / "corpora"
_SMALLEST_KEPT = 1 << 20  # bytes; less text is cleaned sooner than it is looked up, unless a model reads it
_RECENT_CORPORA = 3  # These stay for DAYS_KEPT, as do those of unfinished builds. The others stay for a day.
_USER = "used-by-"  # starts the name of a file, in a corpus, that holds the path of a build's work folder


def key_of(lang: str, *causes: object) -> str:
    """A hash of the causes' reprs, and of the code that will work on them."""
    return hashlib.sha256(repr((lang, _code(lang), causes)).encode(errors="backslashreplace")).hexdigest()[:24]


def proofreader_key(model: ProofreadingModel | None) -> tuple[str, ...]:
    """What a model's findings depend on: its files wherever they lie, and the code that runs it."""
    return (model.checksum, _source("checking"), _source("modeling")) if model else ()


@cache
def _source(package: str) -> str:
    digest = hashlib.sha256()
    for path in sorted((Path(__file__).parents[2] / package).rglob("*")):
        if path.suffix in (".py", ".toml", ".txt"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def _code(lang: str) -> str:
    return _source("pipelines") + repr([version(name) for name in ("pyarrow", *language(lang).LIBRARIES)])


def corpus_place(
    key: str, cache: PathLike | bool | None, files: Sequence[Input], runner: RunnerKind, is_proofread: bool = False
) -> Place | None:
    """Where the cleaned corpus is kept for later builds, if it is.

    A cluster keeps it only in a folder that the user names. Its workers cannot reach the user's own cache, and a copy
    of private text must not appear unasked in shared storage.
    """
    if cache is not None and not isinstance(cache, bool):
        return work_folder(Place.of(cache).resolved(), key)
    if cache is False or not runner.is_local or (text_bytes(files) < _SMALLEST_KEPT and not is_proofread):
        return None
    nearest = next(path for path in (_CORPORA, *_CORPORA.parents) if os.access(path, os.F_OK))
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    return work_folder(Place.of(_CORPORA), key) if is_writable else None


@contextmanager
def using(corpus: Place, work: Place) -> Iterator[None]:
    """Hold a corpus for the build in `work`. If that is refused, delete a corpus that it began and did not finish."""
    is_named_by_user = corpus.parent != Place.of(_CORPORA)
    with ExitStack() as held:
        try:
            if not corpus.is_remote:
                held.enter_context(making_folder(Path(corpus.parent.path)))
            is_new = not corpus.listing()
            if not is_named_by_user:
                with suppress(OSError):  # It may be another user's.
                    _CORPORA.chmod(0o700)
                held.enter_context(_noted_as_used(corpus, work))
            elif is_new and not corpus.is_remote and not os.access(corpus.parent.path, os.W_OK):
                raise OSError("it is read-only")
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else cause_of(error)
            raise GecforgeError(f"{corpus.parent}: cannot be the cache folder: {cause}") from None
        try:
            yield
        except GecforgeError as error:
            with suppress(OSError):
                if is_refusal(error) and is_new and (corpus / CORPUS_INDEX).size() is None:
                    corpus.delete_folder()
            raise
    if not is_named_by_user:
        with suppress(OSError):
            _drop_old_corpora()


@contextmanager
def _noted_as_used(corpus: Place, work: Place) -> Iterator[None]:
    """The note stays if the build is stopped. Writing it also makes this the latest corpus."""
    note = corpus / f"{_USER}{zlib.crc32(os.fsencode(work.path)):08x}"
    was_there = note.size() is not None
    note.write(os.fsencode(work.path))
    try:
        yield
    except GecforgeError as error:
        if is_refusal(error) and not was_there:
            note.delete()
        raise
    note.delete()


def _is_in_use(corpus: Place) -> bool:
    """Whether a build that reads it is running, or has been stopped and can go on."""
    work_folders = (Place(os.fsdecode(note.read_bytes())) for note in Path(corpus.path).glob(f"{_USER}*"))
    return any(work.is_remote or Path(work.path).exists() for work in work_folders)


def _drop_old_corpora() -> None:
    ages = {folder: time.time() - Path(folder.path).stat().st_mtime for folder in work_folders_in(Place.of(_CORPORA))}
    for rank, folder in enumerate(sorted(ages, key=ages.__getitem__)):
        days = DAYS_KEPT if rank < _RECENT_CORPORA or _is_in_use(folder) else 1
        if ages[folder] > days * DAY:
            folder.delete_folder()
