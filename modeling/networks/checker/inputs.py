"""What a checker sees of a text beside what a token tagger sees: spacing, bare letters, and n-gram counts."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from gecforge.modeling.batching import Slot
from gecforge.modeling.networks.checker.channel import (
    LEVEL_PROBABILITIES,
    Channel,
    nearest_slips,
    with_learned,
    words_only,
)
from gecforge.modeling.networks.checker.count_features import Texts, count_features
from gecforge.modeling.networks.checker.count_lookups import CountTable
from gecforge.modeling.networks.checker.ngram_counts import EDGE, Counts, WordStream
from gecforge.modeling.networks.checker.restoring import restored
from gecforge.modeling.networks.tokens.inputs import Encoded, Reader, TokenBatch
from gecforge.modeling.networks.tokens.vocabulary import (
    CACHED_TOKENS,
    UNKNOWN,
    distinct_tokens,
    ids_of,
    starts_with_capital,
    writable_words,
)
from gecforge.pipelines.languages.features import TokenFeatures
from gecforge.pipelines.text.batch import Tokens
from gecforge.schemas.detector import DetectorCard

SPACING_FEATURES = 2
_LEAST_LIKENESS = 0.5  # the share of their letters that two spellings have in common


class Sizes(NamedTuple):
    """The sizes of a checker's tables. Ids start at 1, after UNKNOWN."""

    words: int
    writable: int  # the first words, which may be suggested
    outputs: int  # those, and then the phrases
    bare_words: int
    language: TokenFeatures  # which says how many features a token has


class CheckerInputs(NamedTuple):
    """What only a checker reads of a batch. Each tensor is [sentence, token, ...]."""

    read_as: torch.Tensor  # the id of the typed word, or in dense noise of the first guess at it
    bare_words: torch.Tensor
    spacing: torch.Tensor  # whether a space comes before the token, and after it
    ngrams: torch.Tensor
    surroundings: torch.Tensor
    candidates: torch.Tensor
    slips: torch.Tensor


@dataclass(frozen=True, kw_only=True)
class CheckerEncoded(Encoded):
    """`inputs` has an array for each field of `CheckerInputs`, with a row for each token."""

    inputs: dict[str, np.ndarray]

    def batch(self, slot: Slot, *, is_padded: bool, labels: np.ndarray | None = None) -> TokenBatch:
        places, _ = self.places(slot)
        tensors = {name: torch.from_numpy(array.take(places, 0)) for name, array in self.inputs.items()}
        return super().batch(slot, is_padded=is_padded, labels=labels)._replace(checker_inputs=CheckerInputs(**tensors))


def _spacing(tokens: Tokens) -> np.ndarray:
    """Tell for each token whether a space is before it, and after it. The edges of a sentence count as spaces."""
    is_spaced = np.ones(tokens.spans.size + 1, np.uint8)
    is_spaced[1:-1] = tokens.spans.starts[1:] > tokens.spans.ends[:-1]
    is_spaced[tokens.offsets] = 1
    return np.column_stack([is_spaced[:-1], is_spaced[1:]])


class CheckerReader(Reader):
    """Adds a checker's inputs to those of every network over tokens."""

    def __init__(
        self, card: DetectorCard, tokenizer: Any, widest: int, counts: Counts, channel: Channel | None
    ) -> None:
        super().__init__(card, tokenizer, widest)
        writable = writable_words(card.vocabulary)
        language = self.language
        self._whole_channel = channel
        self._channel = channel and words_only(channel, len(writable))
        self.may_replace = lru_cache(CACHED_TOKENS)(self._may_replace)
        slip_probabilities = LEVEL_PROBABILITIES if channel else language.SLIP_PROBABILITIES
        self._counts = CountTable.of(counts, len(card.vocabulary), slip_probabilities)
        self._candidates_of = language.candidate_finder(ids_of(writable), self._counts.documents)
        bare_words = ids_of(dict.fromkeys(map(language.without_accents, writable)))
        self._bare_id = lru_cache(CACHED_TOKENS)(lambda word: bare_words.get(language.without_accents(word), UNKNOWN))
        self.outputs = ["", *writable, *card.phrases]  # by id
        self.sizes = Sizes(len(card.vocabulary), len(writable), len(self.outputs) - 1, len(bare_words), language)

    def _may_replace(self, typed: str, output: int) -> bool:
        """A checker of noise has learned that odd words stand for others, and would guess a meaning for any.

        So it may write only what its rows showed for a word, or what is spelled much like it.
        """
        if not self._whole_channel or not typed.isalpha():
            return True
        word = self.language.word_of(typed)
        letters = [self.language.without_accents(side).replace(" ", "") for side in (word, self.outputs[output])]
        return Levenshtein.normalized_similarity(*letters) >= _LEAST_LIKENESS or self._whole_channel.has(word, output)

    def word_stream(self, tokens: Tokens) -> WordStream:
        """Give a text in the form in which its n-grams are counted."""
        strings, distinct = distinct_tokens(tokens)
        return WordStream.of(self.ids(strings)[distinct], starts_with_capital(strings)[distinct], tokens.offsets)

    def read(self, tokens: Tokens, own_text: WordStream | None = None) -> CheckerEncoded:
        """Encode the tokens. `own_text` is what the counts hold of each sentence, and is left out of its features."""
        encoded = super().read(tokens)
        distinct = encoded.distinct
        words = list(map(self.language.word_of, encoded.strings))
        text = WordStream.of(encoded.words[distinct], starts_with_capital(encoded.strings)[distinct], tokens.offsets)
        own_text = own_text or WordStream.of(distinct[:0], np.zeros(0, np.bool_), np.zeros_like(tokens.offsets))
        candidates = self._candidates_of(words)
        context = text
        slips = self.language.SLIP_PROBABILITIES
        if self._channel:
            candidates = with_learned(self._channel, words, candidates, slips, self._counts.documents)
            context = restored(self._counts, text, candidates, distinct, own_text)
        inputs = count_features(self._counts, Texts(text, context, own_text), candidates, distinct)._asdict()
        if self._channel:
            inputs["slips"] = nearest_slips(slips)[inputs["slips"]]
        inputs["read_as"] = context.words[context.words != EDGE]
        inputs["bare_words"] = np.fromiter(map(self._bare_id, words), np.int32, len(words))[distinct]
        inputs["spacing"] = _spacing(tokens)
        return CheckerEncoded(**vars(encoded), inputs=inputs)
