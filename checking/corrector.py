"""`gecforge.Corrector`: texts or files in, and their corrections out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gecforge.checking.choices import Choices, TypeNames, choices_of
from gecforge.checking.files import check_keeps_format, checked_parts, correct_into
from gecforge.checking.findings import Finding, Round, corrected
from gecforge.checking.proofreader import Proofreader
from gecforge.checking.proposals import Proposer
from gecforge.checking.terms import Ignored, Terms
from gecforge.schemas.exceptions import GecforgeError, needing
from gecforge.storage.paths import PathLike


class Correction(NamedTuple):
    """Applying `edits` to `text` gives `target`."""

    text: str
    target: str
    edits: list[Finding]  # the safe ones
    rounds: list[Round]  # of the fluency boost, for each sentence that it changed

    @classmethod
    def of(cls, text: str, findings: Sequence[Finding]) -> "Correction":
        """Apply those of a text's findings that are safe."""
        edits = [finding for finding in findings if finding.is_safe]
        return cls(text, corrected(text, edits), edits, [version for edit in edits for version in edit.rounds])


class Corrector:
    """`Corrector.load(folder)(texts)` gives a Correction for each text."""

    def __init__(self, proposer: Proposer, terms: Terms | None = None, choices: Choices | None = None) -> None:
        if not proposer.suggests:
            raise GecforgeError(
                "this model marks errors but suggests no corrections: use it with `detect`, "
                "or train one that does, with the default config of `train detector`"
            )
        self.proofreader = Proofreader(proposer, terms, choices)

    @classmethod
    def load(
        cls,
        folder: PathLike,
        *others: PathLike,
        fluency: PathLike | None = None,
        rounds: int | None = None,
        threshold: float | None = None,
        beam: int | None = None,
        device: str | None = None,
        ignore: Ignored = None,
        only: TypeNames = None,
        skip: TypeNames = None,
        unsafe: bool = False,
        encoding: str = "utf-8",
    ) -> "Corrector":
        """Several Chinese models make an ensemble. The keywords are the options of `gecforge correct`.

        `ignore` is a list of terms that are never changed, or a file of them, which is in UTF-8 or else in `encoding`.
        """
        with needing("train"):
            from gecforge.modeling.loading import load_proposer

        proposer = load_proposer(
            folder, *others, fluency=fluency, rounds=rounds, threshold=threshold, beam=beam, device=device
        )
        return cls(proposer, Terms(proposer.lang, ignore, encoding), choices_of(proposer, only, skip, unsafe=unsafe))

    def __call__(self, texts: Iterable[str] | str, *, format: str = "text") -> list[Correction]:
        """Texts may have any length. Whatever no edit covers comes back as typed."""
        all_checked = self.proofreader.check_texts(texts, format)
        return [Correction.of(checked.document.source, checked.findings) for checked in all_checked]

    def correct_file(
        self,
        file: PathLike,
        out: PathLike,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        overwrite: bool = False,
    ) -> int:
        """Write a corrected copy of a file, whose suffix gives its format. Gives the number of edits."""
        check_keeps_format(file, out, format)
        return correct_into(out, checked_parts(self.proofreader, file, format, encoding), file, overwrite)
