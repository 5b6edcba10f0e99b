"""Cut sources, references and outputs into tokens in one way, so that they can be compared."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np

from gecforge.pipelines.metrics.gold import Gold, scored_language
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.unicode import normal_form

_SPACE = re.compile(r"\s")
_ATTACHED_MARK = re.compile(r"\w[,.;:!?](?!\S)")
_DETACHED_MARK = re.compile(r"\s[,.;:!?](?!\S)")


def without_spaces(text: str) -> str:
    """Remove white space of every kind."""
    return "".join(text.split())


def narrowed(text: str) -> str:
    """Remove spaces, and give each character one width. A gold file and its source text often differ in those."""
    return without_spaces(normal_form("NFKC", text).replace("\ufeff", ""))


def has_attached_punctuation(sentences: Sequence[str]) -> bool:
    """Whether text with spaces is written as people write it, "like this.", rather than tokenised."""
    text = "\n".join(sentences)
    return len(_ATTACHED_MARK.findall(text)) >= max(len(_DETACHED_MARK.findall(text)), 1)


def token_lists(tokens: Tokens) -> list[list[str]]:
    """The tokens of each sentence."""
    strings = tokens.spans.to_strings()
    return [strings[start:end] for start, end in pairwise(tokens.offsets.tolist())]


def _with_spaces_in_punctuation(tokens: Tokens) -> Tokens:
    """Each punctuation mark takes in the spaces beside it. A space between two marks goes to the first."""
    chars, starts, ends = tokens.spans
    first_chars, which = np.unique(chars[starts], return_inverse=True)
    is_mark = np.array([not chr(code).isalnum() for code in first_chars.tolist()], np.bool_)[which]
    has_next = np.ones(len(starts) + 1, np.bool_)
    has_next[tokens.offsets] = False
    gaps = np.flatnonzero(has_next[1:])  # by the token before each
    after_mark = gaps[is_mark[gaps]]
    before_mark = gaps[~is_mark[gaps] & is_mark[gaps + 1]]
    wider = Text(chars, starts.copy(), ends.copy())
    wider.ends[after_mark] = starts[after_mark + 1]
    wider.starts[before_mark + 1] = ends[before_mark]
    return Tokens(wider, tokens.offsets)


class Tokenizer:
    """A language's tokens. A word's accepted spellings, such as hoà and hòa, all become the one that was met first.

    With `counts_spacing`, a punctuation mark with other spaces around it is another token.
    """

    def __init__(self, lang: str, *, counts_spacing: bool) -> None:
        self.language = scored_language(lang)
        self.counts_spacing = counts_spacing
        self._spellings: dict[tuple[int, tuple[bool, ...]], str] = {}  # by a word's key, and which letters are capitals

    @classmethod
    def for_output(cls, outputs: Sequence[str], gold: Gold) -> "Tokenizer":
        """Spacing counts, unless the gold or the output is tokenised and the other is not."""
        styles = has_attached_punctuation(gold.sources), has_attached_punctuation(gold.reference_texts)
        counts_spacing = gold.is_spaced and gold.kind != "m2" and has_attached_punctuation(outputs) in styles
        return cls(gold.lang, counts_spacing=counts_spacing)

    def spans(self, sentences: Text) -> Tokens:
        tokens = self.language.tokenize(sentences)
        return _with_spaces_in_punctuation(tokens) if self.counts_spacing else tokens

    def respelled(self, sentences: list[list[str]]) -> list[list[str]]:
        """Return the sentences with one spelling of each word, and one kind of space."""
        distinct = dict.fromkeys(chain.from_iterable(sentences))
        words = [token for token in distinct if token.isalpha()]
        keys = self.language.token_keys(Text.of(words)).tolist() if words else []
        first_met = {
            word: self._spellings.setdefault((key, tuple(map(str.isupper, word))), word)
            for word, key in zip(words, keys, strict=True)
        }
        respellings = first_met | {token: _SPACE.sub(" ", token) for token in distinct if token not in first_met}
        return [list(map(respellings.__getitem__, tokens)) for tokens in sentences]

    def strings(self, tokens: Tokens) -> list[list[str]]:
        return self.respelled(token_lists(tokens))

    def __call__(self, sentences: Sequence[str]) -> list[list[str]]:
        return self.strings(self.spans(Text.of(sentences)))
