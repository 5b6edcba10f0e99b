"""What the network sees of a text. Training and prediction both come through here, with the noisy text."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch

from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.letters import TONE_MARKS, bare
from gecforge.pipelines.languages.vi.analysis.syllables import parse
from gecforge.pipelines.languages.vi.analysis.tagger import tag_into, untagged
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text, Tokens, offsets_of
from gecforge.pipelines.text.hashing import numbered

LONGEST = 128  # tokens that the network reads at once
_MOST_PIECES, _PIECES_AT_ONCE = 6, 510
UNKNOWN = 0

# The paper's ten parts of speech. The last is every other tag.
_PARTS = ["N Nc Nu Ny", "Np", "V", "A", "P", "R", "E", "C", "M L"]
_PART_OF = np.array([next((at for at, tags in enumerate(_PARTS) if tag in tags.split()), len(_PARTS)) for tag in TAGS])
_LETTERS = "abcdđefghijklmnopqrstuvwxyzăâêôơư0"
# Of a token itself: its letters, its first and its last one, its tone, and four facts of its form.
_SPELLING = 3 * (len(_LETTERS) + 1) + len(TONE_MARKS) + 4
FEATURES = _SPELLING + len(_PARTS) + 2
_WITHOUT_TONES = dict.fromkeys(map(ord, "".join(TONE_MARKS)))
_ZEROS = str.maketrans("123456789ð", "000000000đ")


class Batch(NamedTuple):
    """Sentences of one length: [sentence, token, ...]."""

    words: torch.Tensor
    features: torch.Tensor
    pieces: torch.Tensor | None  # [sentence, piece], padded
    is_piece: torch.Tensor | None
    first_pieces: torch.Tensor | None  # where each token's pieces start
    labels: torch.Tensor | None = None


@lru_cache(200_000)
def word_of(token: str) -> str:
    """A token's entry in a vocabulary: the same for both cases, both tone placements, and numbers of one shape."""
    word = unicodedata.normalize("NFC", token).lower().translate(_ZEROS)
    syllable = parse(word)
    return syllable.spelled() if syllable else word


@lru_cache(200_000)
def _spelling(token: str) -> bytes:
    word, features = word_of(token), bytearray(_SPELLING)
    marks = unicodedata.normalize("NFD", word)
    letters = [
        _LETTERS.find(letter) + 1 for letter in unicodedata.normalize("NFC", marks.translate(_WITHOUT_TONES))
    ] or [0]
    for place, own in enumerate((letters, letters[:1], letters[-1:])):
        for letter in own:
            features[place * (len(_LETTERS) + 1) + letter] = 1
    features[
        -4 - len(TONE_MARKS) + next((tone for tone, mark in enumerate(TONE_MARKS) if mark and mark in marks), 0)
    ] = 1
    features[-4:] = [token[0].isupper(), token[1:].isupper(), parse(word) is not None, word.isascii()]
    return bytes(features)


def distinct_tokens(tokens: Tokens) -> tuple[list[str], np.ndarray]:
    firsts, which = numbered(tokens.spans.hashes())
    return tokens.spans.take(firsts).to_strings(), which


class Reader:
    """Turns sentences into batches for one model's vocabulary or tokenizer."""

    def __init__(self, vocabulary: Sequence[str], tokenizer: Any, *, features: bool, strip_tones: bool) -> None:
        self._numbers = {word: number for number, word in enumerate(vocabulary, UNKNOWN + 1)}
        self.tokenizer, self._features, self._strip = tokenizer, features, bare if strip_tones else str

    def read(self, sentences: Text) -> "Encoded":
        tokens = tokenize(sentences)
        strings, which = distinct_tokens(tokens)
        words = np.array([self._numbers.get(self._strip(word_of(token)), UNKNOWN) for token in strings], np.int64)
        spellings, context = np.zeros((len(strings), 0), np.uint8), np.zeros((len(which), 0), np.uint8)
        if self._features:
            tagging = untagged(tokens)
            tag_into(tagging, forms_of(tokens.spans), tokens.offsets, np.arange(sentences.size))
            spellings = np.frombuffer(b"".join(map(_spelling, strings)), np.uint8).reshape(-1, _SPELLING)
            context = np.column_stack(
                [np.eye(len(_PARTS) + 1, dtype=np.uint8)[_PART_OF[tagging.tags]], tagging.opens_word]
            )
        pieces = self._pieces(strings) if self.tokenizer is not None else None
        return Encoded(tokens, which, words, spellings, context, pieces, self.tokenizer)

    def _pieces(self, strings: list[str]) -> np.ndarray:
        """Each distinct token is cut once. -1 pads its pieces."""
        pieces = np.full((len(strings), _MOST_PIECES), -1)
        texts = [self._strip(unicodedata.normalize("NFC", token[:100])) for token in strings]
        for row, ids in enumerate(self.tokenizer(texts, add_special_tokens=False)["input_ids"] if texts else ()):
            kept = ids[:_MOST_PIECES] or [self.tokenizer.unk_token_id]
            pieces[row, : len(kept)] = kept
        return pieces


class Encoded:
    """A run is a sentence, or one of the equal parts of a sentence that is too long to read at once."""

    def __init__(
        self,
        tokens: Tokens,
        which: np.ndarray,
        words: np.ndarray,
        spellings: np.ndarray,
        context: np.ndarray,
        pieces: np.ndarray | None,
        tokenizer: Any,
    ) -> None:
        self.tokens, self._which, self._words, self._spellings = tokens, which, words, spellings
        self._context, self._pieces, self._tokenizer = context, pieces, tokenizer
        lengths = np.diff(tokens.offsets)
        parts = -(-lengths // (LONGEST if pieces is None else _PIECES_AT_ONCE // _MOST_PIECES))
        sentence = np.repeat(np.arange(len(lengths)), parts)
        part = np.arange(len(sentence)) - offsets_of(parts)[sentence]
        self.starts = tokens.offsets[sentence] + lengths[sentence] * part // parts[sentence]
        self.lengths = np.diff(self.starts, append=tokens.offsets[-1])
        self.opens_sentence = part == 0
        before = offsets_of(np.zeros_like(which) if pieces is None else (pieces >= 0).sum(axis=1)[which])
        self.piece_counts = before[self.starts + self.lengths] - before[self.starts]

    def places(self, runs: np.ndarray) -> np.ndarray:
        """The tokens of runs of one length."""
        return self.starts[runs, None] + np.arange(self.lengths[runs[0]])

    def batch(self, runs: np.ndarray, device: torch.device, labels: np.ndarray | None = None) -> Batch:
        places = self.places(runs)
        which = self._which[places]
        arrays = [self._words[which], np.concatenate([self._spellings[which], self._context[places]], axis=2)]
        arrays += [None] * 3 if self._pieces is None else self._joined(self._pieces[which])
        arrays.append(None if labels is None else labels[places])
        return Batch(*(None if array is None else torch.from_numpy(array).to(device) for array in arrays))  # type: ignore[arg-type]

    def _joined(self, pieces: np.ndarray) -> list[np.ndarray]:
        sizes = (pieces >= 0).sum(axis=2)
        totals = sizes.sum(axis=1, keepdims=True)
        columns = np.arange(totals.max() + 2)
        joined = np.full((len(pieces), len(columns)), self._tokenizer.pad_token_id)
        joined[:, 0], joined[columns == totals + 1] = self._tokenizer.cls_token_id, self._tokenizer.sep_token_id
        joined[(columns > 0) & (columns <= totals)] = pieces[pieces >= 0]
        return [joined, columns <= totals + 1, 1 + sizes.cumsum(axis=1) - sizes]
