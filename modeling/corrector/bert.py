"""A pretrained Chinese BERT, cut down to its tokens that are single characters."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.initialization import no_init_weights

from gecforge.modeling.corrector.vocabulary import PAD, SPECIALS
from gecforge.modeling.encoders import attention, pretrained, stored_config
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import CorrectorNetwork


def _new(config: Any) -> Any:
    config.update({"pad_token_id": PAD, "tie_word_embeddings": False})
    return transformers.AutoModelForMaskedLM.from_config(config, attn_implementation=attention())


def character_bert(name: str, layers: int | None) -> tuple[Any, str]:
    """With its masked-language head; and its characters."""
    whole, tokenizer = pretrained(name, layers, transformers.AutoModelForMaskedLM)
    if whole.config.model_type != "bert" or tokenizer.mask_token_id is None:
        raise GecforgeError(f"{name}: a corrector needs BERT's architecture, as in MacBERT or RoBERTa-wwm")
    single = sorted((number, token) for token, number in tokenizer.get_vocab().items() if len(token) == 1)
    specials = [getattr(tokenizer, f"{role}_token_id") for role in ("pad", "unk", "cls", "sep", "mask")]
    kept = torch.tensor(specials + [number for number, _ in single])
    weights = {
        key: tensor[kept] if "word_embeddings" in key or "decoder" in key or key == "cls.predictions.bias" else tensor
        for key, tensor in whole.state_dict().items()
    }
    whole.config.vocab_size = len(kept)
    with no_init_weights():
        cut = _new(whole.config)
    cut.load_state_dict(weights)
    return cut, "".join(token for _, token in single)


def random_bert(shape: CorrectorNetwork, characters: str) -> Any:
    sizes = {"hidden_size": shape.width, "intermediate_size": 4 * shape.width, "num_hidden_layers": shape.depth}
    return _new(
        transformers.BertConfig(vocab_size=SPECIALS + len(characters), num_attention_heads=shape.heads, **sizes)
    )


def stored_bert(folder: Path) -> Any:
    """Of the shape that a model's folder describes, for that model's weights."""
    with no_init_weights():
        return _new(stored_config(folder))
