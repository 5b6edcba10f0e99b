"""Write Simplified characters in a sentence's own script: by their word, and in the forms of its region."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.languages.files import package_file
from gecforge.pipelines.languages.zh.analysis.characters import basic, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, lexicon
from gecforge.pipelines.languages.zh.analysis.scripts import (
    DATA_FILES,
    EITHER,
    SIMPLIFIED,
    TRADITIONAL,
    converter,
    forms,
    read_scripts,
    script_of,
    to_simplified,
)
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.compiled import cached_on_disk, helper, kernel
from gecforge.pipelines.text.unicode import BASIC_PLANE

SCRIPT_NAMES = ("simplified", "traditional")
_LEAST_KNOWN = 0.05  # of a model's training sentences. Fewer are strays, from which it cannot learn a script
_FARTHEST_SIGN = 1000  # characters from a line's start in which its region is sought


class Spellings(NamedTuple):
    """How Traditional writers spell. The last four are by code point."""

    words: np.ndarray  # `Lexicon.chars` in Taiwan's forms
    standard: np.ndarray  # Taiwan's form of a variant; any other character itself
    has_variants: np.ndarray
    hong_kong: np.ndarray  # Hong Kong's form for Taiwan's
    is_hong_kong_sign: np.ndarray


def _word_spellings(standard: np.ndarray) -> np.ndarray:
    known = lexicon()
    spelt = forms().traditional[known.chars]
    words = known.spellings.take(FIRST_LONG + np.flatnonzero(known.counts[FIRST_LONG:]))
    converted = Text.of(converter("s2tw")("\n".join(words.to_strings())).split("\n"))
    same_length = np.flatnonzero(converted.ends - converted.starts == words.ends - words.starts)
    places = ranges(words.starts[same_length], words.ends[same_length])
    chars = converted.chars[ranges(converted.starts[same_length], converted.ends[same_length])]
    is_basic = chars < BASIC_PLANE
    spelt[places[is_basic]] = standard[chars[is_basic]]
    return spelt


@cached_on_disk(lambda: [*DATA_FILES, package_file("jieba", "dict.txt")])
def spellings() -> Spellings:
    """How words are spelt in the Traditional script."""
    lists = data("scripts.toml")
    standard = np.arange(BASIC_PLANE, dtype=np.uint16)
    hong_kong = standard.copy()
    has_variants = np.zeros(BASIC_PLANE, np.bool_)
    for group in [*lists["regional_forms"].split(), *lists["variants"].split()]:
        standard[codes(group)] = ord(group[0])
        has_variants[codes(group)] = True
    for in_taiwan, in_hong_kong in lists["regional_forms"].split():
        hong_kong[ord(in_taiwan)] = ord(in_hong_kong)
    is_sign = np.isin(np.arange(BASIC_PLANE), codes(lists["hong_kong_signs"]))
    return Spellings(_word_spellings(standard), standard, has_variants, hong_kong, is_sign)


@helper
def regional_form(table: Spellings, char: int, sentence: np.ndarray) -> int:
    """The variant of a Traditional character that a sentence has itself, or else the one of its region."""
    if not table.has_variants[basic(char)]:
        return int(char)
    standard = table.standard[char]
    has_standard = is_of_hong_kong = False
    for other in sentence[:_FARTHEST_SIGN]:
        if other != standard and table.standard[basic(other)] == standard:
            return int(other)
        has_standard |= other == standard
        is_of_hong_kong |= table.is_hong_kong_sign[basic(other)]
    return int(table.hong_kong[standard] if is_of_hong_kong and not has_standard else standard)


@kernel
def _regionalise(table: Spellings, sentences: Text, models: Text) -> None:
    """Give each sentence the variants of its model."""
    for row in range(len(sentences.starts)):
        model = models.chars[models.starts[row] : models.ends[row]]
        for at in range(sentences.starts[row], sentences.ends[row]):
            sentences.chars[at] = regional_form(table, sentences.chars[at], model)


def _signs(chars: np.ndarray) -> np.ndarray:
    return forms().signs.take(chars, mode="clip")


def to_traditional(sentences: Text) -> Text:
    """The same spans in Taiwan's forms. Each word decides for its characters: 头发 is 頭髮, and 发现 is 發現."""
    words = cut(to_simplified(sentences))
    chars = sentences.chars
    spelt = np.where(chars < BASIC_PLANE, forms().traditional.take(chars, mode="clip"), chars)
    is_long = words.ids >= FIRST_LONG
    listed = lexicon().spellings.take(words.ids[is_long])
    spelt[ranges(words.starts[is_long], words.ends[is_long])] = spellings().words[ranges(listed.starts, listed.ends)]
    return sentences._replace(chars=np.where(_signs(chars) > 0, chars, spelt))


def _in_script(sentences: Text, script: int, typed: Text) -> Text:
    """Each sentence in a script, and in the variants of the one that was typed."""
    if script == SIMPLIFIED:
        return to_simplified(sentences)
    converted = to_traditional(sentences)
    _regionalise(spellings(), converted, typed)
    return converted


def _written_back(typed: Text, read: Text, rewritten: Text, converted: Text) -> list[str]:
    """The typed sentences, changed only where `rewritten` differs from `read`. The new parts come from `converted`."""
    results = []
    for old, before, after, new in zip(*map(Text.to_strings, (typed, read, rewritten, converted)), strict=True):
        parts = (
            old[part.src_start : part.src_end] if part.tag == "equal" else new[part.dest_start : part.dest_end]
            for part in Levenshtein.opcodes(before, after)
        )
        results.append("".join(parts))
    return results


def _mended(typed: Text, rewritten: Text, script: int) -> list[str]:
    """Rewritings of sentences that are all in one script, without any character that only the other script has."""
    converted = _in_script(rewritten, script, typed)
    is_stray = _signs(rewritten.chars) == (1 if script == SIMPLIFIED else -1)
    if script == TRADITIONAL:
        is_stray |= spellings().has_variants.take(rewritten.chars, mode="clip")
    # Where the whole sentence was converted, the characters that both scripts have were converted too.
    was_converted = script_of(rewritten) == (TRADITIONAL if script == SIMPLIFIED else SIMPLIFIED)
    is_stray[ranges(rewritten.starts[was_converted], rewritten.ends[was_converted])] = True
    converted = converted._replace(chars=np.where(is_stray, converted.chars, rewritten.chars))
    strays_only = _written_back(typed, typed, rewritten, converted)
    whole = _written_back(typed, to_simplified(typed), to_simplified(rewritten), converted)
    return [whole[at] if was_converted[at] else strays_only[at] for at in range(typed.size)]


def in_script_of(
    typed: Sequence[str], rewritten: Sequence[str], scripts: Collection[int] = (SIMPLIFIED, TRADITIONAL)
) -> list[str]:
    """Each rewriting, with what it changed in the script of its typed sentence, if that is one of `scripts`."""
    results = list(rewritten)
    changed = np.flatnonzero([old != new for old, new in zip(typed, results, strict=True)])
    old = Text.of([typed[at] for at in changed.tolist()])
    old_scripts = script_of(old)
    for script in scripts:
        [members] = (old_scripts == script).nonzero()
        if len(members):
            new = Text.of([results[at] for at in changed[members]])
            for at, mended in zip(changed[members], _mended(old.take(members), new, script), strict=True):
                results[at] = mended
    return results


def written_in(script: int, sentence: str, rewritten: str, around: str) -> str:
    """Write what a rewriting changed in a script, and in the regional forms of the text around it."""
    typed = Text.of([sentence])
    new = Text.of([rewritten])
    return _written_back(typed, typed, new, _in_script(new, script, Text.of([around])))[0]


def known_scripts(sentences: Text) -> tuple[str, ...]:
    """Return the SCRIPT_NAMES that a model learns from these sentences."""
    counts = np.bincount(script_of(sentences), minlength=EITHER)[:EITHER]
    is_known = (counts > 0) & (counts >= _LEAST_KNOWN * counts.sum())
    return tuple(name for name, known in zip(SCRIPT_NAMES, is_known, strict=True) if known) or SCRIPT_NAMES[:1]


def readable_in(known: Collection[str], sentences: Sequence[str]) -> list[str]:
    """Convert the sentences whose script is not among the SCRIPT_NAMES that a model knows."""
    typed = Text.of(sentences)
    simplified, scripts = read_scripts(typed)
    readable = list(sentences)
    for script, name in enumerate(SCRIPT_NAMES):
        [rows] = (scripts == script).nonzero()
        if len(rows) and name not in known:
            converted = simplified.take(rows) if script == TRADITIONAL else to_traditional(typed.take(rows))
            for at, sentence in zip(rows, converted.to_strings(), strict=True):
                readable[at] = sentence
    return readable


def written_back(sentences: Sequence[str], readable: Sequence[str], rewritten: Sequence[str]) -> list[str]:
    """Put what a model changed in the readable sentences into those that were typed, each in its own script."""
    results = in_script_of(readable, rewritten)
    converted = np.flatnonzero([typed != read for typed, read in zip(sentences, readable, strict=True)])
    scripts = script_of(Text.of([sentences[at] for at in converted.tolist()]))
    for script in np.unique(scripts):
        rows = converted[scripts == script]
        typed, read, new = (Text.of([texts[at] for at in rows]) for texts in (sentences, readable, results))
        for at, result in zip(rows, _written_back(typed, read, new, _in_script(new, script, typed)), strict=True):
            results[at] = result
    return results
