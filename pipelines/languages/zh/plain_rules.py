"""Chinese, as `languages/plain_rules.py` asks for it. The rules read both scripts as Simplified."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.regex_rules import Lines, RuleFile
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, TAGS, lexicon
from gecforge.pipelines.languages.zh.analysis.rewriting import spellings, to_traditional
from gecforge.pipelines.languages.zh.analysis.scripts import SIMPLIFIED, TRADITIONAL, read_scripts
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.languages.zh.rules.wrong_forms import listed_forms
from gecforge.pipelines.text.batch import Text, ranges

FILE = RuleFile(data("plain_rules.toml"))
_RULE_OF_DOUBLED = {
    word: rule for rule in ("doubled-word", "likely-doubled-word") for word in FILE.listing(rule, "words").split()
}
_DOUBLED = re.compile(rf"({'|'.join(_RULE_OF_DOUBLED)})\1+")
_REACH = 12  # characters on either side of a match that are read
_NAME_TAGS = [TAGS.index(tag) for tag in ("nr", "ns", "nz")]
_RAREST_WORD = 20  # times in jieba's list. A rarer one is often two words that were cut wrongly


@cache
def _exceptions(reason: str) -> re.Pattern[str]:
    return re.compile("|".join(data("cleaning.toml")["exceptions"][reason]))


def _is_excused(found: re.Match[str], reason: str) -> bool:
    """Tell whether the cleaner lists the characters as parts of other words there, as in 目的的 and 各自已经."""
    start, end = found.span()
    for at in range(max(start - _REACH, 0), end):
        excuse = _exceptions(reason).match(found.string, at, end + _REACH)
        if excuse and excuse.end() > start:
            return True
    return False


def _shares_word(found: re.Match[str]) -> bool:
    """Tell whether a word reaches into a match from either side."""
    first = max(found.start() - _REACH, 0)
    words = cut(Text.of([found.string[first : found.end() + _REACH]]))
    return found.start() - first not in words.starts or found.end() - first not in words.ends


def _doubled(lines: Lines) -> Iterator[Hit]:
    """Find a word that stands twice. Three times is for emphasis."""
    for found in _DOUBLED.finditer(lines.string):
        word = found[1]
        if found[0] == word * 2 and not _is_excused(found, "extra-word") and not _shares_word(found):
            start, end = lines.span(*found.span())
            yield Hit(FILE.rules[_RULE_OF_DOUBLED[word]], start + len(word), end, "", (start, end))


@cache
def _right_words() -> dict[str, str]:
    """Give the right word for each wrong one that is never right itself, which is why the cleaner lists it."""
    listed = re.compile("|".join(data("cleaning.toml")["patterns"]["misspelled"]))
    entries = (entry.split(">") for entry in data("confusions.toml")["confused_words"].split() if ">" in entry)
    return {wrong: right for right, wrong in entries if listed.match(f"{wrong}。")}  # Some are listed before a mark.


def _misspelled(lines: Lines, scripts: np.ndarray) -> Iterator[Hit]:
    """Mend the one character that differs, in the sentence's script."""
    accepted = data("scripts.toml")["accepted"].split()
    for found in re.finditer("|".join(_right_words()), lines.string):
        wrong = found[0]
        right = _right_words()[wrong]
        script = scripts[lines.passage_at(found.start())]
        is_variant = f"{right}={wrong}" in accepted or f"{wrong}={right}" in accepted
        if (is_variant and script != SIMPLIFIED) or _is_excused(found, "misspelled") or _shares_word(found):
            continue
        was_standard = is_variant or wrong in FILE.listing("likely-misspelled-word", "words").split()
        rule = "likely-misspelled-word" if was_standard else "misspelled-word"
        [at] = (at for at in range(len(wrong)) if wrong[at] != right[at])
        written = to_traditional(Text.of([right])).to_strings()[0] if script == TRADITIONAL else right
        start, end = lines.span(*found.span())
        yield Hit(FILE.rules[rule], start + at, start + at + 1, written[at], (start, end))


def _wrong_forms(typed: np.ndarray, traditional: Text) -> Iterator[Hit]:
    """Find one character for another with the same Simplified form, as in 頭發. Its word shows which is right."""
    known = lexicon()
    words = cut(traditional)
    is_common = (known.counts[words.ids] >= _RAREST_WORD) & ~np.isin(known.tags[words.ids], _NAME_TAGS)
    is_telling = is_common & (words.ids >= FIRST_LONG)
    starts = words.starts[is_telling]
    ends = words.ends[is_telling]
    listed = known.spellings.take(words.ids[is_telling])
    places = ranges(starts, ends)
    meant = spellings().words[ranges(listed.starts, listed.ends)]
    either_form = data("scripts.toml")["either_form"].split()
    for index in np.flatnonzero(typed[places] != meant).tolist():
        at = places.item(index)
        right = chr(meant[index])
        if right not in FILE.listing("wrong-form", "rights") or chr(typed[at]) not in listed_forms()[right]:
            continue
        number = starts.searchsorted(at, side="right") - 1
        span = starts.item(number), ends.item(number)
        word = "".join(map(chr, traditional.chars[slice(*span)]))
        if not any(pair in word for pair in either_form):
            yield Hit(FILE.rules["wrong-form"], at, at + 1, right, span)


def hits_in(passages: Text, sentences: Text) -> Iterator[Hit]:
    """A stop ends its sentence, so only a whole passage shows a doubled one."""
    simplified, scripts = read_scripts(sentences)
    lines = Lines(simplified)
    yield from FILE.hits_in(Lines(passages))
    yield from _doubled(lines)
    yield from _misspelled(lines, scripts)
    if TRADITIONAL in scripts:
        yield from _wrong_forms(sentences.chars, simplified.take(scripts == TRADITIONAL))
