"""The tokens of a batch of sentences, as the plain rules ask about them."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, identify, lexicon
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.cleaning.cues import SET_PHRASE, cue_table
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import looked_up, mixed, pair
from gecforge.pipelines.text.unicode import normal_form

_LONGEST_SET_PHRASE = 4  # tokens


class Words:
    """The rules find their few candidates in these arrays, and then judge each with the methods."""

    def __init__(self, sentences: Text) -> None:
        tokens = tokenize(sentences)
        forms = forms_of(tokens.spans)
        self._chars = sentences.chars
        self.offsets = tokens.offsets
        self.starts = tokens.spans.starts
        self.ends = tokens.spans.ends
        self.shapes = forms.shapes
        self.lowered = forms.lowered
        self.ids, _ = identify(forms)
        self.is_syllable = self.ids >= FIRST_SYLLABLE
        # The spaces before each token, and after the last. It is -1 at the edge of a sentence.
        self.gaps = np.empty(len(self.ids) + 1, np.int32)
        self.gaps[1:-1] = self.starts[1:] - self.ends[:-1]
        self.gaps[tokens.offsets] = -1
        # One key stands for all the accepted spellings of a word, in either case.
        self.keys = np.where(self.is_syllable, lexicon().keys[self.ids], forms.lowered)

    def span(self, first: int, end: int) -> tuple[int, int]:
        """Give the range of characters from one token up to another."""
        return self.starts.item(first), self.ends.item(end - 1)

    def typed(self, first: int, end: int) -> str:
        """Give the text from one token up to another."""
        start, stop = self.span(first, end)
        return self._chars[start:stop].tobytes().decode("utf-32-le")

    def plain(self, at: int) -> str:
        """Give a token composed and in small letters, as the lists have it."""
        return normal_form("NFC", self.typed(at, at + 1)).lower()

    def sentence_around(self, at: int) -> slice:
        """Give the tokens of a token's sentence."""
        number = self.offsets.searchsorted(at, side="right")
        return slice(self.offsets[number - 1], self.offsets[number])

    def id_before(self, at: int) -> int:
        """Give the id of the token before this one, or BREAK at the start of a sentence."""
        return BREAK if self.gaps[at] < 0 else self.ids.item(at - 1)

    def id_after(self, at: int) -> int:
        """Give the id of the token after this one, or BREAK at the end of a sentence."""
        return BREAK if self.gaps[at + 1] < 0 else self.ids.item(at + 1)

    def has_cue(self, first: int, end: int, cue: int) -> bool:
        """Tell whether the tokens from one up to another are in one of the lists of data/cleaning.toml."""
        key = self.lowered[first : first + 1]
        for at in range(first + 1, end):
            key = mixed(key, self.lowered[at])
        return bool(max(looked_up(cue_table(), key).item(), 0) & cue)

    def is_in_set_phrase(self, at: int) -> bool:
        """Tell whether a token is part of a phrase such as "tiền của", in which it is no word of grammar."""
        sentence = self.sentence_around(at)
        return any(
            self.has_cue(first, end, SET_PHRASE)
            for first in range(max(at + 1 - _LONGEST_SET_PHRASE, sentence.start), at + 1)
            for end in range(at + 1, min(first + _LONGEST_SET_PHRASE, sentence.stop) + 1)
        )


def are_listed(left: int, right: int, flags: int) -> bool:
    """Tell whether the word list sets any of these bits for two syllables in a row, given by their ids."""
    known = lexicon()
    key = pair(known.keys[[left]], known.keys[[right]])
    return bool(max(looked_up(known.listed, key).item(), 0) & flags)
