"""The command that scores a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.models import Beam, Fluency, Model, Others, Rounds, Threshold


def evaluate(
    model: Model,
    data: Annotated[
        str, Argument(metavar="DATA", help="A built or imported dataset; for a corrector, also an M2 file.")
    ],
    split: Annotated[str | None, Option(help="[default: the last, usually test]")] = None,
    threshold: Threshold = None,
    others: Others = None,
    fluency: Fluency = None,
    rounds: Rounds = 3,
    beam: Beam = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a detector by token and by span, or a corrector by MaxMatch."""
    from gecforge.cli.display import print_json
    from gecforge.cli.scores import print_corrections, print_scores
    from gecforge.schemas.scores import CorrectionScores

    loaded: Path | gecforge.Corrector = model
    if others or fluency or beam:
        loaded = gecforge.Corrector.load(
            model, *others or (), fluency=fluency, rounds=rounds, threshold=threshold, beam=beam
        )
    found = gecforge.evaluate(loaded, data, split=split, threshold=threshold)
    if isinstance(found, CorrectionScores):
        print_corrections(found, json)
        return
    units = {"token": found.token, "span": found.span}
    if json:
        scores = {unit: {name: score._asdict() for name, score in own.items()} for unit, own in units.items()}
        print_json([found._asdict() | scores])
        return
    print(f"{found.rows:,} {found.split} rows, threshold {found.threshold:.3f}")
    print_scores({f"{unit} {name}": score for unit, own in units.items() for name, score in own.items()})
    print(f"False alarms: {found.false_alarms:.1f}% of the clean sentences")
