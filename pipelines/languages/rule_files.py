"""Read files of rules, and say where a mistake in one is."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from gecforge.pipelines.languages.files import read_data
from gecforge.pipelines.languages.notation import REPLACE, Pattern, confusion_pattern, read_pattern, sides_of
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.languages.word_sets import RuleMistake, Sets, WordSet
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.recipe import PatternEntry, Recipe, RuleFile

_MOST_LISTED_SPANS = 200  # `listed_changes` passes over wider spans: their changes are no one rule's mark


class Entry(NamedTuple):
    """A `[[patterns]]` table with its lines read."""

    settings: PatternEntry
    patterns: list[Pattern]
    confusions: list[Pattern]
    unless: WordSet | None


class Rules(NamedTuple):
    """All that some files of rules hold."""

    entries: list[Entry]
    sets: Mapping[str, str]
    synonyms: list[list[str]]


def _text_of(path: object) -> str:
    try:
        return Path(str(path)).read_text(encoding="utf-8-sig")
    except (OSError, ValueError):
        return ""


def _place(path: object, text: str, start: int) -> str:
    return f"{path}: line {text.count(chr(10), 0, start) + 1}" if start >= 0 else str(path)


def place_of(path: object, written: str) -> str:
    """A file, and the line at which something is written in it, if that can be found."""
    text = _text_of(path)
    start = text.find(f'"{written}"')
    if start < 0 and written:
        found = re.search(rf"^[^#\n]*?(?<!\w)({re.escape(written)})", text, re.MULTILINE)
        start = found.start(1) if found else -1
    return _place(path, text, start)


def place_of_key(path: object, keys: Sequence[str | int]) -> str:
    """A file, and the line of a key such as ("patterns", 2, "guard"), or of as much of it as is written there."""
    text = _text_of(path)
    start = -1
    end = len(text)
    for key, following in pairwise([*keys, None]):
        if not isinstance(key, str):
            continue
        name = re.escape(key)
        headers = list(re.finditer(rf"^[ \t]*\[\[\s*{name}\s*\]\]", text, re.MULTILINE))
        if isinstance(following, int) and following < len(headers):
            start = headers[following].start()
            end = headers[following + 1].start() if following + 1 < len(headers) else len(text)
            continue
        written = re.compile(rf"""^[ \t]*(\[(\w+\.)*{name}[].]|["']?{name}["']?[ \t]*=)""", re.MULTILINE)
        found = written.search(text, max(start, 0), end)
        if not found:
            break
        start = found.start()
    return _place(path, text, start)


def invalid_rules(path: object, error: ValidationError) -> GecforgeError:
    """`invalid`, with the line of the first fault."""
    fault = error.errors()[0]
    keys = fault["loc"]
    problem = invalid(place_of_key(path, keys), error)
    if fault["type"] == "extra_forbidden" and len(keys) > 1 and keys[-1] in Recipe.model_fields:
        return GecforgeError(f"{problem}; move {keys[-1]} above the file's first [table]")
    return problem


@contextmanager
def reading(path: object, written: str) -> Iterator[None]:
    """Report a mistake in something written with its file, line and cause."""
    try:
        yield
    except RuleMistake as mistake:
        where = place_of(path, mistake.text or written)
        quoted = "" if mistake.text else f" (in: {written})"
        raise GecforgeError(f"{where}: {mistake.cause}{quoted}") from None


def _entry(settings: PatternEntry, sets: Sets, path: object) -> Entry:
    patterns: list[Pattern] = []
    for line in settings.match:
        with reading(path, line):
            read = list(read_pattern(line, sets))
            if not settings.whole_words and any(part.words.has_tags for pattern in read for part in pattern.elements):
                raise RuleMistake("tags need whole words, so whole_words cannot be false")
            patterns += read
    confusions = []
    for line in settings.confusions:
        with reading(path, line):
            confusions.append(confusion_pattern(*sides_of(line)))
    with reading(path, settings.unless):
        unless = sets(settings.unless) if settings.unless else None
    return Entry(settings, patterns, confusions, unless)


def read_rules(files: Mapping[object, RuleFile | Recipe], lang: Language, inherited: Mapping[str, str]) -> Rules:
    """The rules of some files, by their paths. They share their sets, and may use or redefine the inherited ones."""
    defined_in: dict[str, object] = {}
    named = dict(inherited)
    for path, file in files.items():
        for name in file.sets:
            if defined_in.setdefault(name, path) != path:
                raise GecforgeError(f"{place_of(path, f'{name} =')}: ${name} is also defined in {defined_in[name]}")
        named |= file.sets
    sets = Sets(lang.TAGS, named)
    for name, path in defined_in.items():
        with reading(path, f"{name} ="):
            sets.by_name(name)

    rules = Rules([], named, [])
    types = {rule.name: rule.type for rule in lang.CODED_RULES}
    for path, file in files.items():
        for group in file.synonyms:
            with reading(path, group):
                rules.synonyms.append(sets(group).members())
        for settings in file.patterns:
            rules.entries.append(_entry(settings, sets, path))
            if types.setdefault(settings.name, settings.type) != settings.type:
                cause = f"the rule {settings.name} has two types, {types[settings.name]} and {settings.type}"
                raise GecforgeError(f"{place_of(path, settings.name)}: {cause}")
    return rules


def _file(path: Path) -> RuleFile:
    try:
        return RuleFile.model_validate(read_data(path))
    except ValidationError as error:
        raise invalid_rules(path, error) from None


@cache
def language_rules(code: str) -> Rules:
    """The rules in a language's own files."""
    lang = language(code)
    return read_rules({path: _file(path) for path in lang.RULE_FILES}, lang, {})


def recipe_rules(recipe: Recipe, path: object = "the recipe") -> Rules:
    """The rules in a recipe's `[[patterns]]`. They may use the language's sets, and they respect its synonyms."""
    if not recipe.patterns and not recipe.sets and not recipe.synonyms:
        return Rules([], {}, [])
    built_in = language_rules(recipe.lang)
    rules = read_rules({path: recipe}, language(recipe.lang), built_in.sets)
    return rules._replace(synonyms=built_in.synonyms + rules.synonyms)


@cache
def listed_changes(code: str) -> dict[tuple[str, str], tuple[str, str]]:
    """The type and rule of each (wrong, right) that a language's RULE_FILES spell out. The first to make one wins."""
    changes: dict[tuple[str, str], tuple[str, str]] = {}
    for entry in language_rules(code).entries:
        for pattern in entry.confusions + entry.patterns:
            span = pattern.elements[pattern.first : pattern.end]
            rights = span[0].words.members() if span else [""]
            wrongs = [output.phrase for output in pattern.outputs if output.action == REPLACE]
            if len(span) <= 1 and len(rights) <= _MOST_LISTED_SPANS:
                for wrong, right in product(wrongs, rights):
                    changes.setdefault((wrong, right), (entry.settings.type, entry.settings.name))
    return changes
