"""Save what rebuilds an encoder and its tokenizer, and nothing else.

transformers writes back every key that it was given, such as the folder that a model was fine-tuned in, or a token for
the Hub. So only keys that are known to describe the network are kept.
"""

import json
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

import transformers

_NAME = re.compile(r"[a-z0-9_]{1,32}")  # of an activation, or of a kind of attention
_SPECIAL_TOKENS = {f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")}
_TOKENIZER_TEXTS = _SPECIAL_TOKENS | {"tokenizer_class", "backend", "added_tokens_decoder"}
_TOKENIZER_SETTINGS = {
    "add_prefix_space",
    "clean_up_tokenization_spaces",
    "do_basic_tokenize",
    "do_lower_case",
    "keep_accents",
    "model_max_length",
    "normalization",
    "remove_space",
    "split_by_punct",
    "split_special_tokens",
    "strip_accents",
    "tokenize_chinese_chars",
    "trim_offsets",
}


def _is_setting(value: Any) -> bool:
    """Accept numbers and short names, alone or in lists and tables, but no path, address or sentence."""
    if isinstance(value, dict):
        return all(_is_setting(key) and _is_setting(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_setting, value))
    return bool(_NAME.fullmatch(value)) if isinstance(value, str) else value is None or isinstance(value, int | float)


def _architecture(config: Any) -> dict[str, Any]:
    """Keep the keys that this kind of encoder adds to those of every model, which are about tasks and origins."""
    keys = type(config)().to_dict().keys() - transformers.PreTrainedConfig().to_dict().keys()
    keys |= {"pad_token_id", "tie_word_embeddings", "is_decoder", "add_cross_attention"}
    kept = {key: value for key, value in config.to_dict().items() if key in keys and _is_setting(value)}
    return {"model_type": config.model_type} | kept


def _write_json(path: Path, value: dict[str, Any]) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1, sort_keys=True) + "\n", encoding="utf-8")


def _save_tokenizer(folder: Path, tokenizer: Any) -> list[str]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        tokenizer.save_pretrained(scratch)
        # tokenizer.json is whole. A SentencePiece model beside it would hold the paths that it was trained from.
        is_whole = Path(scratch, "tokenizer.json").exists()
        wanted = ["tokenizer.json"] if is_whole else [*tokenizer.vocab_files_names.values(), "added_tokens.json"]
        names = [name for name in wanted if Path(scratch, name).exists()]
        for name in names:
            shutil.copyfile(Path(scratch, name), folder / name)
        settings = json.loads(Path(scratch, "tokenizer_config.json").read_bytes())
    kept = {key: value for key, value in settings.items() if key in _TOKENIZER_TEXTS | _TOKENIZER_SETTINGS}
    _write_json(folder / "tokenizer_config.json", kept)
    return [*names, "tokenizer_config.json"]


def save_encoder_files(folder: Path, config: Any, tokenizer: Any = None) -> list[str]:
    """Write the encoder's config and its tokenizer, and give the names of the files."""
    folder.mkdir(exist_ok=True)
    _write_json(folder / "config.json", _architecture(config))
    return ["config.json", *([] if tokenizer is None else _save_tokenizer(folder, tokenizer))]
