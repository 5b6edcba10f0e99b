"""Find a stop that has lost its space. A network never sees one, since it reads the two sentences apart."""

from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.regex_rules import Lines
from gecforge.pipelines.languages.vi.checking import ABBREVIATIONS
from gecforge.pipelines.languages.vi.cleaning.sentences import split
from gecforge.pipelines.languages.vi.plain.rule_file import FILE
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import normal_form

_BEFORE_CAPITAL = FILE.compiled("[.?!](?<={word_end}.)[)”]?(?=[(“]?[{capital}])")
_LAST_WORD = FILE.compiled(r"(?<![^ (“\n])(?:[{capital}]?[{small}]+|(?P<year>[0-9]{4}))\Z")
_REACH = 16  # characters, which hold any syllable with its accents decomposed


def _follows_whole_word(text: str, stop: int) -> bool:
    """A year, or a word with an accent, is no title and no part of a host's name. So any name may come next."""
    word = _LAST_WORD.search(text, max(stop - _REACH, 0), stop)
    if not word:
        return False
    if word[0].isascii():
        return bool(word["year"]) and not text[stop + 2 : stop + 3].isupper()  # but 2020.QH14
    plain = normal_form("NFC", word[0]).lower()
    return len(plain) > 1 and plain not in ABBREVIATIONS


def lost_spaces(lines: Lines, passages: Text) -> Iterator[Hit]:
    """The splitter knows which stops end a sentence, unlike those of TP.HCM, ThS.Nguyễn and ASP.Net."""
    stops = list(_BEFORE_CAPITAL.finditer(lines.string))
    if not stops:
        return
    owners = np.unique([lines.passage_at(stop.start()) for stop in stops])
    sentences, _, _ = split(passages.take(owners))
    sentence_ends = set(sentences.ends.tolist())
    for stop in stops:
        start, end = lines.span(*stop.span())
        if start + 1 in sentence_ends or end in sentence_ends or _follows_whole_word(lines.string, stop.start()):
            yield Hit(FILE.rules["space-after-stop"], start, end, stop[0] + " ", (start, end))
