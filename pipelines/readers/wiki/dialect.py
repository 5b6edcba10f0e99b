"""What the markup of one Wikipedia means, from `languages/<code>/data/wiki.toml` and MediaWiki's English names."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gecforge.pipelines import languages
from gecforge.pipelines.languages.protocol import scripts_of

_LANGUAGES = Path(languages.__file__).parent
_MEDIA = ["file", "image", "category"]
_SILENT = [
    *("cite*", "citation*", "sfn*", "efn*", "refn", "ref", "ref *", "r", "rp", "harv", "harvnb", "note", "#tag:ref"),
    *("fact", "cn", "clarify", "dubious", "who", "when", "which", "by whom", "verify *", "failed verification"),
    *("dead link", "page needed", "better source*", "anchor", "infobox*", "taxobox", "clear", "-", "defaultsort:*"),
]


class Dialect(NamedTuple):
    """The names and marks that differ between Wikipedias."""

    media: frozenset[str]  # prefixes of links that show no text
    silent: re.Pattern[str]  # names of templates whose loss leaves a sentence whole
    decimal_mark: str
    variants: list[str]  # the choices to take from -{...}-, best first
    second_variants: list[str]  # those for a page that stays in the language's second script
    rule_templates: frozenset[str]  # names of templates that set a page's conversion rules
    converts: bool = True  # whether those rules are applied


@cache
def dialect(lang: str) -> Dialect:
    """The dialect of a language. One that we have no file for gets the English names alone."""
    path = _LANGUAGES / lang / "data" / "wiki.toml"
    listed = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    silent = "|".join(re.escape(name).replace(r"\*", ".*") for name in _SILENT + listed.get("silent", []))
    return Dialect(
        media=frozenset(_MEDIA + listed.get("media", [])),
        silent=re.compile(silent, re.DOTALL),
        decimal_mark=listed.get("decimal_mark", "."),
        variants=listed.get("variants", []),
        second_variants=listed.get("second_variants", []),
        rule_templates=frozenset(listed.get("rule_templates", [])),
    )


def as_written(markup: Dialect, lang: str, wikitext: str) -> Dialect:
    """The dialect for a page whose script is kept. Its words stay its editors' own, and choices follow its script."""
    scripts = scripts_of(lang)
    is_second = scripts and scripts.is_mostly_second([wikitext])
    return markup._replace(variants=markup.second_variants if is_second else markup.variants, converts=False)


@cache
def our_wikipedias() -> dict[str, str]:
    """The database name of the Wikipedia of each language that we clean, with that language: viwiki, vi."""
    codes = [path.parents[1].name for path in _LANGUAGES.glob("*/data/wiki.toml")]
    return {f"{code}wiki": code for code in codes}
