"""Open the file that says what a model's folder holds, and tell from it whether the model may be shared."""

import codecs
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.licenses import open_license
from gecforge.schemas.manifest import MANIFEST
from gecforge.schemas.model import ENCODER, README, WEIGHTS, Card
from gecforge.storage.model_checks import check_files, is_as_saved
from gecforge.storage.ownership import Kind
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

AnyCard = TypeVar("AnyCard", bound=Card)

_MODEL_FILES = (WEIGHTS, "curves.json")
# What `transformers` 5 saves for a tokenizer that has no tokenizer.json, such as PhoBERT's or BARTpho's.
_VOCABULARY_FILES = ("vocab.txt", "bpe.codes", "dict.txt", "sentencepiece.bpe.model", "added_tokens.json")
_OTHER_FOLDERS = {
    CorrectorCard.FILE: "it is a Chinese corrector",
    DetectorCard.FILE: "it is a Vietnamese checker",
    MANIFEST: "it is a dataset, from which `gecforge train` makes a model",
}
_SHARING_WARNING = (
    "This model holds its training text: sentences can be read back from it, and {}. "
    "Share it only with those who may read that text."
)


def holds_model(kind: type[Card], folder: PathLike) -> bool:
    """Whether the folder has this kind of card."""
    return Path(folder, kind.FILE).exists()


def _what_else(path: Path) -> str | None:
    """What users give in place of the model that a command needs."""
    if path.is_file():
        return "it is a file, and the model's folder comes first"
    return next((what for name, what in _OTHER_FOLDERS.items() if (path / name).is_file()), None)


def read_card(kind: type[AnyCard], folder: PathLike | Place) -> AnyCard:
    """The card of a detector or a corrector."""
    path = Path(str(folder), kind.FILE)
    try:
        # Some editors add a byte-order mark when a threshold is changed.
        return kind.model_validate_json(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except OSError as error:
        wanted = path.stem
        cause = f"{kind.FILE}: {error.strerror}"
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            cause = _what_else(path.parent) or f"there is no {DetectorCard.FILE} or {CorrectorCard.FILE}"
            if not any(holds_model(card, path.parent) for card in (DetectorCard, CorrectorCard)):
                wanted = "model"
        raise GecforgeError(f"{folder}: not a gecforge {wanted} ({cause})") from None
    except ValidationError as error:
        raise invalid(f"{path} is damaged, or from a later gecforge", error) from None


def card_in(folder: PathLike) -> CorrectorCard | DetectorCard:
    """Read the card of a model of either kind."""
    return read_card(CorrectorCard, folder) if holds_model(CorrectorCard, folder) else read_card(DetectorCard, folder)


def checked_card(kind: type[AnyCard], folder: PathLike) -> AnyCard:
    """The card of a model that is about to be loaded. Raises if one of the model's files is not as it was saved."""
    card = read_card(kind, folder)
    check_files(folder, card)
    return card


def model_files(card: type[Card], folder: Place) -> set[str]:
    """The path of every file that gecforge wrote for the model in `folder`, or that a new model would replace."""
    listed = read_card(card, folder).files
    names = listed or [f"{ENCODER}/{name}" for name in _format_1_encoder_files(folder / ENCODER)]
    readme = [] if (folder / README).size() is None else [README]
    return {*names, *_MODEL_FILES, *readme}


def _format_1_encoder_files(encoder: Place) -> list[str]:
    """List the encoder's files of a model of format 1, whose card does not."""
    if (encoder / "config.json").size() is None:
        return []
    if (encoder / "tokenizer_config.json").size() is None:
        return ["config.json"]
    is_one_file = (encoder / "tokenizer.json").size() is not None
    return ["config.json", "tokenizer_config.json", *(["tokenizer.json"] if is_one_file else _VOCABULARY_FILES)]


def _checksums_of_edited(card: type[Card], folder: Place) -> dict[str, str]:
    """The checksums that the model's files no longer have. A change of line endings is no edit."""
    present = {name for name in model_kind(card).files_in(folder) if (folder / name).size() is not None}
    # A README that has no checksum is the user's own, and is refused before training as an edited one is.
    saved = {README: ""} | read_card(card, folder).checksums
    return {name: saved[name] for name in present & saved.keys() if not is_as_saved(folder / name, saved[name])}


def model_kind(card: type[Card]) -> Kind:
    """Describe to `staged` the folder of a model with this kind of card."""
    return Kind("model", card.FILE, partial(model_files, card), checksums=partial(_checksums_of_edited, card))


def sharing_warning(folder: PathLike) -> str | None:
    """Say why the model in `folder` may not be shared with everyone. None means that its text is no obstacle.

    A model that gives its training text back is under that text's terms.
    """
    card = card_in(folder)
    if not card.holds_text:
        return None
    if not card.training_data:
        return _SHARING_WARNING.format("its card does not say where that text is from")
    is_open = [open_license(source.license) is not None for source in card.sources]
    if all(is_open):
        return None
    return _SHARING_WARNING.format(f"{'some of ' if any(is_open) else ''}that text is not known to be open")
