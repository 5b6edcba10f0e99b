"""A crawl's folder. Each page's fate is one appended line, so a crawl can stop anywhere and go on later."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from gecforge.crawlers.outcomes import HELD, KEPT
from gecforge.schemas.documents import Document
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.saved_work import making_folder

# Told the counts of what was kept and skipped, each time that they grow.
OnChange = Callable[[Counter[str]], None]

_RECORD_START = b'{"id":'  # of every line that we write
_DOCUMENT_KEYS = {"id", "source", "title", "text", "url", "date", "license"}


def _records(path: Path, keys: set[str]) -> Iterator[dict[str, Any]]:
    """A file's records, each with these keys. A last line of ours that a kill or a full disk cut short is removed."""
    if not path.exists():
        return
    with path.open("r+b") as file:
        end_of_records = 0
        for number, line in enumerate(file, 1):
            is_ended = line.endswith(b"\n")
            try:
                record = orjson.loads(line) if line.strip() else None
            except orjson.JSONDecodeError:
                if is_ended or not _RECORD_START.startswith(line[: len(_RECORD_START)]):
                    raise GecforgeError(
                        f"{path}: line {number} is broken, or is not a crawl's; mend it, or name another folder"
                    ) from None
                file.truncate(end_of_records)
                return
            if record is not None:
                if not (isinstance(record, dict) and keys <= record.keys() and isinstance(record["id"], str)):
                    raise GecforgeError(f"{path}: line {number} is not a crawled document; name another folder")
                yield record
            if not is_ended:
                file.write(b"\n")
            end_of_records += len(line)


def _append(path: Path, record: object) -> None:
    with path.open("ab") as file:
        file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


class Store:
    """Documents go to SOURCE.jsonl. A hidden journal holds what else is known of each page."""

    def __init__(self, folder: Path, source: str, on_change: OnChange) -> None:
        self.folder = folder
        self._on_change = on_change
        self._documents = folder / f"{source}.jsonl"
        self._journal = folder / f".{source}.journal"
        self._notes = {record["id"]: record for record in _records(self._journal, {"id"})}
        self.dates: dict[str, str | None] = {  # of every document that the folder holds, by its id
            record["id"]: record["date"] for record in _records(self._documents, _DOCUMENT_KEYS)
        }
        self.counts: Counter[str] = Counter()  # of this run, by the names in outcomes.py

    @property
    def articles(self) -> int:
        """How many this run has kept, or found that the folder holds."""
        return self.counts[KEPT] + self.counts[HELD]

    def count(self, outcome: str, amount: int = 1) -> None:
        self.counts[outcome] += amount
        self._on_change(self.counts)

    def keep(self, document: Document) -> None:
        """Add the document, unless the folder holds it, and count it."""
        is_new = document.id not in self.dates
        if is_new:
            _append(self._documents, document)
            self.dates[document.id] = document.date
        self.count(KEPT if is_new else HELD)

    def recall(self, key: str, fact: str) -> Any:
        """What this run or an earlier one noted of a page, or None."""
        return self._notes.get(key, {}).get(fact)

    def note(self, key: str, **facts: object) -> None:
        """Remember these facts of a page, beside those already noted."""
        earlier = self._notes.get(key, {"id": key})
        if earlier | facts != earlier:
            self._notes[key] = earlier | facts
            _append(self._journal, self._notes[key])


@contextmanager
def opened(folder: Path, source: str, on_change: OnChange) -> Iterator[Store]:
    """The folder's store for one source, held for this run alone."""
    lock = folder / f".{source}.lock"
    try:
        with making_folder(folder), FileLock(lock, timeout=0):
            try:
                yield Store(folder, source, on_change)
            finally:
                with suppress(OSError):
                    lock.unlink()
    except Timeout:
        raise GecforgeError(f"{folder}: another crawl of {source} is writing to it") from None
    except OSError as error:
        raise GecforgeError(f"{error.filename or folder}: {error.strerror or error}") from None
