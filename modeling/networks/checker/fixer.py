"""The part of the checker that chooses a marked span's fix, and what that fix writes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gecforge.modeling.networks.checker.fixes import FIXES, REPLACE, WRITING_FIXES
from gecforge.modeling.networks.checker.language_model import LanguageModel
from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN
from gecforge.schemas.detector import Network

_LEAD_SCALE = 5.0  # A candidate needs a lead of several nats over the other words, which this makes quick to learn.
_FIRST_TRUST = 0.5  # in the candidates' own scores


class TokenStates(NamedTuple):
    """All that the fixer needs of some tokens. Each tensor is [..., channel]."""

    forwards_before: Tensor  # the first BiLSTM's state before it has read the token
    forwards: Tensor  # and after
    backwards_before: Tensor
    backwards: Tensor
    vectors: Tensor
    states: Tensor  # of the second BiLSTM
    candidates: Tensor
    candidate_scores: Tensor

    def flattened(self) -> "TokenStates":
        """Turn [sentence, token, channel] into [token, channel]."""
        return TokenStates(*(part.flatten(0, 1) for part in self))

    def at(self, places: Tensor) -> "TokenStates":
        return TokenStates(*(part.index_select(0, places) for part in self))


class SpanStates(NamedTuple):
    """The states of spans: those of the first and the last token of each, and its own."""

    first: TokenStates
    last: TokenStates
    hidden: Tensor

    def at(self, spans: Tensor) -> "SpanStates":
        return SpanStates(self.first.at(spans), self.last.at(spans), self.hidden.index_select(0, spans))

    def sides(self, fixes: Tensor) -> tuple[Tensor, Tensor]:
        """Give the states on the left and the right of what each span's fix writes."""
        first, last, _ = self
        by_fix = [
            (first.forwards_before, last.backwards_before),  # in place of the span
            (first.forwards_before, first.backwards),  # before it
            (last.forwards, last.backwards_before),  # after it
            (first.forwards_before, first.backwards_before),  # in place of its first word
            (last.forwards_before, last.backwards_before),  # and of its last
        ]
        lefts, rights = map(torch.stack, zip(*by_fix, strict=True))
        rows = torch.arange(len(fixes), device=fixes.device)
        return lefts[fixes, rows], rights[fixes, rows]


class Fixer(nn.Module):
    """Scores the fixes of fixes.py."""

    def __init__(self, shape: Network, labels: int) -> None:
        super().__init__()
        hidden = 2 * shape.width
        self.span = nn.Linear(2 * (2 * shape.upper + shape.width), hidden)
        self.types = nn.Embedding((labels + 1) // 2, hidden)
        self.fixes = nn.Linear(hidden, FIXES)
        self.ways = nn.Embedding(WRITING_FIXES, hidden)
        self.query = nn.Linear(hidden, shape.width)
        self.rival_bonus = nn.Linear(hidden, 2)  # for candidates; stored weights have this name

    def read(self, first: TokenStates, last: TokenStates, labels: Tensor) -> SpanStates:
        hidden = self.span(torch.cat([first.states, first.vectors, last.states, last.vectors], dim=-1))
        return SpanStates(first, last, hidden + self.types((labels + 1) // 2))

    def fix_scores(self, spans: SpanStates) -> Tensor:
        """Score every fix, as [span, fix]."""
        return self.fixes(spans.hidden.relu()).float()

    def phrase_scores(self, spans: SpanStates, fixes: Tensor, language_model: LanguageModel) -> Tensor:
        """Score what one writing fix of each span might write, as [span, word or phrase]."""
        hidden = (spans.hidden + self.ways(fixes)).relu()
        scores = language_model.words(language_model.queries(*spans.sides(fixes)) + self.query(hidden)).float()
        # The counts know rare words that the language model does not.
        trust, lead = self.rival_bonus(hidden).float().split(1, dim=1)
        bonus = _LEAD_SCALE * lead + (_FIRST_TRUST + trust) * spans.first.candidate_scores.log_softmax(dim=-1)
        has_bonus = (spans.first.candidates != UNKNOWN) & (fixes == REPLACE)[:, None]
        return scores.scatter_add_(1, spans.first.candidates, bonus.masked_fill(~has_bonus, 0))
