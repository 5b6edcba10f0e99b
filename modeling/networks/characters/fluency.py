"""How fluent a language model finds a sentence: 1 / (1 + H), for its mean cross-entropy H (Ge et al., 2018)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn import functional

from gecforge.modeling.batching import FLUENCY, Ragged, length_limit, with_progress
from gecforge.modeling.devices import device_of, is_accelerator, place, predicting, to_device
from gecforge.modeling.encoders import pretrained_config, pretrained_model
from gecforge.modeling.memory import within_memory

_STRIDE = 7  # A masked model is asked for every seventh token at once, as in its training.
_NO_TOKEN = -1


def _mean_losses(logits: Tensor, wanted: Tensor, is_asked: Tensor, counts: Tensor) -> Tensor:
    """Sum each sentence's cross-entropy at the places asked, and divide it by its count."""
    losses = functional.cross_entropy(logits.float().flatten(0, 1), wanted.flatten(), reduction="none")
    return losses.view_as(wanted).masked_fill(~is_asked, 0).sum(dim=1) / counts.clamp(min=1)


class Fluency(torch.nn.Module):
    """Scores sentences with any masked or causal model, which is given by its hub name or its folder."""

    def __init__(self, name: str, device: str | None = None) -> None:
        super().__init__()
        config = pretrained_config(name)
        is_decoder = getattr(config, "is_decoder", False) or config.is_encoder_decoder
        self._is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not is_decoder
        kind = transformers.AutoModelForMaskedLM if self._is_masked else transformers.AutoModelForCausalLM
        self.encoder, self._tokenizer = pretrained_model(name, None, kind)
        place(self, device)
        self._batcher = FLUENCY.batcher(is_accelerator(device_of(self)), length_limit(self.encoder))

    def _masked_losses(self, ids: Tensor, is_token: Tensor) -> Tensor:
        places = torch.arange(ids.shape[1], device=ids.device)
        lengths = is_token.sum(dim=1)
        is_inner = (places > 0) & (places < lengths[:, None] - 1)
        losses = torch.zeros(len(ids), device=ids.device)
        for phase in range(min(_STRIDE, len(places))):
            masked = ids.masked_fill(is_inner & (places % _STRIDE == phase), self._tokenizer.mask_token_id)
            logits = self.encoder(masked, attention_mask=is_token).logits
            asked = slice(phase, None, _STRIDE)
            losses += _mean_losses(logits[:, asked], ids[:, asked], is_inner[:, asked], is_inner.sum(dim=1))
        return losses

    def _causal_losses(self, ids: Tensor, is_token: Tensor) -> Tensor:
        logits = self.encoder(ids, attention_mask=is_token).logits
        return _mean_losses(logits[:, :-1], ids[:, 1:], is_token[:, 1:], is_token[:, 1:].sum(dim=1))

    def forward(self, sentences: Sequence[str]) -> list[float]:
        if not sentences:
            return []
        tokenized = self._tokenizer(list(sentences), truncation=True, max_length=self._batcher.widest)["input_ids"]
        lines = Ragged.of([line or [0] for line in tokenized])
        return within_memory(self, partial(self._fluencies, lines))

    def _fluencies(self, lines: Ragged) -> list[float]:
        losses_of = self._masked_losses if self._is_masked else self._causal_losses
        losses = np.zeros(len(lines.lengths))
        with predicting(self):
            for slot in with_progress(self._batcher.plan(lines.lengths)):
                ids = to_device(lines.padded(slot, _NO_TOKEN), device_of(self))
                batch_losses = losses_of(ids.clamp(min=0), ids != _NO_TOKEN)
                losses[slot.members] = batch_losses[: len(slot.members)].cpu().numpy()
        return (1 / (1 + losses)).tolist()
