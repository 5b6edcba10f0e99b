"""Choose a run's config, load it, and say why it was chosen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow.compute as pc
from pydantic import ValidationError

from gecforge.modeling.hardware import find_hardware
from gecforge.modeling.training.data import Rows
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig
from gecforge.schemas.detector import DetectorConfig
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.model import Config
from gecforge.storage.dataset import read_manifest
from gecforge.storage.model_card import read_card
from gecforge.storage.paths import PathLike, read_settings

AnyConfig = TypeVar("AnyConfig", bound=Config)
_CONFIGS = Path(__file__).parent / "configs"
BUILT_IN: dict[type[Config], Path] = {DetectorConfig: _CONFIGS / "detector", CorrectorConfig: _CONFIGS / "corrector"}
_GPU_CONFIGS = ("gpu", "spelling-gpu")
_WITH_A_SPELLER = ("gpu", "laptop", "tiny")  # Each has a twin, such as spelling-gpu.
_SAMPLE_ROWS = 5000
_LEAST_TYPO_SHARE = 0.98  # of the edits. Real lists of typos hold a few dropped or doubled characters.


def default_config() -> str:
    """Name the built-in config that suits the hardware."""
    return "gpu" if find_hardware().device_type == "cuda" else "laptop"


def explain_config(asked: PathLike | Config | None, kind: str = "", start_from: PathLike | None = None) -> str:
    """Say which config a run has, and why. Its network is of this `kind`, which shows what `config_for` chose.

    A config for a GPU is refused if the machine has a card that torch cannot use, since it would take days on the CPU.
    """
    if isinstance(asked, Config):
        return "the config that was passed in"
    hardware = find_hardware()
    if str(asked) in _GPU_CONFIGS and hardware.obstacle:
        raise GecforgeError(f"the config {asked} is for a GPU, but {hardware.obstacle}")
    default = "the default with a CUDA card" if hardware.device_type == "cuda" else "the default without a CUDA card"
    reason = f"you named {asked}" if asked else default
    name = asked or default_config()
    if kind == "speller" and name in _WITH_A_SPELLER:
        why = "the model to start from is a speller" if start_from else "the datasets hold only typos"
        return f"the config spelling-{name} ({reason}, and {why})"
    return f"the config {name} ({reason})"


def load_config(kind: type[AnyConfig], config: PathLike | Config | None, **tables: dict[str, Any]) -> AnyConfig:
    """Load a built-in config by its name, or a TOML file; by default, the one that suits the hardware.

    Keys given in `tables` replace its own, unless they are None.
    """
    config = config or default_config()
    settings = config.model_dump() if isinstance(config, Config) else read_settings(config, BUILT_IN[kind], "config")
    try:
        whole = kind.model_validate(settings).model_dump()
        for name, keys in tables.items():
            whole[name] |= {key: value for key, value in keys.items() if value is not None}
        return kind.model_validate(whole)
    except ValidationError as error:
        raise invalid(config_name(config), error) from None


def config_name(config: PathLike | Config | None) -> str:
    """Name a config as messages do."""
    return "the config" if config is None or isinstance(config, Config) else str(config)


def check_consistent(config: DetectorConfig | CorrectorConfig, given: PathLike | Config | None) -> None:
    """Refuse a key that the others would leave without effect. `given` is how the user named the config."""
    if contradiction := config.contradiction():
        raise GecforgeError(f"{config_name(given)}: {contradiction}")


def _holds_typos(folder: PathLike) -> bool:
    """Whether its training rows' edits put one character for another."""
    typos = 0
    all_edits = 0
    for table in Rows([folder], "train", "zh").at_most(_SAMPLE_ROWS).windows(["edits"]):
        edits = table["edits"].combine_chunks().flatten()
        replaced = pc.subtract(edits.field("end"), edits.field("start"))
        keeps_length = pc.equal(replaced, pc.utf8_length(edits.field("replacement")))
        types = edits.field("type").filter(keeps_length).to_pylist()
        typos += len(types) - types.count("order")
        all_edits += len(edits)
    return typos >= _LEAST_TYPO_SHARE * all_edits > 0


def _wants_speller(folders: Sequence[PathLike], start_from: PathLike | None) -> bool:
    if start_from:
        return read_card(CorrectorCard, start_from).config.network.kind == "speller"
    with_rows = [folder for folder in folders if "train" in read_manifest(folder).splits]
    return bool(with_rows) and all(map(_holds_typos, with_rows))


def config_for(
    config: PathLike | CorrectorConfig | None, folders: Sequence[PathLike], start_from: PathLike | None
) -> PathLike | CorrectorConfig | None:
    """Take a built-in config's twin for a speller, if the datasets hold only typos or the run starts from one."""
    name = config or default_config()
    return f"spelling-{name}" if name in _WITH_A_SPELLER and _wants_speller(folders, start_from) else config
