"""Pretrained encoders and their tokenizers, through transformers. No pickle and no code of a model's own is loaded."""

from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.initialization import no_init_weights

from gecforge.schemas.errors import GecforgeError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def _without_pooler(encoder: Any) -> Any:
    """Its weights would get no gradient, which several processes cannot agree on."""
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


def attention() -> str | None:
    """On a processor, the backward pass of fused attention costs a fifth of a whole step."""
    return None if torch.cuda.is_available() else "eager"


def pretrained(name: str, layers: int | None, kind: Any = transformers.AutoModel) -> tuple[Any, Any]:
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
        options = {"use_safetensors": True, "trust_remote_code": False, "dtype": "float32"}
        encoder = kind.from_pretrained(name, config=config, attn_implementation=attention(), **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise GecforgeError(f"{name}: cannot load this encoder. Check its name and the network. ({cause})") from None
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id):
        raise GecforgeError(f"{name}: not an encoder of BERT's kind")
    return _without_pooler(encoder), tokenizer


def untrained(folder: Path, kind: Any = transformers.AutoModel) -> tuple[Any, Any]:
    """An encoder of the shape that a model's folder describes, for that model's weights."""
    options = {"trust_remote_code": False, "local_files_only": True}
    config = transformers.AutoConfig.from_pretrained(folder, **options)
    with no_init_weights():
        encoder = kind.from_config(config, trust_remote_code=False)
    return _without_pooler(encoder), transformers.AutoTokenizer.from_pretrained(folder, **options)
