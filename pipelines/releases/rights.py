"""Whose text may be published. A licence needs exact evidence: the row's own, or the user's word."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.licenses import WIKIPEDIA_SOURCE, identifier
from gecforge.pipelines.releases.origins import is_plain_name, public_url
from gecforge.schemas.documents import WIKIPEDIA_LICENSE
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Manifest

# Licences that let anyone share a changed copy. One with ND does not, and corrupted text is a changed copy.
_OPEN = re.compile(
    r"cc-by(-nc)?(-sa)?(-\d\.\d)?|cc0(-1\.0)?|public-domain|mit|apache-2\.0|gfdl(-1\.\d)?|odc-by|odbl|pddl"
)
# What people write to say that there is no licence. Declared as one, it would send the text out.
_NO_LICENSE = re.compile(
    r".*all-rights-reserved.*|no(ne|-licen[cs]e)?|null|unknown|unlicen[cs]ed|private|confidential|closed|withh[eo]ld"
)
_SOURCES_SHOWN = 20

SourceAndLicense = tuple[str | None, str | None]


class Rights(NamedTuple):
    """The licences that the user declared, by source. Under None is that of rows which name no source or licence."""

    declared: dict[str | None, str]

    @classmethod
    def of(cls, declarations: Iterable[str], sources: Iterable[SourceAndLicense]) -> "Rights":
        """From `SOURCE=LICENCE` and `LICENCE`. The second never covers a source that the user has not named."""
        present = set(sources)
        names = sorted({name for name, _ in present if name})
        declared: dict[str | None, str] = {}
        for declaration in declarations:
            source, _, license = (part.strip() for part in declaration.rpartition("="))
            covers_rows = source in names if source else (None, None) in present
            if not license or not covers_rows:
                shown = ", ".join(f"{name:.80}" for name in names[:_SOURCES_SHOWN]) or "none"
                raise GecforgeError(
                    f"--license {declaration}: covers no rows; write SOURCE=LICENCE (the sources: {shown})"
                )
            if _NO_LICENSE.fullmatch(identifier(license)):
                raise GecforgeError(
                    f"--license {declaration}: declared text goes out, and this grants no right to it; "
                    "name the licence that you give, or leave the option out"
                )
            if not is_plain_name(license) and public_url(license) != license:
                raise GecforgeError(f"--license {declaration}: give the licence's short name or its web address")
            if declared.setdefault(source or None, license) != license:
                raise GecforgeError(f"--license {declaration}: those rows were already given another licence")
        return cls(declared)

    def license(self, source: str | None, stated: str | None) -> str | None:
        """The licence under which rows of this source and stated licence go out, or None if they may not."""
        if source in self.declared and (source or not stated):
            return self.declared[source]
        if stated:
            return stated if _OPEN.fullmatch(identifier(stated)) else None
        return WIKIPEDIA_LICENSE if (source or "").lower() == WIKIPEDIA_SOURCE else None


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
