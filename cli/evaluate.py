"""The command that scores a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.models import Beam, Fluency, Ignore, Model, Others, Rounds, Threshold
from gecforge.cli.options import Encoding
from gecforge.cli.reading import Format, NoHeader, TargetColumn, TextColumn
from gecforge.cli.score import GOLD_HELP, GoldLang, JsonObject, Split


def evaluate(
    model: Model,
    data: Annotated[list[str], Argument(metavar="DATA...", help=GOLD_HELP)],
    metric: Annotated[
        str | None,
        Option(
            help="maxmatch, cherrant, spelling or labels.  "
            "[default: labels for a detector, spelling for a speller, else maxmatch]"
        ),
    ] = None,
    split: Split = None,
    lang: GoldLang = None,
    threshold: Threshold = None,
    ignore: Ignore = None,
    others: Others = None,
    fluency: Fluency = None,
    rounds: Rounds = None,
    beam: Beam = None,
    format: Format = None,
    text_column: TextColumn = None,
    target_column: TargetColumn = None,
    no_header: NoHeader = False,
    encoding: Encoding = "utf-8",
    json: JsonObject = False,
) -> None:
    """Run a model on a test set, and score it as `score` does."""
    run = gecforge.evaluate  # Without the extra `train`, this says what to install.

    from gecforge.cli.scores import print_scores

    loaded: Path | gecforge.Corrector = model
    if others or fluency or rounds or beam:
        loaded = gecforge.Corrector.load(
            model,
            *others or (),
            fluency=fluency,
            rounds=rounds,
            threshold=threshold,
            beam=beam,
            ignore=ignore,
            encoding=encoding,
        )
        threshold = ignore = None
    scores = run(
        loaded,
        data,
        metric=metric,
        split=split,
        lang=lang,
        threshold=threshold,
        ignore=ignore,
        encoding=encoding,
        format=format,
        text_column=text_column,
        target_column=target_column or (),
        no_header=no_header,
    )
    print_scores(scores, json)
