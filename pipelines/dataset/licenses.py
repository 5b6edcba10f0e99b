"""Licences as a dataset's card names them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from gecforge.pipelines.text.likeness import plain
from gecforge.schemas.documents import WIKIPEDIA_LICENSE, WIKIPEDIA_SOURCE
from gecforge.schemas.licenses import License, identifier, open_license
from gecforge.schemas.manifest import Source

# From the list in the Hub's documentation. It refuses a card with any identifier that is not there.
_ON_THE_HUB = re.compile(
    r"cc-by-(2\.0|2\.5|3\.0|4\.0)|cc-by-sa-[34]\.0|cc-by-nc(-sa)?-[234]\.0|cc-by-nd-4\.0|cc-by-nc-nd-[34]\.0"
    r"|cc0-1\.0|mit|apache-2\.0|unlicense|gfdl|odc-by|odbl|pddl|unknown"
)
_FAMILY_ON_THE_HUB = re.compile(r"gfdl|odc-by|odbl|pddl")  # It names these without their versions.
_LONGEST_NAME = 100


class LicensedRows(NamedTuple):
    """The rows that are under one licence, however their sources spell it."""

    name: str | None
    license: License | None  # None unless it is an open one
    sources: list[str | None]  # the largest first
    rows: int


def by_license(sources: Iterable[Source]) -> list[LicensedRows]:
    """The sources in one group for each licence, the largest group first."""
    rows: dict[str | None, Counter[str | None]] = defaultdict(Counter)
    for source in sources:
        license = open_license(source.license)
        rows[license.name if license else source.license][source.name] += source.rows
    groups = (
        LicensedRows(name, open_license(name), [source for source, _ in counts.most_common()], counts.total())
        for name, counts in rows.items()
    )
    return sorted(groups, key=lambda group: -group.rows)


def _hub_identifier(group: LicensedRows) -> str:
    name = identifier(group.name or "unknown")
    family = _FAMILY_ON_THE_HUB.match(name) if group.license else None
    return family[0] if family else name


def license_fields(groups: Iterable[LicensedRows]) -> dict[str, str | list[str]]:
    """The keys of a card's metadata for rows under these licences."""
    identifiers = sorted(set(map(_hub_identifier, groups))) or ["unknown"]
    if all(map(_ON_THE_HUB.fullmatch, identifiers)):
        return {"license": identifiers}
    # "other" needs a name, of small ASCII letters, digits, dots and hyphens.
    words = re.findall(r"[a-z0-9.]+", plain(" and ".join(identifiers)))
    return {"license": "other", "license_name": "-".join(words)[:_LONGEST_NAME] or "custom"}


def is_from_wikipedia(source: Source, lang: str) -> bool:
    """Whether the card owes Wikipedia's editors their credit for these rows."""
    name = (source.name or "").lower()
    return name == WIKIPEDIA_SOURCE or (name == f"{lang}wiki" and source.license == WIKIPEDIA_LICENSE)
