"""A pretrained Chinese BERT, cut down to its tokens that are single characters."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.initialization import no_init_weights

from gecforge.modeling.encoders import prepared, pretrained, stored_config
from gecforge.modeling.networks.characters.vocabulary import PAD, SPECIALS
from gecforge.schemas.corrector import CorrectorNetwork
from gecforge.schemas.exceptions import GecforgeError

_SPECIAL_ROLES = ("pad", "unk", "cls", "sep", "mask")  # in the order of PAD, UNKNOWN, START, END and MASK


def _new(config: Any) -> Any:
    config.update({"pad_token_id": PAD, "tie_word_embeddings": False})
    return prepared(transformers.AutoModelForMaskedLM.from_config(config))


def _has_a_row_for_each_token(weight_name: str) -> bool:
    return "word_embeddings" in weight_name or "decoder" in weight_name or weight_name == "cls.predictions.bias"


def character_bert(name: str, layers: int | None) -> tuple[Any, str]:
    """Load a BERT with its masked-language head, and give its characters too."""
    whole, tokenizer = pretrained(name, layers, transformers.AutoModelForMaskedLM)
    if whole.config.model_type != "bert" or tokenizer.mask_token_id is None:
        raise GecforgeError(f"{name}: a corrector needs BERT's architecture, as in bert-base-chinese or MacBERT")
    characters = {number: token for token, number in tokenizer.get_vocab().items() if len(token) == 1}
    specials = [getattr(tokenizer, f"{role}_token_id") for role in _SPECIAL_ROLES]
    kept = torch.tensor(specials + sorted(characters))
    weights = {
        weight_name: tensor[kept] if _has_a_row_for_each_token(weight_name) else tensor
        for weight_name, tensor in whole.state_dict().items()
    }
    whole.config.vocab_size = len(kept)
    with no_init_weights():
        cut = _new(whole.config)
    cut.load_state_dict(weights)
    return cut, "".join(characters[number] for number in sorted(characters))


def random_bert(shape: CorrectorNetwork, characters: str) -> Any:
    """Build an untrained BERT, for a tagger without a pretrained encoder."""
    config = transformers.BertConfig(
        vocab_size=SPECIALS + len(characters),
        hidden_size=shape.width,
        intermediate_size=4 * shape.width,
        num_hidden_layers=shape.depth,
        num_attention_heads=shape.heads,
    )
    return _new(config)


def stored_bert(folder: Path) -> Any:
    """Build the BERT that a model's folder describes, ready for that model's weights."""
    with no_init_weights():
        return _new(stored_config(folder))
