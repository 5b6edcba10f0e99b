"""Download the newest whole dump of a Wikipedia, piece by piece, and check it."""

import bz2
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from scrapy.http import Response

from gecforge.crawlers.outcomes import BYTES, HELD, KEPT, NOT_FOUND, Skip
from gecforge.crawlers.pages import LARGEST_PAGE
from gecforge.crawlers.skips import AGAIN
from gecforge.crawlers.spider import Spider, Steps
from gecforge.schemas.exceptions import GecforgeError

HOME = "https://dumps.wikimedia.org"

_PIECE_BYTES = LARGEST_PAGE  # Scrapy holds a response in memory, so a file comes as a series of ranges.
_NEWEST_TO_TRY = 4  # The newest dump may still be in the making.
_PIECE_SECONDS = 600  # A piece still arrives at 30 kB/s.
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_CHECKSUM_LINE = re.compile(r"^([0-9a-f]{64}) [ *](\S+)", re.MULTILINE)
_CONTENT_RANGE = re.compile(rb"bytes (\d+)-\d+/(\d+)")
_FILE_NAME = re.compile(r"\w[\w.-]*\.bz2")  # never a path


class _Piece(NamedTuple):
    data: bytes
    start: int
    file_size: int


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
    """Downloads the first `limit` files of a language's newest finished dump."""

    lang: str
    kind: Literal["xml", "cirrus"]
    limit: int | None

    def walk(self) -> Steps[None]:
        wiki = f"{self.lang}wiki"
        is_xml = self.kind == "xml"
        root = f"/other/mediawiki_content_current/{wiki}/" if is_xml else "/other/cirrus_search_index/"
        index = yield from self.require(root)
        for date in self._dates_to_try(index):
            folder = root + (f"{date}/xml/bzip2/" if is_xml else f"{date}/index_name={wiki}_content/")
            try:
                checksums = yield from (self._xml_files if is_xml else self._cirrus_files)(folder)
            except Skip:
                continue
            if names := sorted(filter(_FILE_NAME.fullmatch, checksums)):
                self.store.note(self._journal_key, unfinished=date)
                for name in names[: self.limit]:
                    yield from self._download(folder + name, self.store.folder / name, checksums[name])
                self.store.note(self._journal_key, unfinished=None)
                return
        raise GecforgeError(f"{self.home}{root}: no finished dump of {wiki}; try the other --dump")

    @property
    def _journal_key(self) -> str:
        return f"dump/{self.kind}"

    def _dates_to_try(self, index: Response) -> list[str]:
        """A download that has begun is finished, even if a newer dump has appeared since."""
        dates = sorted(set(filter(_DATE.fullmatch, _entries(index))), reverse=True)
        begun = self.store.recall(self._journal_key, "unfinished")
        return ([begun] if begun in dates else []) + dates[:_NEWEST_TO_TRY]

    def _xml_files(self, folder: str) -> Steps[dict[str, str | None]]:
        """Each file's checksum. Their list is written last, so this raises Skip for an unfinished dump."""
        response = yield from self.require(folder + "SHA256SUMS", unless=(NOT_FOUND,))
        lines = _CHECKSUM_LINE.findall(response.body.decode("utf-8", "replace"))
        return {name.removeprefix("./"): checksum for checksum, name in lines}

    def _cirrus_files(self, folder: str) -> Steps[dict[str, str | None]]:
        """The files, without checksums. There are none until the dump is finished."""
        response = yield from self.require(folder, unless=(NOT_FOUND,))
        names = list(_entries(response))
        return dict.fromkeys(names) if "_SUCCESS" in names else {}

    def _download(self, url: str, path: Path, checksum: str | None) -> Steps[None]:
        if os.path.lexists(path):
            self.store.count(HELD)
            return
        partial = path.with_name(f".{path.name}.part")
        with partial.open("ab") as file:
            # The last byte is fetched again, so that a file which is whole already still gets an answer.
            done = max(file.tell() - 1, 0)
            while True:
                piece = yield from self._piece(url, done)
                file.truncate(piece.start)
                file.write(piece.data)
                file.flush()
                done = piece.start + len(piece.data)
                self.store.count(BYTES, len(piece.data))
                if done >= piece.file_size:
                    break
        if not _is_sound(partial, checksum):
            partial.unlink()
            raise GecforgeError(f"{self.home}{url}: the download fails its checksum and was deleted; run this again")
        partial.rename(path)
        self.store.count(KEPT)

    def _piece(self, url: str, wanted: int) -> Steps[_Piece]:
        """A piece that holds the byte `wanted`. A server that knows no ranges sends the whole file."""
        headers = {"Range": f"bytes={wanted}-{wanted + _PIECE_BYTES - 1}", "Accept-Encoding": "identity"}
        response = yield from self.require(url, headers=headers, meta={"download_timeout": _PIECE_SECONDS})
        if span := _CONTENT_RANGE.match(response.headers.get("Content-Range") or b""):
            piece = _Piece(response.body, start=int(span[1]), file_size=int(span[2]))
        else:
            piece = _Piece(response.body, start=0, file_size=len(response.body))
        if not piece.start <= wanted < piece.start + len(piece.data):
            raise GecforgeError(f"{self.home}{url}: the server sent another range than was asked for. {AGAIN}")
        return piece
