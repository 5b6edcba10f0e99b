"""Convert Traditional text to the Simplified script exactly, or mark the character whose form is not certain.

OpenCC's t2s does the bulk. But it guesses where a character has two Simplified forms, leaves some forms of Taiwan, and
spoils text that is Simplified already. So it sees only the sentences that need it, and its guesses are checked here.
"""

import re
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS
from gecforge.pipelines.languages.zh.analysis.lexicon import TAGS, count_of, lexicon
from gecforge.pipelines.languages.zh.analysis.scripts import converter, forms
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.unicode import AS_WRITTEN, BASIC_PLANE

UNCERTAIN = "\u2bd1"  # Unicode's uncertainty sign. It follows a character whose Simplified form we cannot tell.
_SENTENCE = re.compile(r"[^。！？!?\n]+[。！？!?\n]*|[。！？!?\n]+")
_LONGEST_WORD = 4
# In GB 2312 for a few names, but otherwise always signs of the Traditional script.
_NEARLY_TRADITIONAL = "後於麽夥"


class _Ambiguous(NamedTuple):
    """An entry of [ambiguous] in data/cleaning.toml."""

    other: str
    keeps: frozenset[str]
    unclear: frozenset[str]
    other_is_usual: bool


class _Tables(NamedTuple):
    ambiguous: dict[str, _Ambiguous]
    any_ambiguous: re.Pattern[str]
    regional: dict[str, str]
    any_leftover: re.Pattern[str]  # a form that converted text never has


@cache
def _tables() -> _Tables:
    lists = data("cleaning.toml")
    ambiguous = {
        char: _Ambiguous(
            other=entry["other"],
            keeps=frozenset(entry["keeps"].split()),
            unclear=frozenset(entry.get("unclear", "").split()),
            other_is_usual=entry.get("other_is_usual", False),
        )
        for char, entry in lists["ambiguous"].items()
    }
    leftovers = "|".join([*lists["regional"], *_NEARLY_TRADITIONAL])
    return _Tables(ambiguous, re.compile(f"[{''.join(ambiguous)}]"), lists["regional"], re.compile(leftovers))


@cache
def _scripts() -> tuple[frozenset[str], frozenset[str]]:
    """The characters of the Traditional script alone, and those of the Simplified script alone."""
    han = "".join(map(chr, np.flatnonzero(KINDS == HAN).tolist()))
    in_gb2312, in_big5 = (frozenset(han.encode(name, "ignore").decode(name)) for name in ("gb2312", "big5hkscs"))
    return frozenset(map(chr, np.flatnonzero(forms().is_traditional).tolist())), in_gb2312 - in_big5


def _count(text: str, chars: frozenset[str]) -> int:
    return sum(map(chars.__contains__, text))


def _words_with(char: str, text: str, at: int) -> list[str]:
    """The strings of two to four characters around `text[at]`, with `char` in its place, shortest first."""
    return [
        text[start:at] + char + text[at + 1 : start + length]
        for length in range(2, _LONGEST_WORD + 1)
        for start in range(max(at - length + 1, 0), min(at, len(text) - length) + 1)
    ]


def _makes_word(char: str, text: str, at: int) -> bool:
    return any(map(count_of, _words_with(char, text, at)))


def _is_verb(char: str) -> bool:
    return ord(char) < BASIC_PLANE and TAGS[lexicon().tags[ord(char)]] == "v"


def _simplified_form(char: str, text: str, at: int) -> str | None:
    """The form that an ambiguous character takes at a place in Simplified text, or None if that is not certain."""
    entry = _tables().ambiguous[char]
    words = _words_with(char, text, at)
    listed = [word for word in words if word in entry.keeps or word in entry.unclear]
    if listed and listed[-1] in entry.unclear:
        return None
    # jieba also has 着名 and 显着, from badly converted text. Those are no sign.
    is_replaced = any(count_of(word.replace(char, entry.other)) for word in words if word not in listed)
    if listed:
        return None if is_replaced else char
    # Before punctuation it may follow an author's name: 鲁迅著。
    is_mid_clause = text[at + 1 : at + 2].isalnum()
    is_usual = entry.other_is_usual and (is_mid_clause or (at > 0 and _is_verb(text[at - 1])))
    return entry.other if is_replaced or is_usual else None


def _without_marks(sentence: str) -> tuple[str, list[int]]:
    """The sentence without its AS_WRITTEN marks, and the places of the characters that they followed."""
    if AS_WRITTEN not in sentence:
        return sentence, []
    parts = sentence.split(AS_WRITTEN)
    return "".join(parts), [end - 1 for end in accumulate(map(len, parts[:-1])) if end]


def _converted(sentence: str, marks_strays: bool) -> str:
    """Text in the Simplified script. With `marks_strays`, each changed character must make a word."""
    source, protected = _without_marks(sentence)
    guess = converter("t2s")(source)
    if len(guess) != len(source):
        return source  # The filters drop what is still Traditional.
    tables = _tables()
    chars = list(guess)
    for match in tables.any_ambiguous.finditer(source):
        form = _simplified_form(match[0], guess, match.start())
        chars[match.start()] = form or match[0] + UNCERTAIN
    if marks_strays:
        for at, (old, new) in enumerate(zip(source, guess, strict=True)):
            if old != new and old not in tables.ambiguous and not _makes_word(new, guess, at):
                chars[at] = old + UNCERTAIN
    for at in protected:
        chars[at] = source[at] + AS_WRITTEN
    converted = "".join(chars)
    if UNCERTAIN in converted or tables.any_leftover.search(converted):
        for form, standard in tables.regional.items():
            converted = converted.replace(form[0] + UNCERTAIN + form[1:], standard).replace(form, standard)
    return converted


def simplified(document: str, *, marks_strays: bool) -> str:
    """A document that has Traditional characters, in the Simplified script.

    Sentences that are Simplified already stay as they are, and so does a character before AS_WRITTEN. In a Simplified
    text a lone Traditional character may be a name, or the very thing spoken of. `marks_strays` marks it UNCERTAIN.
    """
    traditional_only, simplified_only = _scripts()
    document = document.replace("\0", "")  # OpenCC would stop there
    if simplified_only.isdisjoint(document):
        return _converted(document, marks_strays=False)
    is_mostly_simplified = _count(document, simplified_only) > _count(document, traditional_only)
    sentences = _SENTENCE.findall(document)
    for at, sentence in enumerate(sentences):
        has_simplified = not simplified_only.isdisjoint(sentence)
        if not traditional_only.isdisjoint(sentence) or not (has_simplified or is_mostly_simplified):
            sentences[at] = _converted(sentence, marks_strays and is_mostly_simplified and has_simplified)
    return "".join(sentences)


def suspects() -> str:
    """A regular expression that is found in every sentence for which `has_leftover` holds."""
    return f"{_tables().any_ambiguous.pattern}|{_tables().any_leftover.pattern}"


def has_leftover(sentence: str) -> bool:
    """Whether a Simplified sentence has a form that a careless conversion left: 笑著, 乾燥, 牠, 以後."""
    tables = _tables()
    for match in tables.any_ambiguous.finditer(sentence):
        entry = tables.ambiguous[match[0]]
        words = _words_with(match[0], sentence, match.start())
        is_listed = any(word in entry.keeps or word in entry.unclear for word in words)
        # A name may hold any of the others, but 著 outside its own words is 着.
        if not is_listed and (entry.other_is_usual or _makes_word(entry.other, sentence, match.start())):
            return True
    return bool(tables.any_leftover.search(sentence))
