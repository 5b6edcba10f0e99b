"""Read pages that a user has saved, with no network."""

import hashlib
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from w3lib.encoding import html_to_unicode

from gecforge.crawlers.outcomes import BAD_PAGE, NO_TEXT, TOO_LARGE, UNRECOGNISED, Skip
from gecforge.crawlers.pages import LARGEST_PAGE, Layout, extract
from gecforge.crawlers.store import Store
from gecforge.schemas.documents import Document
from gecforge.schemas.exceptions import GecforgeError


def read_saved(paths: Sequence[Path], layout: Layout, store: Store) -> None:
    """Keep each article among these files, and the .html files in these folders. The other pages are counted."""
    for path in list(_pages(paths)):  # A mistyped path is refused before any page is kept.
        try:
            store.keep(_document(path, layout))
        except Skip as skip:
            store.count(skip.reason)
    if store.articles:
        return
    if store.counts[TOO_LARGE]:
        raise GecforgeError(f"{paths[0]}: over the limit of {LARGEST_PAGE >> 20} MB for a page; `build` reads dumps")
    if store.counts[NO_TEXT] or store.counts[UNRECOGNISED] or store.counts[BAD_PAGE]:
        raise GecforgeError(
            f"{paths[0]}: the selector {layout.body!r} finds no text. Are these saved articles of {layout.source}?"
        )


def _pages(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not stat.S_ISDIR(path.stat().st_mode):
            yield path
            continue
        pages = sorted(page for page in path.rglob("*") if page.suffix.lower() in (".htm", ".html") and page.is_file())
        if not pages:
            raise GecforgeError(f"{path}: holds no .html file")
        yield from pages


def _document(path: Path, layout: Layout) -> Document:
    if path.stat().st_size > LARGEST_PAGE:
        raise Skip(TOO_LARGE)
    content = path.read_bytes()
    _, html = html_to_unicode(None, content)
    document, _ = extract(layout, html, fallback_id=hashlib.sha256(content).hexdigest()[:16])
    return document
