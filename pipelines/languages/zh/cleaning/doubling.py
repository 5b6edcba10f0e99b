"""Find a noun that was typed twice: 朋友朋友. Verbs and adjectives may be doubled, as in 商量商量."""

from functools import cache

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import HAN, kind
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, TAGS, lexicon
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import kernel


@kernel
def _mark_repeats(sentences: Text, found: np.ndarray) -> None:
    """Mark the sentences in which two Chinese characters are followed by the same two."""
    for row in range(len(found)):
        chars = sentences.chars[sentences.starts[row] : sentences.ends[row]]
        for at in range(len(chars) - 3):
            if chars[at] == chars[at + 2] and chars[at + 1] == chars[at + 3] and kind(chars[at]) == HAN:
                found[row] = True


@cache
def _is_never_doubled() -> np.ndarray:
    """For each id of the lexicon, whether it is a noun of several characters that cannot be said twice."""
    is_noun = lexicon().tags == TAGS.index("n")
    is_noun[:FIRST_LONG] = False
    reduplicated = data("patterns.toml")["sets"]["reduplicated"].replace("|", " ").split()
    is_noun[cut(Text.of(reduplicated)).ids] = False
    return is_noun


def has_doubled_noun(sentences: Text) -> np.ndarray:
    """For each sentence, whether it has one."""
    found = np.zeros(sentences.size, np.bool_)
    _mark_repeats(sentences, found)
    rows = np.flatnonzero(found)
    if len(rows):  # Only these few need to be cut into words.
        words = cut(sentences.take(rows))
        is_doubled = (words.ids == np.roll(words.ids, 1)) & _is_never_doubled()[words.ids]
        found[rows] = np.logical_or.reduceat(is_doubled, words.offsets[:-1])
    return found
