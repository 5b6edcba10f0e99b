"""Commands that score and run models."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import gecforge
from gecforge.cli.options import Encoding
from gecforge.schemas.exceptions import GecforgeError

if TYPE_CHECKING:
    from gecforge.checking.lines import Lines

Model = Annotated[Path, Argument(metavar="MODEL", help="A model's folder.")]
Threshold = Annotated[float | None, Option(min=0, max=1, help="Lower marks more.  [default: the model's own]")]
Ignore = Annotated[list[Path] | None, Option(metavar="FILE", help="Terms to leave alone, one a line. May be repeated.")]

Typed = Annotated[Path | None, Argument(help="Text as typed.  [default: standard input]")]
JsonLines = Annotated[bool, Option("--json", help="Print one JSON object for each line.")]
Others = Annotated[list[Path] | None, Option("--with", metavar="MODEL", help="Another corrector, for an ensemble.")]
Fluency = Annotated[
    str | None,
    Option(metavar="NAME|DIR", help="Correct again for as long as this language model finds it more fluent."),
]
Rounds = Annotated[int | None, Option(min=1, max=10, help="The most rounds of --fluency.  [default: 3]")]
Beam = Annotated[int | None, Option(min=1, max=64, help="Of an encoder-decoder.  [default: the model's own]")]


# The name of each language, and the characters that tell it from the other.
_LANGUAGES = {"vi": ("Vietnamese", "[ăđơưĂĐƠƯẠ-ỹ\u0300-\u0323]"), "zh": ("Chinese", "[\u3400-\u9fff]")}


def _batches(file: Path | None, encoding: str, lang: str, *, keeps_returns: bool = False) -> Iterator["Lines"]:
    """For a model of `lang`. It passes over the other language, which must not look like a text without errors."""
    from gecforge.checking.lines import Lines
    from gecforge.checking.markup import OpenBlocks
    from gecforge.pipelines.readers.streaming import line_batches

    blocks = OpenBlocks()
    seen: set[str] = set()
    for lines in line_batches(file, encoding, keeps_returns=keeps_returns):
        if lang not in seen:
            seen |= {code for code, (_, signs) in _LANGUAGES.items() if re.search(signs, "".join(lines))}
        yield Lines(lines, blocks, lang)
    if seen and lang not in seen:
        found, wanted = (_LANGUAGES[code][0] for code in (seen.pop(), lang))
        print(f"gecforge: the text is in {found}, but this model checks only {wanted}", file=sys.stderr)


def _as_dictionaries(items: list[Any]) -> list[dict[str, Any]]:
    return [item._asdict() for item in items]


def detect(
    model: Model,
    file: Typed = None,
    threshold: Threshold = None,
    ignore: Ignore = None,
    encoding: Encoding = "utf-8",
    json: JsonLines = False,
) -> None:
    """Mark the errors in Vietnamese text, and suggest their corrections."""
    from gecforge.cli.display import print_json, print_marked

    loaded = gecforge.Detector.load(model, ignore=ignore, encoding=encoding)
    for lines in _batches(file, encoding, loaded.card.lang):
        found = zip(lines.typed, lines.by_line(loaded(lines.texts, threshold)), strict=True)
        rows = ({"text": line, "edits": _as_dictionaries(spans)} for line, spans in found)
        (print_json if json else print_marked)(rows)


def _as_row(text: str, target: str, edits: list[Any], rounds: list[Any]) -> dict[str, Any]:
    return {"text": text, "target": target, "edits": _as_dictionaries(edits), "rounds": _as_dictionaries(rounds)}


def correct(
    model: Model,
    file: Typed = None,
    others: Others = None,
    fluency: Fluency = None,
    rounds: Rounds = None,
    threshold: Threshold = None,
    beam: Beam = None,
    ignore: Ignore = None,
    encoding: Encoding = "utf-8",
    json: JsonLines = False,
    diff: Annotated[bool | None, Option("--diff/--plain", help="Show the edits.  [default: in a terminal]")] = None,
) -> None:
    """Correct Vietnamese or Chinese text: one line out for each line in."""
    from gecforge.cli.display import print_diffs, print_json
    from gecforge.pipelines.text.edits import corrected_texts

    if json and diff is not None:
        raise GecforgeError("--json cannot go with --diff or --plain")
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
    shows_edits = not json and (sys.stdout.isatty() if diff is None else diff)
    for lines in _batches(file, encoding, loaded.lang, keeps_returns=not (json or shows_edits)):
        corrections = loaded(lines.texts)
        edits = lines.by_line([correction.edits for correction in corrections])
        their_rounds = lines.by_line([correction.rounds for correction in corrections])
        rows = list(map(_as_row, lines.typed, corrected_texts(lines.typed, edits), edits, their_rounds))
        if json:
            print_json(rows)
        elif shows_edits:
            print_diffs(rows)
        else:
            sys.stdout.buffer.writelines(f"{row['target']}\n".encode() for row in rows)  # with no newline translated
            sys.stdout.buffer.flush()
