"""`gecforge.score`: a file of corrections against an M2 file."""

import os
from collections.abc import Iterable

from gecforge.pipelines.metrics.maxmatch.counts import max_match
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.lines import lines_in
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import Annotated, read_m2
from gecforge.schemas.scores import CorrectionScores
from gecforge.storage.paths import PathLike


def gold_of(path: PathLike, encoding: str = "utf-8") -> list[Annotated]:
    if not (sentences := list(read_m2(lines_in(Input(str(path), 0), encoding), str(path)))):
        raise GecforgeError(f"{path}: no sentences")
    return sentences


def score(
    hypotheses: PathLike | Iterable[str], gold: PathLike, *, segmentation: str | None = None, encoding: str = "utf-8"
) -> CorrectionScores:
    """MaxMatch scores of a file or a list of sentences, one for each sentence of the M2 file `gold`."""
    sentences = gold_of(gold, encoding)
    if isinstance(hypotheses, str | os.PathLike):
        name, outputs = str(hypotheses), list(lines_in(Input(str(hypotheses), 0), encoding))
    else:
        name, outputs = "the hypotheses", list(hypotheses)
    if len(outputs) > len(sentences):
        # An empty line may be a sentence's whole output, but not if there are too many lines.
        is_spaced_out = any(map(str.strip, outputs[len(sentences) :]))
        outputs = list(filter(str.strip, outputs)) if is_spaced_out else outputs[: len(sentences)]
    if len(outputs) != len(sentences):
        raise GecforgeError(f"{name}: {len(outputs):,} lines, but {gold} has {len(sentences):,} sentences")
    try:
        return max_match(outputs, sentences, segmentation)
    except GecforgeError as error:
        raise GecforgeError(f"{name}: {error}") from None
