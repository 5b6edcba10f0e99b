"""Whose text may be published, and what else must stay out of a release."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from gecforge.schemas.documents import WIKIPEDIA_LICENSE
from gecforge.schemas.exceptions import GecforgeError

# Licences that let anyone share a changed copy. One with ND does not, and corrupted text is a changed copy.
_OPEN = re.compile(
    r"cc-by(-nc)?(-sa)?(-\d\.\d)?|cc0(-1\.0)?|public-domain|mit|apache-2\.0|gfdl(-1\.\d)?|odc-by|odbl|pddl"
)
_HUB_NAMES = re.compile(r"cc-by(-nc)?(-sa)?-[34]\.0|cc0-1\.0|mit|apache-2\.0|gfdl|odc-by|odbl|pddl")
_WIKIPEDIA = re.compile(r"([a-z]{2,3}[-_ ]?)?wikipedia\b.*|[a-z]{2,3}wiki", re.IGNORECASE)
_LOCAL_PATH = re.compile(r"(file:|~?/|[a-z]:[\\/]|\\\\)", re.IGNORECASE)
_SECRET_KEY = re.compile(r"token|key|secret|sig|auth|passw|session|credential", re.IGNORECASE)


def _identifier(license: str) -> str:
    return re.sub(r"[\s_]+", "-", license.strip().lower())


def hub_license(license: str | None) -> str:
    """As the Hub's list has it."""
    return "unknown" if not license else _identifier(license) if _HUB_NAMES.fullmatch(_identifier(license)) else "other"


def is_wikipedia(source: str | None) -> bool:
    return bool(_WIKIPEDIA.fullmatch(source or ""))


class Rights(NamedTuple):
    declared: dict[str | None, str]  # licences by source; under None, that of rows which name neither

    @classmethod
    def of(cls, declarations: Iterable[str], sources: Iterable[tuple[str | None, str | None]]) -> "Rights":
        """From `SOURCE=LICENCE` and `LICENCE`. The second never covers a source that the user has not named."""
        declared, known = dict[str | None, str](), set(sources)
        for declaration in declarations:
            source, _, license = (part.strip() for part in declaration.rpartition("="))
            if not license or not ((None, None) in known if not source else any(source == name for name, _ in known)):
                names = ", ".join(sorted({name for name, _ in known if name})) or "none"
                raise GecforgeError(
                    f"--license {declaration}: covers no rows; write SOURCE=LICENCE (the sources: {names})"
                )
            declared[source or None] = license
        return cls(declared)

    def license(self, source: str | None, own: str | None) -> str | None:
        """Under which such rows go out, if they may."""
        if source in self.declared and (source or not own):
            return self.declared[source]
        if own:
            return own if _OPEN.fullmatch(_identifier(own)) else None
        return WIKIPEDIA_LICENSE if is_wikipedia(source) else None


def public_name(name: str | None) -> str | None:
    """A source or a document's id. Of a path, only the file's name."""
    if name and _LOCAL_PATH.match(name):
        return PurePosixPath(name.replace("\\", "/")).name
    return public_url(name) if name and "://" in name else name


def public_url(url: str | None) -> str | None:
    """Only a web address, and without passwords or tokens."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    if parts.scheme not in ("http", "https"):
        return None
    fields = parse_qsl(parts.query, keep_blank_values=True)
    kept = [field for field in fields if not _SECRET_KEY.search(field[0])]
    if kept == fields and "@" not in parts.netloc and not _SECRET_KEY.search(parts.fragment):
        return url
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(kept), fragment="").geturl()
