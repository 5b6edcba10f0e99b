"""Commands that train, score and run models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import gecforge
from gecforge.cli.options import Encoding, Overwrite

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

    found = gecforge.evaluate(model, data, split=split, threshold=threshold)
    units = {"token": found.token, "span": found.span}
    if json:
        scores = {unit: {name: score._asdict() for name, score in own.items()} for unit, own in units.items()}
        print_json([found._asdict() | scores])
        return
    print(f"{found.rows:,} {found.split} rows, threshold {found.threshold:.3f}")
    print(f"{'':18} {'P':>5} {'R':>5} {'F1':>5} {'F0.5':>5}  {'95% interval':12} {'errors':>7}")
    for unit, own in units.items():
        for name, score in own.items():
            if score.gold or score.proposed:
                rates = " ".join(f"{rate:5.1f}" for rate in (score.precision, score.recall, score.f1, score.f05))
                print(
                    f"{unit:5} {name:12} {rates}  {score.interval[0]:4.1f} to {score.interval[1]:4.1f} {score.gold:7,}"
                )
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
