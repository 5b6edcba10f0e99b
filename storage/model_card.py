"""Open the file that says what a model's folder holds."""

from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.model import Card
from gecforge.storage.ownership import Kind
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

AnyCard = TypeVar("AnyCard", bound=Card)

_MODEL_FILES = ("model.safetensors", "curves.json")
# What `transformers` saves for an encoder and its tokenizer. A card of format 1 does not list them.
_ENCODER_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "vocab.txt",
    "vocab.json",
    "merges.txt",
    "bpe.codes",
    "dict.txt",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
)


def read_card(kind: type[AnyCard], folder: PathLike | Place) -> AnyCard:
    """The card of a detector or a corrector."""
    path = Path(str(folder), kind.FILE)
    try:
        return kind.model_validate_json(path.read_bytes())
    except OSError as error:
        raise GecforgeError(f"{folder}: not a gecforge {path.stem} ({kind.FILE}: {error.strerror})") from None
    except ValidationError as error:
        raise invalid(f"{path} is damaged, or from a later gecforge", error) from None


def model_files(card: type[Card], folder: Place) -> set[str]:
    """The path of every file that gecforge wrote for the model in `folder`."""
    if listed := getattr(read_card(card, folder), "files", None):
        return {*listed, *_MODEL_FILES}
    has_encoder = (folder / "encoder/config.json").size() is not None
    return {*_MODEL_FILES, *(f"encoder/{name}" for name in _ENCODER_FILES if has_encoder)}


def model_kind(card: type[Card]) -> Kind:
    """For `staged`: the folder of a model with this kind of card."""
    return Kind("model", card.FILE, partial(model_files, card))
