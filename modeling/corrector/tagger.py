"""The edit tagger's network, and what it learns from a row.

It says of each character whether to keep, delete or replace it, and how many to append. The characters to write come
from the encoder's own masked-language head, which knows most of them before any training.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Indel, Levenshtein
from torch import Tensor, nn
from torch.nn import functional

from gecforge.modeling.corrector.vocabulary import END, MASK, PAD, SPECIALS, START, UNKNOWN, Vocabulary, padded
from gecforge.pipelines.languages.zh.analysis.sounds import sound_groups

KEEP, DELETE, REPLACE = range(3)
MOST_APPENDED = 2  # in one round
_IGNORED = -100
_MASKED = 0.15  # of the edits, shown as the gaps that prediction leaves to be filled


class Tagged(NamedTuple):
    """[sentence, place]. A mask's origin is the character that it hides, if any."""

    numbers: Tensor
    origins: Tensor
    actions: Tensor
    appended: Tensor
    written: Tensor


class EditTagger(nn.Module):
    sounds: Tensor

    def __init__(self, encoder: Any, vocabulary: Vocabulary, dropout: float) -> None:
        super().__init__()
        self.encoder, width = encoder, encoder.config.hidden_size
        encoder.cls.predictions.bias = None  # Its decoder has its own, and an unused one would stall several processes.
        self.judge = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(2 * width, 256), nn.GELU(), nn.Linear(256, 3 + MOST_APPENDED + 1)
        )
        with torch.no_grad():
            self.judge[-1].get_parameter("bias")[[KEEP, 3]] = 4.0  # Most characters are right.
        # A wrong character often sounds like the right one, which the encoder cannot know.
        groups = np.pad(sound_groups(vocabulary.characters), ((0, 0), (SPECIALS, 0)))
        self.register_buffer("sounds", torch.from_numpy(groups))
        self.sound_bonus = nn.Parameter(torch.full((len(groups),), 1.5))

    def states(self, numbers: Tensor) -> Tensor:
        return self.encoder.bert(input_ids=numbers, attention_mask=numbers != PAD).last_hidden_state

    def decisions(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """Scores of each place's action, and of how many characters follow it."""
        scores = self.judge(torch.cat([states, states.roll(-1, dims=1)], dim=-1)).float()
        return scores[..., :3], scores[..., 3:]

    def characters(self, states: Tensor, origins: Tensor) -> Tensor:
        """Scores of what to write at some places, in place of their origins."""
        own = self.sounds[:, origins, None]
        bonus = (((own == self.sounds[:, None]) & (own > 0)) * self.sound_bonus[:, None, None]).sum(dim=0)
        return self.encoder.cls(states).float() + bonus.scatter(1, origins[:, None], 0.0)

    def forward(self, batch: Tagged) -> Tensor:
        states, is_written = self.states(batch.numbers), batch.written != _IGNORED
        scores = *self.decisions(states), self.characters(states[is_written], batch.origins[is_written])
        wanted = batch.actions, batch.appended, batch.written[is_written]
        losses = (
            functional.cross_entropy(own.flatten(0, -2), labels.flatten(), reduction="sum")
            for own, labels in zip(scores, wanted, strict=True)
        )
        return torch.stack(list(losses)).sum() / (batch.numbers != PAD).sum()


def _places(
    text: str, edits: Sequence[dict[str, Any]], vocabulary: Vocabulary, shuffler: np.random.Generator
) -> list[list[int]]:
    """One list for each place, with the fields of Tagged."""
    places = [[[number, number, KEEP, 0, _IGNORED]] for number in [START, *vocabulary.numbers(text)]]
    for edit in edits:
        start, right = edit["start"], vocabulary.numbers(edit["replacement"])
        aligner, is_masked = Indel if edit["type"] == "order" else Levenshtein, shuffler.random() < _MASKED
        for action, at, source in aligner.editops(vocabulary.numbers(text[start : edit["end"]]), right).as_list():
            own = places[start + at + (action != "insert")]
            written = _IGNORED if action == "delete" or right[source] == UNKNOWN else right[source]
            if action == "delete":
                own[0][2] = DELETE
            elif action == "replace":
                own[0][::2] = (MASK, _IGNORED, written) if is_masked else (own[0][0], REPLACE, written)
            elif is_masked:
                own.append([MASK, PAD, _IGNORED, 0, written])
            else:
                own[-1][3] = min(own[-1][3] + 1, MOST_APPENDED)
    return [place for own in places for place in own] + [[END, END, _IGNORED, _IGNORED, _IGNORED]]


def tagged(rows: Sequence[dict[str, Any]], vocabulary: Vocabulary, seed: int, device: torch.device) -> Tagged:
    shuffler = np.random.default_rng(seed)
    fields = [list(zip(*_places(row["text"], row["edits"], vocabulary, shuffler), strict=True)) for row in rows]
    fills = PAD, PAD, _IGNORED, _IGNORED, _IGNORED
    return Tagged(*(padded([own[at] for own in fields], device, fill) for at, fill in enumerate(fills)))
