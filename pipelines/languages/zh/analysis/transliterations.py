"""Find the foreign names that the word list lacks, such as 库皮扬斯克, by the characters that spell their sounds.

Such a name falls into single characters and chance words. A run of words is taken for one if its characters are
likelier as a name than the words are as prose.
"""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import NAME
from gecforge.pipelines.languages.zh.analysis.characters import HAN, KINDS, codes
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, TAGS, lexicon
from gecforge.pipelines.languages.zh.analysis.words import Words
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.compiled import cached_on_disk, kernel

_NAME_TAGS = (TAGS.index("nr"), TAGS.index("ns"))
_SHORTEST_EXAMPLE = 3  # characters
_NAME_DOTS = "·•・"  # between a given name and a family name
_UNSEEN_USES = 0.5  # of a Chinese character that no example holds
_SCALE = 4  # A gain is a log-likelihood ratio, held in quarters so that it fits a byte.
_LEAST_GAIN = 3 * _SCALE  # of a name
_LISTED_GAIN = 2  # the least of a listed name, which may be part of a longer one
_MOST_GAIN = _LEAST_GAIN - _LISTED_GAIN  # of one word, since it takes two to show an unknown name


class _NameGains(NamedTuple):
    by_word: np.ndarray


@cached_on_disk(lambda: [DATA / "words.toml"])
def _gains() -> _NameGains:
    known = lexicon()
    starts = known.offsets[:-1]
    lengths = np.diff(known.offsets)
    is_telling = np.logical_or.reduceat(np.isin(known.chars, codes(data("words.toml")["transliterating"])), starts)
    is_name = np.isin(known.tags, _NAME_TAGS) & (lengths > 1)
    is_example = is_telling & is_name & (lengths >= _SHORTEST_EXAMPLE)
    uses = np.bincount(known.chars[np.repeat(is_example, lengths)], minlength=FIRST_LONG)
    by_character = np.where(KINDS == HAN, np.log(np.maximum(uses, _UNSEEN_USES) / uses.sum()), -np.inf)
    as_name = np.add.reduceat(by_character[known.chars], starts)
    as_prose = np.log(np.maximum(known.counts, 1) / known.counts.sum())
    gains = np.clip(_SCALE * (as_name - as_prose), -_LEAST_GAIN, _MOST_GAIN).astype(np.int8)
    gains[is_name] = np.maximum(gains[is_name], _LISTED_GAIN)
    gains[codes(_NAME_DOTS)] = _MOST_GAIN
    return _NameGains(gains)


@kernel
def _protect(ids: np.ndarray, gains: np.ndarray, protection: np.ndarray) -> None:
    """A run starts where the sum of gains leaves 0, and takes in each word at which that reaches _LEAST_GAIN."""
    first = total = 0
    for at in range(len(ids)):
        total = min(max(total + gains[np.uint64(ids[at])], 0), _LEAST_GAIN)
        if total == _LEAST_GAIN:
            protection[first : at + 1] = NAME
        first = first if 0 < total < _LEAST_GAIN else at + 1


def protect_transliterations(words: Words, protection: np.ndarray) -> None:
    """Set `protection` to NAME for each word that is part of one."""
    _protect(words.ids, _gains().by_word, protection)
