"""The part of the checker that guesses what stands between the states on the two sides of a gap."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.batching import IGNORED
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN
from gecforge.schemas.detector import Network

# So many ids, from UNKNOWN on, have a vector and can be guessed. Rarer words are known by letters and counts.
COMMON_WRITABLE = 4096
# This weight keeps the scores near their log-probabilities, so that prediction needs no softmax over all words
# (Devlin et al., 2014).
_NORMALISING_WEIGHT = 0.05


class LanguageModel(nn.Module):
    """`words` scores each word and phrase that may be suggested, for a query."""

    def __init__(self, shape: Network, outputs: int) -> None:
        super().__init__()
        self._common = min(COMMON_WRITABLE, outputs)
        hidden = 2 * shape.width
        self.gap = nn.Sequential(nn.Linear(2 * shape.hidden, hidden), nn.ReLU(), nn.Linear(hidden, shape.width))
        self.words = nn.Linear(shape.width, outputs)
        nn.init.constant_(self.words.bias, -math.log(self._common))

    def queries(self, forwards: Tensor, backwards: Tensor) -> Tensor:
        """Make the query of a gap from the states that have read up to it."""
        return self.gap(torch.cat([forwards, backwards], dim=-1))

    def _without_rare(self, words: Tensor) -> Tensor:
        return words.masked_fill(words >= self._common, UNKNOWN)

    @torch.no_grad()
    def log_probabilities(self, queries: Tensor, words: Tensor) -> Tensor:
        """Approximate the log-probability of each of a few words, as [..., word]."""
        words = self._without_rare(words)
        vectors = functional.embedding(words, self.words.weight).to(queries.dtype)
        return (vectors * queries[..., None, :]).sum(dim=-1).float() + self.words.bias[words]

    def summed_loss(self, queries: Tensor, words: Tensor) -> Tensor:
        """Give the summed loss of guessing one word for each query."""
        scores = functional.linear(queries, self.words.weight[: self._common], self.words.bias[: self._common]).float()
        log_probabilities = scores.log_softmax(dim=-1)
        log_totals = scores[:, 0] - log_probabilities[:, 0]
        loss = functional.nll_loss(log_probabilities, self._without_rare(words), reduction="sum")
        return loss + _NORMALISING_WEIGHT * (log_totals.square() * (words != IGNORED)).sum()
