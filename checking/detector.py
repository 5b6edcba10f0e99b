"""`gecforge.Detector`: texts in, and the errors in them out."""

from collections.abc import Iterable

from gecforge.checking.choices import Choices, TypeNames, choices_of
from gecforge.checking.findings import Finding
from gecforge.checking.proofreader import Proofreader
from gecforge.checking.proposals import Proposer
from gecforge.checking.terms import Ignored, Terms
from gecforge.schemas.exceptions import needing
from gecforge.storage.paths import PathLike


class Detector:
    """`Detector.load(folder)(texts)` gives a list of findings for each text."""

    def __init__(self, proposer: Proposer, terms: Terms | None = None, choices: Choices | None = None) -> None:
        self.proofreader = Proofreader(proposer, terms, choices)

    @classmethod
    def load(
        cls,
        folder: PathLike,
        device: str | None = None,
        *,
        threshold: float | None = None,
        ignore: Ignored = None,
        only: TypeNames = None,
        skip: TypeNames = None,
        encoding: str = "utf-8",
    ) -> "Detector":
        """Load any model: on CUDA or MPS if there is one, unless a device is named.

        A `threshold` takes the place of the model's own. `ignore` is a list of terms that are never marked, or a file
        of them, which is in UTF-8 or else in `encoding`. `only` and `skip` name types of error.
        """
        with needing("train"):
            from gecforge.modeling.loading import load_proposer

        proposer = load_proposer(folder, device=device, threshold=threshold)
        return cls(proposer, Terms(proposer.lang, ignore, encoding), choices_of(proposer, only, skip))

    def __call__(
        self, texts: Iterable[str] | str, threshold: float | None = None, *, format: str = "text"
    ) -> list[list[Finding]]:
        """Texts may have any length, and offsets are into them as typed. A lower threshold marks more."""
        return self.proofreader.with_threshold(threshold)(texts, format)
