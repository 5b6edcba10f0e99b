"""Which built-in config suits the data: that of a speller, or that of an edit tagger."""

from collections.abc import Sequence

import pyarrow.compute as pc

from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.runs import default_config
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig
from gecforge.storage.dataset import read_manifest
from gecforge.storage.model_card import read_card
from gecforge.storage.paths import PathLike

_WITH_A_SPELLER = ("gpu", "laptop", "tiny")  # Each has a twin, such as spelling-gpu.
_SAMPLE_ROWS = 5000
_LEAST_TYPO_SHARE = 0.98  # of the edits. Real lists of typos hold a few dropped or doubled characters.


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
    """The speller's twin of a built-in config, if all datasets hold only typos or the model to start from is one."""
    name = config or default_config()
    return f"spelling-{name}" if name in _WITH_A_SPELLER and _wants_speller(folders, start_from) else config
