"""A stored model as the proofreader of a build or of a Beam pipeline."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

import torch

from gecforge.checking.detector import Detector
from gecforge.checking.documents.plain_text import Sentences
from gecforge.checking.findings import Finding
from gecforge.modeling.hardware import find_hardware
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import WEIGHTS
from gecforge.storage.model_card import card_in
from gecforge.storage.model_checks import check_files
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

_WORKERS_ON_AN_ACCELERATOR = 3  # Some prepare sentences while another has the device.
_running = Lock()  # A cluster's worker runs several tasks at once, in threads.


@contextmanager
def _on_one_thread() -> Iterator[None]:
    """Each core has a worker of its own. The caller's setting comes back, since this may be the user's process."""
    with _running:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


class _Checker:
    def __init__(self, folder: Path) -> None:
        with _on_one_thread():
            self._proofreader = Detector.load(folder).proofreader

    def __call__(self, documents: list[str]) -> list[list[Finding]]:
        with _on_one_thread():
            parsed = (Sentences(document, self._proofreader.origin) for document in documents)
            return [checked.findings for checked in self._proofreader.check(parsed)]


class StoredProofreader:
    """Only the model's address is pickled. Each worker loads the model from that folder."""

    def __init__(self, folder: PathLike) -> None:
        card = card_in(folder)
        check_files(folder, card)
        if isinstance(card, CorrectorCard) and card.config.reverse:
            raise GecforgeError(f"{folder}: this model was trained to make errors; give it to build --backtranslate")
        if isinstance(card, DetectorCard) and card.config.network.kind == "tagger":
            raise GecforgeError(
                f"{folder}: this tagger only marks errors, and proofreading needs a model that mends them"
            )
        self.folder = Path(folder).resolve()
        self.lang: str = card.lang
        self.types = [label[2:] for label in card.labels[1::2]] if isinstance(card, DetectorCard) else []
        weights = card.checksums.get(WEIGHTS) or Place.of(self.folder / WEIGHTS).sha256()
        self.signature = weights[:16]
        # The card has the checksum of every other file, and the thresholds, which a user may edit.
        self.checksum = hashlib.sha256((weights + card.model_dump_json()).encode()).hexdigest()

    @property
    def most_workers(self) -> int:
        return sys.maxsize if find_hardware().device_type == "cpu" else _WORKERS_ON_AN_ACCELERATOR

    def load(self) -> _Checker:
        """Load the model, onto CUDA or MPS if there is one."""
        checker = _Checker(self.folder)
        if StoredProofreader(self.folder).checksum != self.checksum:
            raise GecforgeError(f"{self.folder}: the model was replaced while it was in use")
        return checker
