"""Whose text may be published. It needs an open licence, or its owner's explicit word that it goes out without one."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.releases.origins import is_plain_name, public_url
from gecforge.schemas.documents import WIKIPEDIA_LICENSE, WIKIPEDIA_SOURCE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.licenses import open_license
from gecforge.schemas.manifest import Manifest

_SOURCES_SHOWN = 20

SourceAndLicense = tuple[str | None, str | None]


class Rights(NamedTuple):
    """The terms that the user declared, by source. Under None are those of rows which name no source or licence."""

    declared: dict[str | None, str]

    @classmethod
    def of(cls, licenses: Iterable[str], own_terms: Iterable[str], sources: Collection[SourceAndLicense]) -> "Rights":
        """From the values of --license and --own-terms, and the sources and licences that the rows state."""
        declared: dict[str | None, str] = {}
        for option, values in (("--license", licenses), ("--own-terms", own_terms)):
            for value in values:
                source, terms = _source_and_terms(value, sources)
                cause = _fault(source, terms, sources, must_be_open=option == "--license")
                if not cause and declared.setdefault(source, terms) != terms:
                    cause = "those rows were already given another licence"
                if cause:
                    raise GecforgeError(f"{option} {value}: {cause}")
        return cls(declared)

    def license(self, source: str | None, stated: str | None) -> str | None:
        """The terms under which rows of this source and stated licence go out, or None if they may not."""
        if open_license(stated):
            return stated
        if source in self.declared and (source or not stated):
            return self.declared[source]
        return WIKIPEDIA_LICENSE if not stated and (source or "").lower() == WIKIPEDIA_SOURCE else None


def _source_and_terms(value: str, sources: Collection[SourceAndLicense]) -> tuple[str | None, str]:
    """The two sides of SOURCE=TERMS. Either may hold "=", as an address does, so the longest known source is taken."""
    sides = [(value[:at].strip(), value[at + 1 :].strip()) for at, char in enumerate(value) if char == "="]
    names = {name for name, _ in sources}
    known = [(source, terms) for source, terms in sides if source in names]
    source, terms = (known or sides or [("", value.strip())])[-1]
    return source or None, terms


def _fault(source: str | None, terms: str, sources: Collection[SourceAndLicense], *, must_be_open: bool) -> str | None:
    """Why these terms cannot be declared. Terms with no source never cover a source that the user has not named."""
    stated = {license for name, license in sources if name == source and (source or not license)}
    if not terms or not stated:
        names = sorted({name for name, _ in sources if name})
        shown = ", ".join(f"{name:.80}" for name in names[:_SOURCES_SHOWN]) or "none"
        return f"covers no rows; write SOURCE=LICENCE (the sources: {shown})"
    if must_be_open and not open_license(terms):
        return (
            "declared text goes out, and this is not a known open licence, such as CC-BY-4.0. To withhold the text, "
            "leave the option out; to publish your own text under other terms, use --own-terms"
        )
    if not open_license(terms) and not is_plain_name(terms) and public_url(terms) != terms:
        return "give the terms' short name or their web address"
    stated_open = {open_license(license) for license in stated}
    if None not in stated_open and open_license(terms) not in stated_open:
        return f"those rows state an open licence, {min(filter(None, stated))}, and go out under it"
    return None


def credible_licenses(rows: pa.Table, manifest: Manifest) -> pa.ChunkedArray:
    """The rows' licences, less those that gecforge itself gave to a wiki that may not be Wikipedia.

    A dataset of format 1 has Wikipedia's licence, and an address there, for any dump with a name such as "devwiki" or
    with no name. A crawl of that time has the licence for any wiki's saved pages. Either may be a later build's input.
    """
    is_named_as_wiki = pc.match_substring_regex(rows["source"], "^[a-z]{2,3}wiki$")
    is_stamped = pc.and_(is_named_as_wiki, pc.equal(rows["license"], WIKIPEDIA_LICENSE))
    if not pc.any(is_stamped).as_py():
        return rows["license"]
    wiki = f"{manifest.lang}wiki"
    is_our_wiki = pc.equal(rows["source"], wiki)
    is_on_wikipedia = pc.match_substring_regex(rows["url"], r"^https?://[a-z.-]+\.wikipedia\.org/")
    inputs = [PurePosixPath(file.name).name for file in manifest.inputs] if manifest.format_version == 1 else []
    has_unknown_dump = any(".xml" in name and not name.startswith(f"{wiki}-") for name in inputs)
    is_guessed_for_dump = pc.or_(pc.invert(is_our_wiki), has_unknown_dump)
    is_doubtful = pc.if_else(is_on_wikipedia, is_guessed_for_dump, is_our_wiki)
    is_doubtful = is_doubtful.fill_null(f"{wiki}.jsonl" in inputs)  # no address, in the crawler's file
    return pc.if_else(pc.and_(is_stamped, is_doubtful).fill_null(False), None, rows["license"])
