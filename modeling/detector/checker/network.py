"""The checker's network.

A first BiLSTM reads only the words, and guesses each from its two sides, as a language model. That guess and the counts
weigh the typed word against its rivals. A second BiLSTM reads all of this and labels the tokens. For a marked span, a
last layer chooses a fix, and the language model helps to choose what the fix writes.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.batching import IGNORED
from gecforge.modeling.detector.checker.evidence import CANDIDATE_FEATURES, LEVELS_FOR_EACH_E, SURROUNDINGS
from gecforge.modeling.detector.checker.fixes import FIXES, REPLACE, WRITING_FIXES
from gecforge.modeling.detector.checker.inputs import SPACING_FEATURES, Sizes
from gecforge.modeling.detector.checker.rivals import SLIP_ODDS
from gecforge.modeling.detector.inputs import FEATURES, UNKNOWN, Batch
from gecforge.modeling.detector.layers import LstmPair, encoder_states, partly_hidden, without_padding
from gecforge.modeling.detector.words import SPELLING_FEATURES
from gecforge.schemas.detector import Network

# So many words have a vector, UNKNOWN included. The rest are known by their letters and their counts.
_COMMON_WRITABLE = 4096
_COMMON_OTHERS = 1500
_RIVAL_WIDTH = 32
_LEVEL_SCALE = 3 * LEVELS_FOR_EACH_E  # which brings the counts' levels to about 1
_FIT_SCALE = 5.0  # and the same for log-probabilities
_IMPOSSIBLE = -1e4  # a score that is finite in float16
_FIRST_LEAD_OF_RIGHT = 5.0  # Most tokens are right.
# This weight keeps the guesses' scores near their log-probabilities, so that prediction needs no softmax over all
# words (Devlin et al., 2014).
_NORMALISING_WEIGHT = 0.05


class Reading(NamedTuple):
    """All that the fixes need of some tokens. Each is [..., channel]."""

    forwards_before: Tensor  # the first BiLSTM's state up to the token
    forwards: Tensor  # and after it
    backwards_before: Tensor
    backwards: Tensor
    vectors: Tensor
    states: Tensor
    rivals: Tensor
    rival_scores: Tensor

    def flattened(self) -> "Reading":
        """From [sentence, token, channel]."""
        return Reading(*(part.flatten(0, 1) for part in self))

    def at(self, places: Tensor) -> "Reading":
        return Reading(*(part.index_select(0, places) for part in self))


class SpanReading(NamedTuple):
    """Of spans, each by its first and last token."""

    first: Reading
    last: Reading
    hidden: Tensor


def _summed_loss(scores: Tensor, answers: Tensor) -> Tensor:
    return functional.cross_entropy(scores.flatten(0, -2).float(), answers.flatten(), reduction="sum")


class _LanguageModel(nn.Module):
    """Scores the words and phrases that may stand between a forward and a backward state."""

    def __init__(self, shape: Network, outputs: int) -> None:
        super().__init__()
        self.common = min(_COMMON_WRITABLE, outputs)
        self.gap = nn.Sequential(
            nn.Linear(2 * shape.hidden, 2 * shape.width), nn.ReLU(), nn.Linear(2 * shape.width, shape.width)
        )
        self.words = nn.Linear(shape.width, outputs)
        nn.init.constant_(self.words.bias, -torch.tensor(self.common).log().item())

    def queries(self, forwards: Tensor, backwards: Tensor) -> Tensor:
        return self.gap(torch.cat([forwards, backwards], dim=-1))

    def common_words(self, words: Tensor) -> Tensor:
        """All others are UNKNOWN to its guesses."""
        return words.masked_fill(words >= self.common, UNKNOWN)

    def fits(self, queries: Tensor, words: Tensor) -> Tensor:
        """[..., word]: about the log-probability of each of a few words."""
        words = self.common_words(words)
        vectors = functional.embedding(words, self.words.weight[: self.common].to(queries.dtype))
        return (vectors * queries[..., None, :]).sum(dim=-1).float() + self.words.bias[words]

    def summed_loss(self, queries: Tensor, words: Tensor) -> Tensor:
        scores = functional.linear(queries, self.words.weight[: self.common], self.words.bias[: self.common])
        with torch.autocast(scores.device.type, enabled=False):
            logarithms = scores.log_softmax(dim=-1, dtype=torch.float32)
        log_totals = scores[:, 0].float() - logarithms[:, 0]
        loss = functional.nll_loss(logarithms, self.common_words(words), reduction="sum")
        return loss + _NORMALISING_WEIGHT * (log_totals.square() * (words != IGNORED)).sum()


class _Fixer(nn.Module):
    """Chooses a span's fix, and what that writes."""

    def __init__(self, shape: Network, labels: int) -> None:
        super().__init__()
        hidden = 2 * shape.width
        self.span = nn.Linear(2 * (2 * shape.upper + shape.width), hidden)
        self.types = nn.Embedding(labels, hidden)
        self.fixes = nn.Linear(hidden, FIXES)
        self.ways = nn.Embedding(WRITING_FIXES, hidden)
        self.query = nn.Linear(hidden, shape.width + 2)

    def read(self, first: Reading, last: Reading, labels: Tensor) -> SpanReading:
        hidden = self.span(torch.cat([first.states, first.vectors, last.states, last.vectors], dim=-1))
        return SpanReading(first, last, hidden + self.types((labels + 1) // 2))

    def fix_scores(self, spans: SpanReading) -> Tensor:
        return self.fixes(spans.hidden.relu()).float()

    def phrase_scores(self, spans: SpanReading, fixes: Tensor, language_model: _LanguageModel) -> Tensor:
        """[span, output], for one writing fix each."""
        first, last, hidden = spans
        # What lies on either side of the phrase, in the order of the writing fixes.
        lefts = [
            first.forwards_before,
            first.forwards_before,
            last.forwards,
            first.forwards_before,
            last.forwards_before,
        ]
        rights = [
            last.backwards_before,
            first.backwards,
            last.backwards_before,
            first.backwards_before,
            last.backwards_before,
        ]
        rows = torch.arange(len(fixes), device=fixes.device)
        expected = language_model.queries(torch.stack(lefts)[fixes, rows], torch.stack(rights)[fixes, rows])
        output = self.query((hidden + self.ways(fixes)).relu())
        scores = language_model.words(expected + output[:, 2:]).float()
        # The counts know rare words that the language model does not.
        trust, lead = output[:, :2, None].float().unbind(dim=1)
        bonus = _FIT_SCALE * lead + (0.5 + trust) * first.rival_scores.log_softmax(dim=-1)
        has_bonus = (first.rivals != UNKNOWN) & (fixes == REPLACE)[:, None]
        return scores.scatter_add(1, first.rivals, bonus.masked_fill(~has_bonus, 0))


class Checker(nn.Module):
    """With a pretrained encoder, the second BiLSTM also reads that one's states."""

    gains_by_bfloat16 = True

    def __init__(self, shape: Network, labels: int, sizes: Sizes, encoder: Any = None) -> None:
        super().__init__()
        self.encoder = encoder
        self.trial = shape.trial
        if encoder is not None and shape.freeze_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        self._writable = sizes.writable
        self._common_writable = min(_COMMON_WRITABLE, sizes.writable + 1)
        self.dropout = nn.Dropout(shape.dropout)
        self.words = nn.Embedding(
            self._common_writable + min(_COMMON_OTHERS, sizes.words - sizes.writable), shape.width
        )
        self.bare_words = nn.Embedding(sizes.bare_words + 1, shape.width)
        nn.init.normal_(self.words.weight, std=0.2)
        nn.init.normal_(self.bare_words.weight, std=0.2)
        self.letters = nn.Linear(SPELLING_FEATURES + SPACING_FEATURES, shape.width)
        self.lower = LstmPair(shape.width, shape.hidden)
        self.language_model = _LanguageModel(shape, sizes.outputs + 1)

        candidate = CANDIDATE_FEATURES + 1  # and its fit
        self.typed = nn.Linear(candidate + SURROUNDINGS, _RIVAL_WIDTH)
        self.rival = nn.Linear(candidate + len(SLIP_ODDS), _RIVAL_WIDTH)
        self.rival_score = nn.Linear(_RIVAL_WIDTH, 1)
        clues = candidate + SURROUNDINGS + FEATURES - SPELLING_FEATURES + _RIVAL_WIDTH + 1
        self.clues = nn.Sequential(nn.Linear(clues, shape.upper), nn.ReLU())
        encoded = 0 if encoder is None else encoder.config.hidden_size
        self.mix = nn.Linear(2 * shape.hidden + shape.width + shape.upper + encoded, 2 * shape.upper)
        self.upper = LstmPair(2 * shape.upper, shape.upper)
        output = nn.Linear(2 * shape.upper, labels)
        self.head = nn.Sequential(nn.Linear(2 * shape.upper, 2 * shape.upper), nn.ReLU(), output)
        with torch.no_grad():
            output.bias[0] = _FIRST_LEAD_OF_RIGHT
            self.rival_score.bias.fill_(-_FIRST_LEAD_OF_RIGHT)
        self.fixer = _Fixer(shape, labels)

    def _vectors(self, batch: Batch) -> Tensor:
        """Of each token by itself, so that a guess from the two sides cannot peek."""
        words = batch.words
        others = words - self._writable - 1 + self._common_writable
        rows = torch.where(words > self._writable, others, words.masked_fill(words >= self._common_writable, UNKNOWN))
        rows = partly_hidden(rows.masked_fill(rows >= self.words.num_embeddings, UNKNOWN), self.dropout)
        letters = self.letters(torch.cat([batch.features[..., :SPELLING_FEATURES], batch.evidence.spacing], -1).float())
        return (self.words(rows) + self.bare_words(batch.evidence.bare_words)).to(letters.dtype) + letters

    def _weigh(self, batch: Batch, queries: Tensor) -> tuple[Tensor, Tensor]:
        """Each rival's log-odds against the typed word; and all that the counts and the guess say of the token."""
        evidence = batch.evidence
        typed_words = batch.words.masked_fill(batch.words > self._writable, UNKNOWN)
        with torch.set_grad_enabled(torch.is_grad_enabled() and bool(self.trial.get("fit_grad"))):
            fits = self.language_model.fits(queries, torch.cat([typed_words[..., None], evidence.rivals], dim=-1))
        candidates = torch.cat([evidence.candidates / _LEVEL_SCALE, 1 + fits[..., None] / _FIT_SCALE], dim=-1)
        typed = torch.cat([candidates[..., 0, :], evidence.surroundings / _LEVEL_SCALE], dim=-1)
        slips = evidence.slips[..., None] == torch.arange(len(SLIP_ODDS), device=fits.device)
        rivals = torch.cat([candidates[..., 1:, :] - candidates[..., :1, :], slips], dim=-1)
        is_absent = evidence.rivals == UNKNOWN
        hidden = (self.rival(rivals) + self.typed(typed)[..., None, :]).relu()
        scores = self.rival_score(hidden)[..., 0].float().masked_fill(is_absent, _IMPOSSIBLE)
        weights = scores.detach().softmax(dim=-1).masked_fill(is_absent, 0).to(hidden.dtype)
        likeliest = (hidden * weights[..., None]).sum(dim=-2)
        odds = scores.logsumexp(dim=-1, keepdim=True).clamp(min=-3 * _FIT_SCALE) / _FIT_SCALE
        return scores, self.clues(torch.cat([typed, batch.features[..., SPELLING_FEATURES:], likeliest, odds], dim=-1))

    def _read(self, batch: Batch) -> tuple[Reading, Tensor]:
        """And each token's query to the language model."""
        vectors = self._vectors(batch)
        lower = without_padding(self.lower(vectors, batch.is_token), batch.is_token)
        if self.trial.get("drop"):
            lower = functional.dropout(lower, self.trial["drop"], self.training)
        forwards, backwards = lower.chunk(2, dim=-1)
        forwards_before = functional.pad(forwards, (0, 0, 1, -1))
        backwards_before = functional.pad(backwards, (0, 0, -1, 1))
        queries = self.language_model.queries(forwards_before, backwards_before)
        rival_scores, clues = self._weigh(batch, queries)
        parts = [lower, queries * vectors, clues]
        if self.encoder is not None:
            parts.append(self.dropout(encoder_states(self.encoder, batch)).to(vectors.dtype))
        mixed = self.mix(torch.cat(parts, dim=-1))
        states = mixed + self.upper(mixed, batch.is_token)
        rivals = batch.evidence.rivals.long()
        parts = [forwards_before, forwards, backwards_before, backwards, vectors, states, rivals, rival_scores]
        return Reading(*parts), queries

    def scores(self, batch: Batch) -> tuple[Tensor, Reading]:
        """Each token's scores for the labels, and what `fixer` needs of it."""
        reading, _ = self._read(batch)
        return self.head(reading.states), reading

    def _fixing_loss(self, batch: Batch, reading: Reading, labels: Tensor) -> Tensor:
        lessons = batch.lessons
        first = reading.at(lessons.span_firsts)
        spans = self.fixer.read(first, reading.at(lessons.span_lasts), labels[lessons.span_firsts].clamp(min=0))
        phrases = self.fixer.phrase_scores(spans, lessons.fixes.clamp(0, WRITING_FIXES - 1), self.language_model)
        return _summed_loss(self.fixer.fix_scores(spans), lessons.fixes) + _summed_loss(phrases, lessons.phrases)

    def forward(self, batch: Batch) -> Tensor:
        """The mean loss of the batch's tokens."""
        assert batch.labels is not None
        lessons = batch.lessons
        reading, queries = self._read(batch)
        guessed = queries.flatten(0, 1).index_select(0, lessons.guessed_at)
        loss = _summed_loss(self.head(reading.states), batch.labels)
        loss = loss + self.trial.get("rival", 0.3) * _summed_loss(
            functional.pad(reading.rival_scores, (1, 0)), lessons.candidates
        )
        loss = loss + self.trial.get("guess", 0.3) * self.language_model.summed_loss(guessed, lessons.guessed_words)
        loss = loss + self.trial.get("fix", 0.3) * self._fixing_loss(batch, reading.flattened(), batch.labels.flatten())
        return loss / (batch.labels != IGNORED).sum()
