"""Pretrained encoders and their tokenizers, through transformers. No code of a model's own is ever run."""

import errno
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub.constants import HF_HUB_CACHE
from safetensors import SafetensorError
from torch import Tensor
from transformers.initialization import no_init_weights
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from gecforge.modeling.devices import is_accelerator, plain_attention, prefers_plain_attention
from gecforge.modeling.training.disk import error_number
from gecforge.schemas.exceptions import GecforgeError

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
# Otherwise, loading a .bin file from the Hub asks a service there to convert it, in a thread that outlives the command.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")

_OUR_ATTENTION = "gecforge"


def _attention(
    module: torch.nn.Module,
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    attention_mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    if not prefers_plain_attention(module, queries):
        return sdpa_attention_forward(module, queries, keys, values, attention_mask, **options)
    scale = options.get("scaling")
    mixed = plain_attention(queries, keys, values, attention_mask, scale=scale, dropout=options.get("dropout", 0.0))
    return mixed.transpose(1, 2).contiguous(), None


def _attention_mask(**options: Any) -> Tensor | None:
    """transformers leaves out a mask that hides nothing. To learn that, it would wait for the device in every step."""
    if is_accelerator(torch.device(options.get("device", "cpu"))):
        options["allow_is_bidirectional_skip"] = False
    return sdpa_mask(**options | {"allow_is_causal_skip": False})


transformers.AttentionInterface.register(_OUR_ATTENTION, _attention)
transformers.AttentionMaskInterface.register(_OUR_ATTENTION, _attention_mask)


def prepared(encoder: Any) -> Any:
    """Give the encoder our attention, if its architecture lets one choose, and remove its pooler.

    A pooler's weights would get no gradient, which several processes cannot agree on.
    """
    if encoder.config._attn_implementation == "sdpa":
        encoder.set_attn_implementation(_OUR_ATTENTION)
    if getattr(encoder, "pooler", None) is not None:
        encoder.pooler = None
    return encoder


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn any failure to load a pretrained model in the block into a message that names it."""
    try:
        yield
    except pickle.UnpicklingError:
        raise GecforgeError(f"{name}: its .bin file holds more than weights, or is damaged, and was not run") from None
    except (OSError, ValueError, RuntimeError, EOFError, SafetensorError) as error:
        number = error_number(error) or error_number(error.__cause__ or error)
        if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise GecforgeError(f"{HF_HUB_CACHE}: cannot download {name} here: {os.strerror(number)}") from None
        cause = str(error).partition("\n")[0]
        raise GecforgeError(f"{name}: cannot load this encoder. Check its name and the network. ({cause})") from None


def pretrained_config(name: str) -> Any:
    """Read the config of a model that is given by its hub name or its folder."""
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise GecforgeError(f"{name}: cannot load this encoder, since there is no such folder")
    with loading(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def pretrained_model(name: str, layers: int | None, kind: Any, *, is_whole: bool = False) -> tuple[Any, Any]:
    """Load a model of an Auto class of transformers, cut to its first `layers`, and its tokenizer.

    safetensors weights are preferred. A .bin file goes through torch's `weights_only`, which refuses all but tensors.
    With `is_whole`, no part of the model may be left untrained.
    """
    config = pretrained_config(name)
    if layers:
        config.num_hidden_layers = min(layers, config.num_hidden_layers)
    with loading(name):
        model, loaded = kind.from_pretrained(
            name,
            config=config,
            weights_only=True,
            trust_remote_code=False,
            # Or else, once on CUDA, it fetches compiled kernels from the Hub and runs them, and fails when offline.
            use_kernels=False,
            dtype="float32",
            output_loading_info=True,
        )
        if is_whole and loaded["missing_keys"]:
            raise GecforgeError(f"{name}: its files lack {min(loaded['missing_keys'])}, so it cannot fill a mask")
        return model, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def pretrained(name: str, layers: int | None, kind: Any = transformers.AutoModel) -> tuple[Any, Any]:
    """Load an encoder of BERT's kind that is ready to train, and its tokenizer."""
    encoder, tokenizer = pretrained_model(name, layers, kind)
    if None in (tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.pad_token_id, tokenizer.unk_token_id):
        raise GecforgeError(f"{name}: not an encoder of BERT's kind")
    return prepared(encoder), tokenizer


def stored_config(folder: Path) -> Any:
    """Read the config in the encoder's folder within a model's."""
    return transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False, local_files_only=True)


def untrained(folder: Path) -> tuple[Any, Any]:
    """Build the encoder that a model's folder describes, ready for that model's weights, and load its tokenizer."""
    with no_init_weights():
        encoder = transformers.AutoModel.from_config(stored_config(folder), trust_remote_code=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
    return prepared(encoder), tokenizer
