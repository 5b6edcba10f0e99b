"""Whose text may be published. It needs an open licence, or its owner's explicit word that it goes out without one."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.shards import with_column
from gecforge.pipelines.releases.origins import is_plain_name, public_url
from gecforge.schemas.documents import WIKIPEDIA_LICENSE, WIKIPEDIA_SOURCE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.licenses import OTHER_TERMS, open_license
from gecforge.schemas.manifest import Manifest

_SOURCES_SHOWN = 20
_ON_WIKIPEDIA = r"^https?://[a-z.-]+\.wikipedia\.org/"
_WIKIPEDIAS_FAMILIES = ("CC-BY-SA", "GFDL")

SourceAndLicense = tuple[str | None, str | None]


class Rights(NamedTuple):
    """The terms that the user declared, by the source and the stated licence of the rows that they cover."""

    declared: dict[SourceAndLicense, str]

    @classmethod
    def of(cls, licenses: Iterable[str], own_terms: Iterable[str], sources: Collection[SourceAndLicense]) -> "Rights":
        """Read the values of --license and --own-terms, and the sources and licences that the rows state."""
        declared: dict[SourceAndLicense, str] = {}
        for option, values in (("--license", licenses), ("--own-terms", own_terms)):
            for value in values:
                source, terms = _source_and_terms(value, sources)
                try:
                    covered = source, _covered_license(source, terms, sources)
                    _check_terms(source, terms, must_be_open=option == "--license")
                    if declared.setdefault(covered, terms) != terms:
                        raise GecforgeError("those rows were already given another licence")
                except GecforgeError as error:
                    raise GecforgeError(f"{option} {value}: {error}") from None
        return cls(declared)

    def license(self, source: str | None, stated: str | None) -> str | None:
        """The terms under which rows of this source and stated licence go out, or None if they may not."""
        if open_license(stated):
            return stated
        is_wikipedias = not stated and (source or "").lower() == WIKIPEDIA_SOURCE
        return self.declared.get((source, stated), WIKIPEDIA_LICENSE if is_wikipedias else None)


def _source_and_terms(value: str, sources: Collection[SourceAndLicense]) -> tuple[str | None, str]:
    """The two sides of SOURCE=TERMS. Either may hold "=", as an address does, so the longest known source is taken."""
    sides = [(value[:at].strip(), value[at + 1 :].strip()) for at, char in enumerate(value) if char == "="]
    names = {name for name, _ in sources}
    known = [(source, terms) for source, terms in sides if source in names]
    source, terms = (known or sides or [("", value.strip())])[-1]
    return source or None, terms


def _covered_license(source: str | None, terms: str, sources: Collection[SourceAndLicense]) -> str | None:
    """What the rows that a declaration covers state as their licence.

    They are the source's rows that state none. Rows that do may be someone else's, so they are covered only if all
    state the same. Terms with no source cover no source that the user has not named.
    """
    stated = {license for name, license in sources if name == source and (source or not license)}
    if not terms or not stated:
        names = sorted({name for name, _ in sources if name})
        shown = ", ".join(f"{name:.80}" for name in names[:_SOURCES_SHOWN]) or "none"
        raise GecforgeError(f"covers no rows; write SOURCE=LICENCE (the sources: {shown})")
    if None in stated:
        return None
    closed = sorted(license for license in stated if license and not open_license(license))
    if len(closed) > 1:
        raise GecforgeError(
            f"those rows state different terms ({closed[0]:.60}; {closed[1]:.60}), so some may not be yours; "
            "give yours a source of their own, and build again"
        )
    if not closed and open_license(terms) not in map(open_license, stated):
        raise GecforgeError(f"those rows state an open licence, {min(filter(None, stated))}, and go out under it")
    return closed[0] if closed else None


def _check_terms(source: str | None, terms: str, *, must_be_open: bool) -> None:
    license = open_license(terms)
    if must_be_open and not license:
        raise GecforgeError(
            "declared text goes out, and this is not a known open licence, such as CC-BY-4.0. To withhold the text, "
            "leave the option out; to publish your own text under other terms, use --own-terms"
        )
    if not license and not is_plain_name(terms) and public_url(terms) != terms:
        raise GecforgeError("give the terms' short name or their web address")
    if (source or "").lower() == WIKIPEDIA_SOURCE and not (license and license.name.startswith(_WIKIPEDIAS_FAMILIES)):
        raise GecforgeError("Wikipedia's text is under CC BY-SA or GFDL, and cannot be given other terms")


def with_credible_licenses(rows: pa.Table, manifest: Manifest) -> pa.Table:
    """Leave the rows only licences that can be believed. One called Wikipedia's, from another site, is not open."""
    licenses = _without_guessed_licenses(rows, manifest)
    is_called_wikipedia = pc.and_(pc.equal(pc.utf8_lower(rows["source"]), WIKIPEDIA_SOURCE), pc.is_null(licenses))
    if pc.any(is_called_wikipedia).as_py():
        is_on_the_web = pc.match_substring_regex(rows["url"], "^https?://")
        is_elsewhere = pc.and_not(is_on_the_web, pc.match_substring_regex(rows["url"], _ON_WIKIPEDIA))
        licenses = pc.if_else(pc.and_(is_called_wikipedia, is_elsewhere).fill_null(False), OTHER_TERMS, licenses)
    return with_column(rows, "license", licenses)


def _without_guessed_licenses(rows: pa.Table, manifest: Manifest) -> pa.ChunkedArray:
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
    is_on_wikipedia = pc.match_substring_regex(rows["url"], _ON_WIKIPEDIA)
    inputs = [PurePosixPath(file.name).name for file in manifest.inputs] if manifest.format_version == 1 else []
    has_unknown_dump = any(".xml" in name and not name.startswith(f"{wiki}-") for name in inputs)
    is_guessed_for_dump = pc.or_(pc.invert(is_our_wiki), has_unknown_dump)
    is_doubtful = pc.if_else(is_on_wikipedia, is_guessed_for_dump, is_our_wiki)
    is_doubtful = is_doubtful.fill_null(f"{wiki}.jsonl" in inputs)  # no address, in the crawler's file
    return pc.if_else(pc.and_(is_stamped, is_doubtful).fill_null(False), None, rows["license"])
