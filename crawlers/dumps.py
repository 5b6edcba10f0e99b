"""Download the newest whole dump of a Wikipedia, piece by piece, and check it."""

import bz2
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from scrapy.http import Response

from gecforge.crawlers.pages import LARGEST_PAGE, Skip
from gecforge.crawlers.spider import GONE, Spider, Steps
from gecforge.crawlers.store import HELD, KEPT
from gecforge.schemas.exceptions import GecforgeError

HOME = "https://dumps.wikimedia.org"
BYTES = "bytes"
Kind = Literal["xml", "cirrus"]

_PIECE = LARGEST_PAGE  # Scrapy holds a response in memory, so a file comes as a series of ranges.
_DATES_TO_TRY = 4  # The newest dump may still be in the making.
_FILE_NAME = re.compile(r"\w[\w.-]*\.bz2")


def _entries(response: Response) -> Iterator[str]:
    """The names in a folder's index page."""
    for link in re.findall(r'href="([^"]+)"', response.body.decode("utf-8", "replace")):
        yield unquote(link).rstrip("/").rpartition("/")[2]


def _is_sound(path: Path, checksum: str | None) -> bool:
    """CirrusSearch dumps have no list of checksums, but bzip2 has its own in every block."""
    try:
        with path.open("rb") if checksum else bz2.open(path) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, EOFError):
        return False
    return checksum in (None, digest)


class DumpSpider(Spider):
    lang: str
    kind: Kind
    limit: int | None

    def walk(self) -> Steps[None]:
        wiki = f"{self.lang}wiki"
        root = f"/other/mediawiki_content_current/{wiki}/" if self.kind == "xml" else "/other/cirrus_search_index/"
        index = yield from self.require(root)
        dates = sorted({name for name in _entries(index) if re.fullmatch(r"\d{4}-?\d\d-?\d\d", name)}, reverse=True)
        # A download that has begun is finished, even if a newer dump has appeared since.
        begun = self.store.notes.get(f"dump/{self.kind}", {}).get("unfinished")
        for date in [begun] * (begun in dates) + dates[:_DATES_TO_TRY]:
            folder = root + (f"{date}/xml/bzip2/" if self.kind == "xml" else f"{date}/index_name={wiki}_content/")
            if files := (yield from self._files(folder)):
                self.store.note(f"dump/{self.kind}", unfinished=date)
                for name in sorted(files)[: self.limit]:
                    yield from self._download(folder + name, self.store.folder / name, files[name])
                self.store.note(f"dump/{self.kind}", finished=date)
                return
        raise GecforgeError(f"{self.home}{root}: no finished dump of {wiki}; try the other --dump")

    def _files(self, folder: str) -> Steps[dict[str, str | None]]:
        """The files of a finished dump, with their checksums."""
        try:
            response = yield from self.require(folder + "SHA256SUMS" * (self.kind == "xml"), unless=(GONE,))
        except Skip:
            return {}
        files: dict[str, str | None]
        if self.kind == "xml":
            lines = re.findall(r"^([0-9a-f]{64}) [ *](\S+)", response.body.decode("utf-8", "replace"), re.MULTILINE)
            files = {name.removeprefix("./"): checksum for checksum, name in lines}
        else:
            files = dict.fromkeys(_entries(response)) if "_SUCCESS" in _entries(response) else {}
        return {name: checksum for name, checksum in files.items() if _FILE_NAME.fullmatch(name)}

    def _download(self, url: str, path: Path, checksum: str | None) -> Steps[None]:
        if path.exists():
            self.store.count(HELD)
            return
        partial = path.with_name(f".{path.name}.part")
        with partial.open("ab") as file:
            # The last byte is fetched again, so that a file which is whole already still gets an answer.
            done, total = max(file.tell() - 1, 0), None
            while total is None or done < total:
                headers = {"Range": f"bytes={done}-{done + _PIECE - 1}", "Accept-Encoding": "identity"}
                response = yield from self.require(url, headers=headers, meta={"download_timeout": 600})
                span = re.match(rb"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range") or b"")
                start, total = map(int, span.groups()) if span else (0, len(response.body))
                if start > done or start + len(response.body) <= done:
                    raise GecforgeError(f"{self.home}{url}: the server sent another range than was asked for")
                file.truncate(start)
                file.write(response.body)
                file.flush()
                done = start + len(response.body)
                self.store.count(BYTES, len(response.body))
        if not _is_sound(partial, checksum):
            partial.unlink()
            raise GecforgeError(f"{self.home}{url}: the download fails its checksum and was deleted; run this again")
        partial.rename(path)
        self.store.count(KEPT)
