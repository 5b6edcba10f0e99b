"""Write a recipe of noise as people would: a line for each word or letter, with its results beside it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import tomli_w

_HEADER = "# Dense noise, fitted to {pairs:,} pairs. What is left out here comes from the default recipe.\n"
_NO_CLEAN_ROWS = (
    "# Hardly any pair was right as it stood. A model needs such rows, so at least a tenth come out clean.\n"
)
_TABLES = {
    "words": "Words and phrases, each with the chance of what is written for it.",
    "letters": "Letters, each with the chance of what is written for it. ^ and $ are the edges of a word.",
    "accents": "Each line holds for every letter with the same accents, unless `letters` lists that letter.",
}


def _key(name: str) -> str:
    return name if re.fullmatch(r"[a-zA-Z][a-zA-Z_-]*", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(name)} = {_value(each)}" for name, each in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_value, value)) + "]"
    return f"{value:g}" if isinstance(value, float) else tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip()


def _lines(table: Mapping[str, Any], name: str = "") -> Iterator[str]:
    """Yield a table's plain keys, and then the tables inside it."""
    yield from (f"{_key(key)} = {_value(value)}" for key, value in table.items() if not isinstance(value, dict))
    for key, inner in table.items():
        if isinstance(inner, dict):
            yield f"\n# {_TABLES[key]}" if key in _TABLES else ""
            yield f"[{name}.{key}]" if name else f"[{key}]"
            yield from (f"{_key(each)} = {_value(value)}" for each, value in inner.items())


def noise_recipe_text(settings: Mapping[str, Any], pairs: int, has_clean_rows: bool) -> str:
    """Give the TOML of a fitted recipe."""
    lists = ("noise", "substitutions")
    lines = list(_lines({key: value for key, value in settings.items() if key not in lists}))
    for name in lists:
        for table in settings[name]:
            lines += ["", f"[[{name}]]", *_lines(table, name)]
    return _HEADER.format(pairs=pairs) + ("" if has_clean_rows else _NO_CLEAN_ROWS) + "\n".join(lines) + "\n"
