"""Cut a pretrained model down to the pieces that one language needs. Two thirds of XLM-R's weights are for others."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor

from gecforge.modeling.encoders import pretrained_model
from gecforge.modeling.second_opinion.judging import Parts
from gecforge.modeling.second_opinion.network import LONGEST_WINDOW
from gecforge.schemas.detector import MaskedShape
from gecforge.schemas.exceptions import GecforgeError

_ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
_TOKENIZERS = ("Unigram", "WordPiece")
_LEAST_USES = 3  # of a piece in the corpus. A rarer one is spelled in shorter pieces.
_LAST_ALPHABETIC = "\u206f"  # Single characters up to here stay, so that a name or a typo can always be spelled.
_WORD_SIGNS = "▁#"  # by which a piece shows that it starts a word, or goes on with one
# torch's name of each part of a layer, and transformers'.
_LAYER_PARTS = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


def _description(name: str, config: Any, tokenizer: Any) -> dict[str, Any]:
    """Give the tokenizer's own JSON, if the model is one that `MaskedModel` computes."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    description = json.loads(backend.to_str()) if backend else {"model": {}}
    is_like_bert = config.model_type in _ARCHITECTURES and config.hidden_act == "gelu" and config.tie_word_embeddings
    if not is_like_bert or description["model"].get("type") not in _TOKENIZERS:
        raise GecforgeError(
            f"{name}: a second opinion must be a masked language model such as BERT or XLM-R, "
            f"with a {' or '.join(_TOKENIZERS)} tokenizer"
        )
    return description | {"added_tokens": [], "post_processor": None, "padding": None, "truncation": None}


def _needed_pieces(tokenizer: Any, sentences: Iterable[list[str]], words: Sequence[str]) -> list[int]:
    def pieces_of(texts: list[str]) -> list[int]:
        encodings = tokenizer.backend_tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [piece for encoding in encodings for piece in encoding.ids]

    uses: Counter[int] = Counter()
    for some in sentences:
        uses.update(pieces_of(some))
    needed = {piece for piece, count in uses.items() if count >= _LEAST_USES}
    needed.update(pieces_of([form for word in words for form in (word, word.capitalize())]))
    for spelling, piece in tokenizer.get_vocab().items():
        letters = spelling.lstrip(_WORD_SIGNS)
        if len(letters) <= 1 and letters <= _LAST_ALPHABETIC:
            needed.add(piece)
    return sorted(needed.difference(tokenizer.all_special_ids) | {tokenizer.unk_token_id})


def _cut_tokenizer(description: dict[str, Any], kept: list[int]) -> Tokenizer:
    model = description["model"]
    if model["type"] == "Unigram":
        model |= {"vocab": [model["vocab"][piece] for piece in kept], "unk_id": kept.index(model["unk_id"])}
    else:
        spellings = {piece: spelling for spelling, piece in model["vocab"].items()}
        model["vocab"] = {spellings[piece]: number for number, piece in enumerate(kept)}
    return Tokenizer.from_str(json.dumps(description))


def _weights(model: Any, rows: list[int]) -> dict[str, Tensor]:
    """Give the model's weights under the names of `MaskedModel`, with only these rows of its vocabulary."""
    embeddings = model.base_model.embeddings
    is_bert = model.config.model_type == "bert"
    head = model.cls.predictions.transform if is_bert else model.lm_head
    first_place = 0 if is_bert else model.config.pad_token_id + 1
    places = embeddings.position_embeddings.weight[first_place : first_place + LONGEST_WINDOW]
    weights = {
        "pieces.weight": embeddings.word_embeddings.weight[rows],
        "places.weight": places + embeddings.token_type_embeddings.weight[0],
        "piece_biases.weight": model.get_output_embeddings().bias[rows, None],
    }
    modules = {"first_norm": embeddings.LayerNorm, "head.0": head.dense}
    modules["head.2"] = head.LayerNorm if is_bert else head.layer_norm
    for number, layer in enumerate(model.base_model.encoder.layer):
        modules |= {f"layers.{number}.{ours}": layer.get_submodule(theirs) for ours, theirs in _LAYER_PARTS.items()}
        attention = layer.attention.self
        for kind in ("weight", "bias"):
            projections = [getattr(each, kind) for each in (attention.query, attention.key, attention.value)]
            weights[f"layers.{number}.self_attn.in_proj_{kind}"] = torch.cat(projections)
    for name, module in modules.items():
        weights |= module.state_dict(prefix=f"{name}.")
    return {name: tensor.detach().half().contiguous() for name, tensor in weights.items()}


def cut_to_language(name: str, sentences: Iterable[list[str]], words: Sequence[str]) -> tuple[MaskedShape, Parts]:
    """Load a model by its hub name or its folder, and keep the pieces of a corpus and of some more words."""
    model, tokenizer = pretrained_model(name, None, transformers.AutoModelForMaskedLM, is_whole=True)
    config = model.config
    description = _description(name, config, tokenizer)
    kept = _needed_pieces(tokenizer, sentences, words)
    shape = MaskedShape(
        pieces=len(kept),
        width=config.hidden_size,
        inner=config.intermediate_size,
        heads=config.num_attention_heads,
        layers=config.num_hidden_layers,
        epsilon=config.layer_norm_eps,
    )
    rows = [*kept, tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.mask_token_id]
    return shape, Parts(_weights(model, rows), _cut_tokenizer(description, kept))
