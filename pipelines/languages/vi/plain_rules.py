"""Vietnamese, as `languages/plain_rules.py` asks for it."""

from collections.abc import Iterator

from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.regex_rules import Lines
from gecforge.pipelines.languages.vi.plain.doubling import doubled
from gecforge.pipelines.languages.vi.plain.phrases import wrong_phrases
from gecforge.pipelines.languages.vi.plain.rule_file import FILE
from gecforge.pipelines.languages.vi.plain.spelling import numbers_before_words, stray_capitals, words_before_numbers
from gecforge.pipelines.languages.vi.plain.stops import lost_spaces
from gecforge.pipelines.languages.vi.plain.words import Words
from gecforge.pipelines.text.batch import Text


def hits_in(passages: Text, sentences: Text) -> Iterator[Hit]:
    """Marks are judged in whole passages, since a stop's space lies between two sentences."""
    lines = Lines(passages)
    yield from FILE.hits_in(lines)
    yield from lost_spaces(lines, passages)
    words = Words(sentences)
    for rule in (doubled, wrong_phrases, numbers_before_words, words_before_numbers, stray_capitals):
        yield from rule(words)
