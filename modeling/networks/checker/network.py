"""The checker's network.

A first BiLSTM reads only the words, and guesses each from its two sides, as a language model. That guess and the counts
weigh the typed word against its candidates. A second BiLSTM reads all of this and labels the tokens. For a marked span,
the fixer then chooses a fix.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.batching import IGNORED
from gecforge.modeling.networks.checker.count_features import LEVELS_FOR_EACH_E, NGRAM_FEATURES, SURROUNDINGS
from gecforge.modeling.networks.checker.fixer import Fixer, TokenStates
from gecforge.modeling.networks.checker.fixes import WRITING_FIXES
from gecforge.modeling.networks.checker.inputs import SPACING_FEATURES, Sizes
from gecforge.modeling.networks.checker.language_model import COMMON_WRITABLE, LanguageModel
from gecforge.modeling.networks.tokens.inputs import TokenBatch
from gecforge.modeling.networks.tokens.layers import BiLstm, encoder_states, partly_hidden, without_padding
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN
from gecforge.pipelines.languages.features import TokenFeatures
from gecforge.schemas.detector import Network

_COMMON_OTHERS = 1500  # names, numbers and foreign words that have a vector
_FIRST_VECTOR_SIZE = 0.2
_CANDIDATE_WIDTH = 32
_LEVEL_SCALE = 3 * LEVELS_FOR_EACH_E  # which brings the counts' levels to about 1
_LOG_SCALE = 5.0  # and the same for log-probabilities
_LOWEST_LOG_ODDS = -15.0
_IMPOSSIBLE = -1e4  # a score that is finite in float16
_FIRST_LEAD_OF_RIGHT = 5.0  # Most tokens are right.

# The weights of the losses beside that of the labels.
_GUESSING_WEIGHT = 0.3
_CANDIDATES_WEIGHT = 0.3
_FIXING_WEIGHT = 0.3


def _summed_loss(scores: Tensor, answers: Tensor) -> Tensor:
    return functional.cross_entropy(scores.flatten(0, -2).float(), answers.flatten(), reduction="sum")


class _TokenVectors(nn.Module):
    """Embeds each token by itself, so that a guess from the two sides cannot peek."""

    def __init__(self, shape: Network, sizes: Sizes) -> None:
        super().__init__()
        self._spelling_features = sizes.language.SPELLING_FEATURES
        self._writable = sizes.writable
        self._common = min(COMMON_WRITABLE, sizes.writable + 1)
        self.hiding = nn.Dropout(shape.dropout)
        self.words = nn.Embedding(self._common + min(_COMMON_OTHERS, sizes.words - sizes.writable), shape.width)
        self.bare_words = nn.Embedding(sizes.bare_words + 1, shape.width)
        self.letters = nn.Linear(self._spelling_features + SPACING_FEATURES, shape.width)
        nn.init.normal_(self.words.weight, std=_FIRST_VECTOR_SIZE)
        nn.init.normal_(self.bare_words.weight, std=_FIRST_VECTOR_SIZE)

    def _rows(self, words: Tensor) -> Tensor:
        """Give each word's row of vectors. The common writable words come first, and then the common others."""
        among_writable = words.masked_fill(words >= self._common, UNKNOWN)
        among_others = self._common + words - self._writable - 1
        rows = torch.where(words <= self._writable, among_writable, among_others)
        return rows.masked_fill(rows >= self.words.num_embeddings, UNKNOWN)

    def forward(self, batch: TokenBatch) -> Tensor:
        words = self.words(partly_hidden(self._rows(batch.checker_inputs.read_as), self.hiding))
        features = torch.cat([batch.features[..., : self._spelling_features], batch.checker_inputs.spacing], dim=-1)
        letters = self.letters(features.float())
        return (words + self.bare_words(batch.checker_inputs.bare_words)).to(letters.dtype) + letters


class _CandidateScorer(nn.Module):
    """Weighs each token against its candidates, by their counts and by the language model's log-probabilities."""

    def __init__(self, width: int, language: TokenFeatures) -> None:
        super().__init__()
        self._slips = len(language.SLIP_PROBABILITIES)
        self._tags = language.TAG_FEATURES
        word = NGRAM_FEATURES + 1  # and its log-probability
        self.typed = nn.Linear(word + SURROUNDINGS, _CANDIDATE_WIDTH)
        self.rival = nn.Linear(word + self._slips, _CANDIDATE_WIDTH)  # reads a candidate; stored weights have this name
        self.score = nn.Linear(_CANDIDATE_WIDTH, 1)
        self.clues = nn.Linear(word + SURROUNDINGS + self._tags + _CANDIDATE_WIDTH + 1, width)
        nn.init.constant_(self.score.bias, -_FIRST_LEAD_OF_RIGHT)

    def forward(self, batch: TokenBatch, log_probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """Give each candidate's log-odds against the typed word, and a summary of all that is known of the token."""
        inputs = batch.checker_inputs
        scaled = 1 + log_probabilities[..., None] / _LOG_SCALE
        compared = torch.cat([inputs.ngrams / _LEVEL_SCALE, scaled], dim=-1)
        typed = torch.cat([compared[..., 0, :], inputs.surroundings / _LEVEL_SCALE], dim=-1)
        slips = inputs.slips[..., None] == torch.arange(self._slips, device=log_probabilities.device)
        leads = torch.cat([compared[..., 1:, :] - compared[..., :1, :], slips], dim=-1)
        hidden = (self.rival(leads) + self.typed(typed)[..., None, :]).relu()
        is_absent = inputs.candidates == UNKNOWN
        scores = self.score(hidden)[..., 0].float().masked_fill(is_absent, _IMPOSSIBLE)

        weights = scores.detach().softmax(dim=-1).masked_fill(is_absent, 0).to(hidden.dtype)
        likeliest = (hidden * weights[..., None]).sum(dim=-2)
        log_odds = scores.logsumexp(dim=-1, keepdim=True).clamp(min=_LOWEST_LOG_ODDS) / _LOG_SCALE
        clues = torch.cat([typed, batch.features[..., -self._tags :], likeliest, log_odds], dim=-1)
        return scores, self.clues(clues).relu()


class Checker(nn.Module):
    """With a pretrained encoder, the second BiLSTM also reads that one's states."""

    gains_by_bfloat16 = True

    def __init__(self, shape: Network, labels: int, sizes: Sizes, encoder: Any = None) -> None:
        super().__init__()
        self.encoder = encoder
        if encoder is not None and shape.freeze_embeddings:
            encoder.get_input_embeddings().requires_grad_(False)
        self._writable = sizes.writable
        self.vectors = _TokenVectors(shape, sizes)
        self.lower = BiLstm(shape.width, shape.hidden)
        self.language_model = LanguageModel(shape, sizes.outputs + 1)
        self.weigher = _CandidateScorer(shape.upper, sizes.language)
        both_ways = 2 * shape.upper
        encoded = 0 if encoder is None else encoder.config.hidden_size
        self.mix = nn.Linear(2 * shape.hidden + shape.width + shape.upper + encoded, both_ways)
        self.upper = BiLstm(both_ways, shape.upper)
        output = nn.Linear(both_ways, labels)
        with torch.no_grad():
            output.bias[0] = _FIRST_LEAD_OF_RIGHT
        self.head = nn.Sequential(nn.Linear(both_ways, both_ways), nn.ReLU(), output)
        self.fixer = Fixer(shape, labels)

    def _read(self, batch: TokenBatch) -> tuple[TokenStates, Tensor]:
        """Give each token's states, and its query to the language model."""
        vectors = self.vectors(batch)
        lower = without_padding(self.lower(vectors, batch.is_token), batch.is_token)
        forwards, backwards = lower.chunk(2, dim=-1)
        forwards_before = functional.pad(forwards, (0, 0, 1, -1))
        backwards_before = functional.pad(backwards, (0, 0, -1, 1))
        queries = self.language_model.queries(forwards_before, backwards_before)

        candidates = batch.checker_inputs.candidates.long()
        typed = batch.words.masked_fill(batch.words > self._writable, UNKNOWN)
        compared = torch.cat([typed[..., None], candidates], dim=-1)
        log_probabilities = self.language_model.log_probabilities(queries, compared)
        candidate_scores, clues = self.weigher(batch, log_probabilities)

        parts = [lower, queries * vectors, clues]
        if self.encoder is not None:
            parts.append(encoder_states(self.encoder, batch).to(vectors.dtype))
        mixed = self.mix(torch.cat(parts, dim=-1))
        token_states = TokenStates(
            forwards_before=forwards_before,
            forwards=forwards,
            backwards_before=backwards_before,
            backwards=backwards,
            vectors=vectors,
            states=mixed + self.upper(mixed, batch.is_token),
            candidates=candidates,
            candidate_scores=candidate_scores,
        )
        return token_states, queries

    def scores(self, batch: TokenBatch) -> tuple[Tensor, TokenStates]:
        """Score each token's labels, and give what `fixer` needs of it."""
        token_states, _ = self._read(batch)
        return self.head(token_states.states), token_states

    def _fixing_loss(self, batch: TokenBatch, token_states: TokenStates, labels: Tensor) -> Tensor:
        targets = batch.targets
        span_labels = labels[targets.span_firsts].clamp(min=0)
        spans = self.fixer.read(token_states.at(targets.span_firsts), token_states.at(targets.span_lasts), span_labels)
        phrases = self.fixer.phrase_scores(spans, targets.fixes.clamp(0, WRITING_FIXES - 1), self.language_model)
        return _summed_loss(self.fixer.fix_scores(spans), targets.fixes) + _summed_loss(phrases, targets.phrases)

    def forward(self, batch: TokenBatch) -> Tensor:
        """Give the mean loss of the batch's tokens."""
        assert batch.labels is not None
        targets = batch.targets
        token_states, queries = self._read(batch)
        guessed = queries.flatten(0, 1).index_select(0, targets.guessed_at)
        compared_scores = functional.pad(token_states.candidate_scores, (1, 0))  # The typed word's is 0.
        loss = (
            _summed_loss(self.head(token_states.states), batch.labels)
            + _GUESSING_WEIGHT * self.language_model.summed_loss(guessed, targets.guessed_words)
            + _CANDIDATES_WEIGHT * _summed_loss(compared_scores, targets.candidates)
            + _FIXING_WEIGHT * self._fixing_loss(batch, token_states.flattened(), batch.labels.flatten())
        )
        return loss / (batch.labels != IGNORED).sum()
