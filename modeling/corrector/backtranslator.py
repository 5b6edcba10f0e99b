"""`gecforge.Backtranslator`: a model trained in reverse, as a build's source of errors."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from gecforge.modeling.corrector.decoding import Decoding
from gecforge.modeling.corrector.model import Model, averaged, signature
from gecforge.modeling.devices import place
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.model_card import read_card
from gecforge.storage.paths import PathLike


class Backtranslator:
    """`gecforge.build(..., backtranslator=Backtranslator(folder))`. Each worker loads the model from that folder."""

    def __init__(self, folder: PathLike) -> None:
        card = read_card(CorrectorCard, folder)
        if not card.config.reverse:
            raise GecforgeError(f"{folder}: this model corrects errors; train one with --reverse to make them")
        self.folder = Path(folder).resolve()
        self.signature = signature(folder)
        self.lang: str = card.lang

    def load(self) -> Callable[[Sequence[str], np.ndarray], list[str]]:
        """A function from right sentences, and a random key for each, to wrong ones."""
        model = Model.load(self.folder)
        place(model.network, None)
        decoding = averaged([model])
        assert isinstance(decoding, Decoding)
        return decoding
