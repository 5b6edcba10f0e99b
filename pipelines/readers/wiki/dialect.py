"""What the markup of one Wikipedia means, from `languages/<code>/data/wiki.toml` and MediaWiki's English names."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gecforge.pipelines import languages

_MEDIA = ["file", "image", "category"]
_SILENT = [
    *("cite*", "citation*", "sfn*", "efn*", "refn", "ref", "ref *", "r", "rp", "harv", "harvnb", "note", "#tag:ref"),
    *("fact", "cn", "clarify", "dubious", "who", "when", "which", "by whom", "verify *", "failed verification"),
    *("dead link", "page needed", "better source*", "anchor", "infobox*", "taxobox", "clear", "-", "defaultsort:*"),
]


class Dialect(NamedTuple):
    media: frozenset[str]  # prefixes of links that show no text
    silent: re.Pattern[str]
    decimal_mark: str
    variants: list[str]


@cache
def dialect(lang: str) -> Dialect:
    path = Path(languages.__file__).parent / lang / "data" / "wiki.toml"
    own = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    silent = "|".join(re.escape(name).replace(r"\*", ".*") for name in _SILENT + own.get("silent", []))
    media = frozenset(_MEDIA + own.get("media", []))
    return Dialect(media, re.compile(silent, re.DOTALL), own.get("decimal_mark", "."), own.get("variants", []))
