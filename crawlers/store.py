"""A crawl's folder. Each page's fate is one appended line, so a crawl can stop anywhere and go on later."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from gecforge.schemas.documents import Document
from gecforge.schemas.exceptions import GecforgeError

KEPT, HELD = "kept", "already-held"


def _lines(path: Path) -> Iterator[dict[str, Any]]:
    """A file's records. A last line that a kill or a full disk cut short is removed."""
    if not path.exists():
        return
    with path.open("r+b") as file:
        whole = 0
        for number, line in enumerate(file, 1):
            try:
                record = orjson.loads(line) if line.strip() else None
            except orjson.JSONDecodeError:
                if line.endswith(b"\n"):
                    raise GecforgeError(f"{path}: line {number} is broken; mend or delete it") from None
                file.truncate(whole)
                return
            if not line.endswith(b"\n"):
                file.write(b"\n")
            if record is not None and not (isinstance(record, dict) and "id" in record):
                raise GecforgeError(f"{path}: line {number} is not a crawled document; name another folder")
            if record:
                yield record
            whole += len(line)


def _append(path: Path, record: object) -> None:
    with path.open("ab") as file:
        file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


class Store:
    """Documents go to SOURCE.jsonl. A hidden journal holds what else need not be fetched again."""

    def __init__(self, folder: Path, source: str, on_change: Callable[[Counter[str]], None]) -> None:
        self.folder, self._on_change = folder, on_change
        self._documents, self._journal = folder / f"{source}.jsonl", folder / f".{source}.journal"
        self.dates: dict[str, str | None] = {record["id"]: record.get("date") for record in _lines(self._documents)}
        self.notes = {record["id"]: record for record in _lines(self._journal)}
        self.counts: Counter[str] = Counter()

    def count(self, outcome: str, amount: int = 1) -> None:
        self.counts[outcome] += amount
        self._on_change(self.counts)

    def keep(self, document: Document) -> None:
        is_new = document.id not in self.dates
        if is_new:
            _append(self._documents, document)
            self.dates[document.id] = document.date
        self.count(KEPT if is_new else HELD)

    def note(self, id: str, **facts: object) -> None:
        self.notes[id] = {"id": id, **facts}
        _append(self._journal, self.notes[id])


@contextmanager
def opened(folder: Path, source: str, on_change: Callable[[Counter[str]], None]) -> Iterator[Store]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f".{source}.lock", timeout=0):
            yield Store(folder, source, on_change)
    except Timeout:
        raise GecforgeError(f"{folder}: another crawl of {source} is writing to it") from None
    except OSError as error:
        raise GecforgeError(f"{error.filename or folder}: {error.strerror or error}") from None
