"""The licences that are known to let anyone share a changed copy of a text. All other terms count as closed."""

import re
from functools import lru_cache
from typing import NamedTuple

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression


class License(NamedTuple):
    """An open licence, and what it asks of someone who shares the text."""

    name: str  # its SPDX identifier, or the name of its family if no version was given
    url: str | None
    terms: str
    needs_credit: bool
    included_text: str | None = None  # the SPDX identifier of the text that must go with each copy


OTHER_TERMS = "other terms"  # stands for a licence that is not open, where its own words may not be shown

_CREDIT = "Give credit"
_SAME_LICENSE = "share under the same licence"
_INCLUDE_TEXT = "include the licence's text"
_NO_CONDITIONS = "No conditions"
# The open families, by the start of their SPDX identifiers. Text with errors is a changed copy, so none has ND.
_TERMS = {
    "CC-BY": _CREDIT,
    "CC-BY-SA": f"{_CREDIT}; {_SAME_LICENSE}",
    "CC-BY-NC": f"{_CREDIT}; no commercial use",
    "CC-BY-NC-SA": f"{_CREDIT}; no commercial use; {_SAME_LICENSE}",
    "GFDL": f"{_CREDIT}; {_SAME_LICENSE}; {_INCLUDE_TEXT}",
    "ODC-By": _CREDIT,
    "ODbL": f"{_CREDIT}; {_SAME_LICENSE}",
    "Apache": f"{_CREDIT}; keep the source's notices; {_INCLUDE_TEXT}",
    "MIT": f"{_CREDIT}; keep the source's copyright notice; {_INCLUDE_TEXT}",
    "CC0": _NO_CONDITIONS,
    "CC-PDM": _NO_CONDITIONS,
    "PDDL": _NO_CONDITIONS,
    "Unlicense": _NO_CONDITIONS,
}
# A family, its version, and then a country or "only" or "or-later". GFDL's invariant sections may not be changed.
_SPDX_PARTS = re.compile(r"(?P<text>(?P<family>.+?)(-\d\.\d)?)((?<=\d)(-[A-Z]{2,3}|-only|-or-later))?")
_NOT_FOR_TEXT = ("Apache-1.0", "Apache-1.1")  # Each copy of these names its own owner.
# SPDX lacks Creative Commons' ports to the countries of our languages.
_PORT = re.compile(r"(?P<unported>cc-(?P<kind>by[a-z-]*)-(?P<version>2\.[05]|3\.0))-(?P<country>vn|cn|tw|hk)")
# What people name without a version.
_ONLY_VERSIONS = {"cc0": "cc0-1.0", "odc-by": "odc-by-1.0", "odbl": "odbl-1.0", "pddl": "pddl-1.0"}
_WITHOUT_VERSION = {
    **{
        family.lower(): License(family, "https://creativecommons.org/licenses/", _TERMS[family], needs_credit=True)
        for family in _TERMS
        if family.startswith("CC-BY")
    },
    "gfdl": License("GFDL", "https://www.gnu.org/licenses/fdl.html", _TERMS["GFDL"], True, "GFDL-1.3"),
    "public-domain": License("Public domain", None, _NO_CONDITIONS, needs_credit=False),
}
# How a licence's full name or its address is shortened to its identifier, in this order.
_ABBREVIATIONS = [
    (r"^https?://(www\.)?creativecommons\.org/(.+?)(/(deed|legalcode)[\w.-]*)?/?$", r"cc-\2"),
    (r"/", "-"),
    (r"^creative-commons-|^cc-(licenses|publicdomain)-", "cc-"),
    (r"^cc-zero", "cc0"),
    (r"^cc-mark", "cc-pdm"),
    (r"^cc-attribution", "cc-by"),
    (r"-non-?commercial", "-nc"),
    (r"-share-?alike", "-sa"),
    (r"^gnu-free-documentation", "gfdl"),
    (r"^the-|-(licen[cs]e,?|international|unported|universal|generic|version)(?=-|$)", ""),
    (r"-v(?=\d)", "-"),
]


def identifier(name: str) -> str:
    """The name in small letters and with hyphens: cc-by-4.0 for "CC BY 4.0"."""
    return re.sub(r"[\s_]+", "-", name.strip().lower())


@lru_cache(1024)
def open_license(name: str | None) -> License | None:
    """The open licence that this is the identifier, the usual name or the address of. None for anything else."""
    short = identifier(name or "")
    for pattern, replacement in _ABBREVIATIONS:
        short = re.sub(pattern, replacement, short)
    if short in _WITHOUT_VERSION:
        return _WITHOUT_VERSION[short]
    if (port := _PORT.fullmatch(short)) and (unported := open_license(port["unported"])):
        url = f"https://creativecommons.org/licenses/{port['kind']}/{port['version']}/{port['country']}/"
        return unported._replace(name=short.upper(), url=url)
    try:
        spdx = canonicalize_license_expression(_ONLY_VERSIONS.get(short, short))
    except InvalidLicenseExpression:
        return None
    parts = _SPDX_PARTS.fullmatch(spdx)
    if not parts or parts["family"] not in _TERMS or spdx in _NOT_FOR_TEXT:
        return None
    terms = _TERMS[parts["family"]]
    return License(
        name=spdx,
        url=f"https://spdx.org/licenses/{spdx}.html",
        terms=terms,
        needs_credit=terms != _NO_CONDITIONS,
        included_text=parts["text"] if _INCLUDE_TEXT in terms else None,
    )
