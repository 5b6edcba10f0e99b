"""`gecforge.Backtranslator`: a model trained in reverse, as a build's source of errors."""

import sys
from pathlib import Path
from typing import Any

from gecforge.modeling.devices import place
from gecforge.modeling.folders import signature
from gecforge.modeling.hardware import find_hardware
from gecforge.modeling.networks.kinds import load_model
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import check_threshold
from gecforge.storage.model_card import checked_card
from gecforge.storage.paths import PathLike

# Some prepare sentences while another has the device. Each takes about 2 GB of its memory.
_WORKERS_ON_AN_ACCELERATOR = 3


def _most_workers(card: CorrectorCard) -> int:
    """On a CPU, a tagger's threads use every core from one process."""
    if find_hardware().device_type != "cpu":
        return _WORKERS_ON_AN_ACCELERATOR
    return 1 if card.config.network.kind == "tagger" else sys.maxsize


class Backtranslator:
    """`gecforge.build(..., backtranslator=Backtranslator(folder))`. Each worker loads the model from that folder.

    A tagger keeps a sampled error if it is wrong with a probability of `threshold`, by default the model's own.
    """

    def __init__(self, folder: PathLike, *, threshold: float | None = None) -> None:
        card = checked_card(CorrectorCard, folder)
        if not card.config.reverse:
            raise GecforgeError(f"{folder}: this model corrects errors; train one with --reverse to make them")
        check_threshold(threshold)
        if threshold is not None and card.config.network.kind != "tagger":
            raise GecforgeError(f"{folder}: a threshold is for a tagger, and this is an encoder-decoder")
        self.folder = Path(folder).resolve()
        self._weights = signature(folder)
        self.signature = self._weights + ("" if threshold is None else f"-{threshold:g}")
        self.lang: str = card.lang
        self.most_workers = _most_workers(card)
        self._threshold = card.threshold if threshold is None else threshold

    def load(self) -> Any:
        """Load the model, onto CUDA or MPS if there is one."""
        model: Any = load_model(CorrectorCard, self.folder)
        if signature(self.folder) != self._weights:
            raise GecforgeError(f"{self.folder}: the model was replaced while it was in use")
        place(model.network, None)
        return model.error_maker(self._threshold)
