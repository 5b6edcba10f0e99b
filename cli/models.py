"""Commands that train, score and run models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import gecforge
from gecforge.cli.options import Encoding, Out, Overwrite

Model = Annotated[Path, Argument(metavar="MODEL", help="A model's folder.")]
Threshold = Annotated[float | None, Option(min=0, max=1, help="Lower marks more.  [default: the model's own]")]

train = Typer(help="Train a model on datasets.", no_args_is_help=True, rich_markup_mode=None)


@train.command()
def detector(
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Built or imported datasets.")],
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The folder to write.")],
    config: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="gpu, laptop, paper, tiny, or a TOML file.  [default: by hardware]"),
    ] = None,
    minutes: Annotated[float | None, Option(help="A time budget.")] = None,
    seed: int | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Train the Vietnamese detector. A run that was stopped goes on when the command is repeated."""
    from gecforge.cli.display import status_line

    with status_line() as show:
        state = gecforge.train_detector(
            data,
            out=out,
            config=config,
            minutes=minutes,
            seed=seed,
            overwrite=overwrite,
            progress=lambda share, loss: show(f"Training: {share:.1%}, loss {loss:.4f}"),
        )
    if state.scores:
        print(f"Wrote {out}: validation F0.5 {state.best:.1f}, after {state.rows:,} rows in {state.seconds:,.0f} s.")


def evaluate(
    model: Model,
    data: Annotated[Path, Argument(metavar="DATA", help="A built or imported dataset.")],
    split: Annotated[str | None, Option(help="[default: the last, usually test]")] = None,
    threshold: Threshold = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a detector by token and by span."""
    from gecforge.cli.display import print_json
    from gecforge.cli.scores import print_scores

    found = gecforge.evaluate(model, data, split=split, threshold=threshold)
    units = {"token": found.token, "span": found.span}
    if json:
        scores = {unit: {name: score._asdict() for name, score in own.items()} for unit, own in units.items()}
        print_json([found._asdict() | scores])
        return
    print(f"{found.rows:,} {found.split} rows, threshold {found.threshold:.3f}")
    print_scores({f"{unit} {name}": score for unit, own in units.items() for name, score in own.items()})
    print(f"False alarms: {found.false_alarms:.1f}% of the clean sentences")


def detect(
    model: Model,
    file: Annotated[Path | None, Argument(help="Text as typed.  [default: standard input]")] = None,
    threshold: Threshold = None,
    encoding: Encoding = "utf-8",
    json: Annotated[bool, Option("--json", help="Print one JSON object for each line.")] = False,
) -> None:
    """Mark the errors in a text."""
    from gecforge.cli.display import print_json, print_marked
    from gecforge.pipelines.streaming import line_batches

    loaded = gecforge.Detector.load(model)
    for lines in line_batches(file, encoding):
        found = zip(lines, loaded(lines, threshold), strict=True)
        rows = ({"text": line, "edits": [span._asdict() for span in spans]} for line, spans in found)
        (print_json if json else print_marked)(rows)


def experiment(
    name: Annotated[str, Argument(metavar="NAME", help="comparison, ablation or scaling.")],
    data: Annotated[list[Path], Argument(metavar="DATA...", help="Built datasets.")],
    out: Out,
    config: Annotated[
        str | None, Option(metavar="NAME|FILE", help="For the pretrained rows.  [default: paper with CUDA, or reduced]")
    ] = None,
    baseline: Annotated[str | None, Option(metavar="NAME|FILE", help="For the rest.  [default: baseline]")] = None,
    glove: Annotated[Path | None, Option(metavar="FILE", help="Vectors for the GloVe rows.")] = None,
    skip: Annotated[list[str] | None, Option(metavar="TEXT", help="Leave out the rows whose name holds this.")] = None,
) -> None:
    """Make one of the papers' tables, and its plot. A run that was stopped goes on when the command is repeated."""
    from gecforge.cli.display import status_line

    run = gecforge.experiment
    from gecforge.modeling.experiments.results import table

    with status_line() as show:
        results = run(
            name,
            data,
            out=out,
            config=config,
            baseline=baseline,
            glove=glove,
            skip=skip or (),
            progress=lambda row, share, loss: show(f"{row}: {share:.1%}, loss {loss:.4f}"),
        )
    print(table(results), end="")
