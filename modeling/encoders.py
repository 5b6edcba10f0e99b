"""Pretrained encoders and their tokenizers, through transformers. No pickle and no code of a model's own is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.initialization import no_init_weights

from gecforge.schemas.exceptions import GecforgeError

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


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise GecforgeError(f"{name}: cannot load this encoder. Check its name and the network. ({cause})") from None


def pretrained_model(name: str, layers: int | None, kind: Any) -> tuple[Any, Any]:
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if layers:
            config.num_hidden_layers = min(layers, config.num_hidden_layers)
        options = {"use_safetensors": True, "trust_remote_code": False, "dtype": "float32"}
        model = kind.from_pretrained(name, config=config, attn_implementation=attention(), **options)
        return model, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def pretrained(name: str, layers: int | None, kind: Any = transformers.AutoModel) -> tuple[Any, Any]:
    encoder, tokenizer = pretrained_model(name, layers, kind)
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id):
        raise GecforgeError(f"{name}: not an encoder of BERT's kind")
    return _without_pooler(encoder), tokenizer


def stored_config(folder: Path) -> Any:
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False, local_files_only=True)


def untrained(folder: Path) -> tuple[Any, Any]:
    """An encoder of the shape that a model's folder describes, for that model's weights."""
    with no_init_weights():
        encoder = transformers.AutoModel.from_config(stored_config(folder), trust_remote_code=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
    return _without_pooler(encoder), tokenizer
