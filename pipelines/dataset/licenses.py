"""Licences as a dataset's card names them."""

import re
from collections.abc import Iterable

from gecforge.schemas.documents import WIKIPEDIA_LICENSE
from gecforge.schemas.manifest import Source

WIKIPEDIA_SOURCE = "wikipedia"  # the one source name that stands for a licence

# From the list in the Hub's documentation. It refuses a card with any identifier that is not there.
_ON_THE_HUB = re.compile(
    r"cc-by-(2\.0|2\.5|3\.0|4\.0)|cc-by-sa-[34]\.0|cc-by-nc(-sa)?-[234]\.0|cc-by-nd-4\.0|cc-by-nc-nd-[34]\.0"
    r"|cc0-1\.0|mit|apache-2\.0|gfdl|odc-by|odbl|pddl|unknown"
)
_ONLY_VERSIONS = {"cc0": "cc0-1.0"}  # of licences that people name without theirs
_LONGEST_NAME = 100


def identifier(license: str) -> str:
    """The licence in small letters and with hyphens: cc-by-4.0 for "CC BY 4.0"."""
    return re.sub(r"[\s_]+", "-", license.strip().lower())


def license_fields(licenses: Iterable[str | None]) -> dict[str, str | list[str]]:
    """The keys of a card's metadata for rows under these licences."""
    named = {identifier(license or "unknown") for license in licenses}
    identifiers = sorted({_ONLY_VERSIONS.get(name, name) for name in named}) or ["unknown"]
    if all(map(_ON_THE_HUB.fullmatch, identifiers)):
        return {"license": identifiers}
    # "other" needs a name, of small ASCII letters, digits, dots and hyphens.
    words = re.findall(r"[a-z0-9.]+", " and ".join(identifiers))
    return {"license": "other", "license_name": "-".join(words)[:_LONGEST_NAME] or "custom"}


def is_from_wikipedia(source: Source, lang: str) -> bool:
    """Whether the card owes Wikipedia's editors their credit for these rows."""
    name = (source.name or "").lower()
    return name == WIKIPEDIA_SOURCE or (name == f"{lang}wiki" and source.license == WIKIPEDIA_LICENSE)
