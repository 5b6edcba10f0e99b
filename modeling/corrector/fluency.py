"""How fluent a language model finds a sentence: 1 / (1 + H), for its mean cross-entropy H (Ge et al., 2018)."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from torch.nn import functional

from gecforge.modeling.corrector.vocabulary import padded
from gecforge.modeling.data import length_batches
from gecforge.modeling.encoders import loading, pretrained_model
from gecforge.modeling.weights import device_of, place, predicting

_STRIDE = 7  # A masked model is asked for every seventh token at once, as in its training.
_BATCH, _TOKENS, _LONGEST = 64, 1024, 512


class Fluency(torch.nn.Module):
    """Any masked or causal model, by its hub name or folder."""

    def __init__(self, name: str, device: str | None = None) -> None:
        super().__init__()
        with loading(name):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        self._is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not (
            getattr(config, "is_decoder", False) or config.is_encoder_decoder
        )
        kind = transformers.AutoModelForMaskedLM if self._is_masked else transformers.AutoModelForCausalLM
        self.encoder, self._tokenizer = pretrained_model(name, None, kind)
        place(self, device)

    def _masked_losses(self, numbers: torch.Tensor, is_token: torch.Tensor) -> torch.Tensor:
        places = torch.arange(numbers.shape[1], device=numbers.device)
        is_inner, losses = (
            is_token & is_token.roll(-1, dims=1) & (places > 0),
            torch.zeros(numbers.shape, device=numbers.device),
        )
        is_inner[:, -1] = False
        for phase in range(_STRIDE):
            asked = is_inner & (places % _STRIDE == phase)
            logits = self.encoder(
                numbers.masked_fill(asked, self._tokenizer.mask_token_id), attention_mask=is_token
            ).logits
            losses[asked] = functional.cross_entropy(logits[asked].float(), numbers[asked], reduction="none")
        return losses.sum(dim=1) / is_inner.sum(dim=1).clamp(min=1)

    def _causal_losses(self, numbers: torch.Tensor, is_token: torch.Tensor) -> torch.Tensor:
        logits, asked = self.encoder(numbers, attention_mask=is_token).logits[:, :-1].float(), is_token[:, 1:]
        losses = functional.cross_entropy(logits.mT, numbers[:, 1:], reduction="none")
        return (losses * asked).sum(dim=1) / asked.sum(dim=1).clamp(min=1)

    def forward(self, sentences: Sequence[str]) -> list[float]:
        lines = self._tokenizer(list(sentences), truncation=True, max_length=_LONGEST)["input_ids"] if sentences else []
        losses, losses_of = np.zeros(len(lines)), self._masked_losses if self._is_masked else self._causal_losses
        with predicting(self):
            for rows in length_batches(np.array(list(map(len, lines))), _BATCH, _TOKENS):
                numbers = padded([lines[row] or [0] for row in rows], device_of(self), -1)
                losses[rows] = losses_of(numbers.clamp(min=0), numbers >= 0).cpu().numpy()
        return (1 / (1 + losses)).tolist()
