"""The commands that run a model: `detect`, `correct` and `evaluate`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import gecforge
from gecforge.cli.options import READING_PAIRS, Encoding, with_options
from gecforge.cli.score import GOLD_HELP, GoldLang, JsonObject, Split
from gecforge.schemas.exceptions import GecforgeError

if TYPE_CHECKING:
    from gecforge.checking.findings import Finding

Model = Annotated[Path, Argument(metavar="MODEL", help="A model's folder.")]
Threshold = Annotated[float | None, Option(min=0, max=1, help="Lower marks more.  [default: the model's own]")]
Ignore = Annotated[list[Path] | None, Option(metavar="FILE", help="Terms to leave alone, one a line. May be repeated.")]
Only = Annotated[
    list[str] | None, Option(metavar="TYPES", help="Look only for these types of error, as in syllable,capital.")
]
Skip = Annotated[list[str] | None, Option(metavar="TYPES", help="Do not look for these types of error.")]
Unsafe = Annotated[bool, Option("--unsafe", help="Also apply the suggestions, which are wrong more often.")]

Typed = Annotated[Path | None, Argument(help="The file to check.  [default: standard input]")]
Format = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="text, lines, markdown, html, srt, vtt, ass, csv, tsv, json, jsonl, po or docx.  [default: by the suffix]",
    ),
]
JsonLines = Annotated[bool, Option("--json", help="Print one JSON object for each line.")]
Others = Annotated[list[Path] | None, Option("--with", metavar="MODEL", help="Another corrector, for an ensemble.")]
Fluency = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Correct again for as long as this language model finds it more fluent."),
]
Rounds = Annotated[int | None, Option(min=1, max=10, help="The most rounds of --fluency.  [default: 3]")]
Beam = Annotated[int | None, Option(min=1, max=64, help="Of an encoder-decoder.  [default: the model's own]")]


def _format_of(file: Path | None, format: str | None, out: Path | None = None) -> str:
    """Refuse what cannot be checked, before a model is loaded. A line that is typed is answered at once."""
    from gecforge.checking.documents.formats import format_of
    from gecforge.pipelines.readers.streaming import Stream

    stream = Stream(file)
    if not out:
        stream.check_is_not_output()
    return format_of(stream.name, stream.suffix, format or ("lines" if stream.is_typed else None))


def _as_dictionaries(items: list[Any]) -> list[dict[str, Any]]:
    return [item._asdict() for item in items]


def detect(
    model: Model,
    file: Typed = None,
    format: Format = None,
    threshold: Threshold = None,
    ignore: Ignore = None,
    only: Only = None,
    skip: Skip = None,
    encoding: Encoding = "utf-8",
    json: JsonLines = False,
) -> None:
    """Mark the errors in Vietnamese or Chinese text, and suggest their corrections."""
    from gecforge.checking.by_line import by_line
    from gecforge.checking.files import checked_parts
    from gecforge.cli.display import print_json, print_marked

    format = _format_of(file, format)
    detector = gecforge.Detector.load(
        model, threshold=threshold, ignore=ignore, only=only, skip=skip, encoding=encoding
    )
    for checked in checked_parts(detector.proofreader, file, format, encoding):
        lines = by_line(checked.document.source, checked.findings)
        rows = ({"text": line, "edits": _as_dictionaries(findings)} for line, findings in lines)
        (print_json if json else print_marked)(rows)


def _corrected_rows(source: str, findings: list["Finding"]) -> Iterator[dict[str, Any]]:
    from gecforge.checking.by_line import by_line
    from gecforge.checking.corrector import Correction

    for line in by_line(source, findings):
        text, target, edits, rounds = Correction.of(*line)
        yield {"text": text, "target": target, "edits": _as_dictionaries(edits), "rounds": _as_dictionaries(rounds)}


@with_options(fluency=Fluency, rounds=Rounds, threshold=Threshold, beam=Beam, ignore=Ignore, only=Only, skip=Skip)
def correct(
    model: Model,
    file: Typed = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the corrected file here.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file if it exists.")] = False,
    format: Format = None,
    others: Others = None,
    *,
    unsafe: Unsafe = False,
    encoding: Encoding = "utf-8",
    json: JsonLines = False,
    diff: Annotated[bool | None, Option("--diff/--plain", help="Show the edits.  [default: in a terminal]")] = None,
    **loading: Any,
) -> None:
    """Correct the prose of a Vietnamese or Chinese file, and leave the rest as it is."""
    from gecforge.checking.files import checked_parts
    from gecforge.cli.display import print_json, print_marked

    if json and diff is not None:
        raise GecforgeError("--json cannot go with --diff or --plain")
    if out and (json or diff):
        raise GecforgeError("--out writes the corrected file, so it cannot go with --json or --diff")
    out = None if out == Path("-") else out
    format = _format_of(file, format, out)
    corrector = gecforge.Corrector.load(model, *others or (), unsafe=unsafe, encoding=encoding, **loading)
    if out:
        edits = corrector.correct_file(file or "-", out, format=format, encoding=encoding, overwrite=overwrite)
        print(f"Wrote {out} with {edits:,} {'edit' if edits == 1 else 'edits'}.")
        return
    shows_edits = sys.stdout.isatty() if diff is None else diff
    for checked in checked_parts(corrector.proofreader, file, format, encoding):
        if json or shows_edits:
            (print_json if json else print_marked)(_corrected_rows(checked.document.source, checked.findings))
        else:
            sys.stdout.buffer.write(checked.document.written(checked.findings))
            sys.stdout.buffer.flush()


@with_options(*READING_PAIRS)
def evaluate(
    model: Model,
    data: Annotated[list[str], Argument(metavar="DATA...", help=GOLD_HELP)],
    metric: Annotated[
        str | None,
        Option(
            help="maxmatch, cherrant, spelling, labels or wer.  "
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
    unsafe: Unsafe = False,
    json: JsonObject = False,
    **reading: Any,
) -> None:
    """Run a model on a test set, and score it as `score` does."""
    run = gecforge.evaluate  # Without the extra `train`, this says what to install.

    from gecforge.cli.scores import print_scores

    loaded: Path | gecforge.Corrector = model
    loading: dict[str, Any] = {"threshold": threshold, "ignore": ignore, "unsafe": unsafe}
    if others or fluency or rounds or beam:
        loading |= {"fluency": fluency, "rounds": rounds, "beam": beam, "encoding": reading.get("encoding", "utf-8")}
        loaded = gecforge.Corrector.load(model, *others or (), **loading)
        loading = {}
    print_scores(run(loaded, data, metric=metric, split=split, lang=lang, **loading, **reading), json)
