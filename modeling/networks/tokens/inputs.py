"""What the network sees of a text. Training and prediction both come through here, with the noisy text."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from gecforge.modeling.batching import IGNORED, WIDEST, Batcher, Ragged, Slot, equal_parts, grid
from gecforge.modeling.networks.tokens.vocabulary import CACHED_TOKENS, UNKNOWN, digest, distinct_tokens, ids_of
from gecforge.pipelines.languages.features import token_features
from gecforge.pipelines.text.batch import Tokens, offsets_of, ranges
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.detector import DetectorCard

_LONGEST_RUN = 128  # tokens that a network without an encoder reads at once
_MOST_PIECES = 6  # of one token, for an encoder
_MOST_CHARACTERS = 100  # of one token, that are cut into pieces
_FRAME = 2  # the pieces that open and close a run


class TokenBatch(NamedTuple):
    """A batch of tokens. Tensors are [sentence, token, ...], but `pieces` and `is_piece` are [sentence, piece]."""

    words: torch.Tensor
    features: torch.Tensor
    is_token: torch.Tensor | None = None  # None if no token is padding
    pieces: torch.Tensor | None = None  # for an encoder
    is_piece: torch.Tensor | None = None
    first_pieces: torch.Tensor | None = None  # where each token's pieces start
    labels: torch.Tensor | None = None
    checker_inputs: Any = None  # what only a checker reads
    targets: Any = None  # what a checker learns beside the labels


class _Runs(NamedTuple):
    """A run is a sentence, or one of the equal parts of a sentence that is too long to read at once."""

    starts: np.ndarray  # among all tokens
    lengths: np.ndarray
    opens_sentence: np.ndarray


def _runs(offsets: np.ndarray, longest: int | np.ndarray) -> _Runs:
    lengths = np.diff(offsets)
    sentences, starts, ends = equal_parts(lengths, -(-lengths // longest))
    return _Runs(offsets[sentences] + starts, ends - starts, starts == 0)


@dataclass(frozen=True, kw_only=True)
class Encoded:
    """Many sentences as arrays, from which batches are cut."""

    tokens: Tokens
    runs: _Runs
    distinct: np.ndarray  # each token's row in `strings`, `words` and `spellings`
    strings: list[str]
    words: np.ndarray
    spellings: np.ndarray
    context: np.ndarray  # each token's part of speech and word boundary
    pieces: Ragged | None  # each token's
    tokenizer: Any

    def _piece_counts(self, runs: np.ndarray) -> np.ndarray:
        if self.pieces is None:
            return np.zeros_like(runs)
        starts = self.runs.starts[runs]
        return self.pieces.offsets[starts + self.runs.lengths[runs]] - self.pieces.offsets[starts]

    def plan(self, batcher: Batcher, order: np.ndarray | None = None) -> list[Slot]:
        """Plan batches of runs. Among runs of one length, `order` says which come together."""
        order = np.arange(len(self.runs.starts)) if order is None else order
        lengths = self.runs.lengths[order]
        if not batcher.is_padded:
            slots = batcher.plan_same_length(lengths, self._piece_counts(order))
        else:
            # Tokens are padded to the same width as their pieces, so that a batch has only one width.
            slots = batcher.plan(lengths if self.pieces is None else self._piece_counts(order) + _FRAME)
        return [slot._replace(members=order[slot.members]) for slot in slots]

    def places(self, slot: Slot) -> tuple[np.ndarray, np.ndarray]:
        """Give the token in each cell of a batch, and whether there is one, as [row, column]."""
        return grid(self.runs.starts[slot.members], self.runs.lengths[slot.members], slot)

    def batch(self, slot: Slot, *, is_padded: bool, labels: np.ndarray | None = None) -> TokenBatch:
        """Make the slot's batch in the host's memory. `is_padded` is that of the batcher that planned the slot."""
        places, is_token = self.places(slot)
        distinct = self.distinct[places]
        arrays = {
            "words": self.words[distinct],
            "features": np.concatenate([self.spellings.take(distinct, 0), self.context.take(places, 0)], axis=2),
        }
        if is_padded:
            arrays["is_token"] = is_token
        if labels is not None:
            arrays["labels"] = np.where(is_token, labels[places], IGNORED)
        if self.pieces is not None:
            firsts = self.pieces.offsets[places].astype(np.int64)
            arrays["first_pieces"] = (1 + firsts - firsts[:, :1]) * is_token
            arrays["pieces"], arrays["is_piece"] = self._framed_pieces(self.pieces, slot, is_padded)
        return TokenBatch(**{name: torch.from_numpy(array) for name, array in arrays.items()})

    def _framed_pieces(self, pieces: Ragged, slot: Slot, is_padded: bool) -> tuple[np.ndarray, np.ndarray]:
        """Put CLS and SEP around each row's pieces, even in padding, since attention over nothing gives NaN."""
        counts = self._piece_counts(slot.members)
        width = slot.width if is_padded else int(counts.max()) + _FRAME
        starts = pieces.offsets[self.runs.starts[slot.members]]
        places, is_inner = grid(starts, counts, slot._replace(width=width - 1))
        framed = np.full((slot.rows, width), self.tokenizer.cls_token_id, np.int64)
        framed[:, 1:] = np.where(is_inner, pieces.values[places], self.tokenizer.pad_token_id)
        ends = 1 + is_inner.sum(axis=1)
        framed[np.arange(slot.rows), ends] = self.tokenizer.sep_token_id
        return framed, np.arange(width) <= ends[:, None]


class Reader:
    """Encodes sentences for one model's vocabulary, or for a tokenizer whose encoder reads `widest` pieces at once."""

    def __init__(self, card: DetectorCard, tokenizer: Any = None, widest: int = WIDEST) -> None:
        self.language = token_features(card.lang)
        self.tokenizer = tokenizer
        self.widest = widest
        self._has_features = card.config.network.features
        self._strip = self.language.without_accents if card.config.network.strip_tones else str
        self._ids = ids_of(card.vocabulary)
        self._id_of = lru_cache(CACHED_TOKENS)(self._look_up)
        self._known_pieces: dict[str, list[int]] = {}

    def read(self, tokens: Tokens) -> Encoded:
        strings, distinct = distinct_tokens(tokens)
        spellings = np.zeros((len(strings), 0), np.uint8)
        context = np.zeros((len(distinct), 0), np.uint8)
        if self._has_features:
            spellings = self.language.spelling_features(strings)
            context = self.language.tag_features(tokens)
        pieces = None if self.tokenizer is None else self._pieces(strings, distinct)
        return Encoded(
            tokens=tokens,
            runs=_runs(tokens.offsets, _LONGEST_RUN if pieces is None else self._longest_runs(tokens, pieces)),
            distinct=distinct,
            strings=strings,
            words=self.ids(strings),
            spellings=spellings,
            context=context,
            pieces=pieces,
            tokenizer=self.tokenizer,
        )

    def ids(self, tokens: list[str]) -> np.ndarray:
        """Look up each token in the vocabulary."""
        return np.fromiter(map(self._id_of, tokens), np.int64, len(tokens))

    def _look_up(self, token: str) -> int:
        word = self._strip(self.language.word_of(token))
        return self._ids.get(word) or self._ids.get(digest(word), UNKNOWN)

    def _pieces(self, strings: list[str], distinct: np.ndarray) -> Ragged:
        """Cut each token into word pieces. The tokenizer sees a distinct token only once."""
        if len(self._known_pieces) > CACHED_TOKENS:
            self._known_pieces = {}
        known = self._known_pieces
        if new := [token for token in strings if token not in known]:
            texts = [self._strip(normal_form("NFC", token[:_MOST_CHARACTERS])) for token in new]
            for token, ids in zip(new, self.tokenizer(texts, add_special_tokens=False)["input_ids"], strict=True):
                known[token] = ids[:_MOST_PIECES] or [self.tokenizer.unk_token_id]
        values, offsets = Ragged.of([known[token] for token in strings])
        starts = offsets[distinct]
        ends = offsets[distinct + 1]
        return Ragged(values[ranges(starts, ends)], offsets_of(ends - starts))

    def _longest_runs(self, tokens: Tokens, pieces: Ragged) -> np.ndarray:
        """Give each sentence's longest run. Past its encoder's limit, it is cut so that even the worst tokens fit."""
        is_within_limit = np.diff(pieces.offsets[tokens.offsets]) + _FRAME <= self.widest
        longest_past_limit = max((self.widest - _FRAME) // _MOST_PIECES, 1)
        return np.where(is_within_limit, (WIDEST - _FRAME) // _MOST_PIECES, longest_past_limit)
