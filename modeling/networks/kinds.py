"""The table of the kinds of model, and how a config or a folder finds its kind."""

from importlib import import_module
from pathlib import Path

from safetensors.torch import load_file

from gecforge.modeling.folders import reading
from gecforge.modeling.networks.protocol import Model, ModelCard, ModelConfig
from gecforge.schemas.detector import DetectorConfig
from gecforge.schemas.model import WEIGHTS
from gecforge.storage.model_card import checked_card
from gecforge.storage.paths import PathLike

# Each kind's folder, and the class in its model.py. Only the one in use is imported, since each loads its language.
KINDS = {
    "checker": "CheckerModel",
    "token_tagger": "TokenTaggerModel",
    "edit_tagger": "EditTaggerModel",
    "speller": "SpellerModel",
    "seq2seq": "Seq2SeqModel",
    "reverse": "ReverseModel",
}


def kind_of(config: ModelConfig) -> str:
    """Name the kind that a config asks for. In users' files, "tagger" stands for three of them."""
    named = config.network.kind
    if named != "tagger":
        return named if named in KINDS else "seq2seq"
    if isinstance(config, DetectorConfig):
        return "token_tagger"
    return "reverse" if config.reverse else "edit_tagger"


def model_class(config: ModelConfig) -> type[Model]:
    kind = kind_of(config)
    return getattr(import_module(f"gecforge.modeling.networks.{kind}.model"), KINDS[kind])


def load_model(card_class: type[ModelCard], folder: PathLike) -> Model:
    """Check the folder's files against its card, and load the model onto the CPU."""
    card = checked_card(card_class, folder)
    with reading(folder):
        model = model_class(card.config).from_folder(card, folder)
        model.network.load_state_dict(load_file(Path(folder, WEIGHTS)))
    return model
