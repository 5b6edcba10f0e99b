"""The command that scores a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import gecforge
from gecforge.cli.checking import Beam, Fluency, Ignore, Model, Others, Rounds, Threshold
from gecforge.cli.options import READING_PAIRS, with_options
from gecforge.cli.score import GOLD_HELP, GoldLang, JsonObject, Split


@with_options(*READING_PAIRS)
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
    *,
    json: JsonObject = False,
    **reading: Any,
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
            encoding=reading.get("encoding", "utf-8"),
        )
        threshold = ignore = None
    scores = run(loaded, data, metric=metric, split=split, lang=lang, threshold=threshold, ignore=ignore, **reading)
    print_scores(scores, json)
