"""What the commands print. Users' text is never read as markup or as terminal codes."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import orjson
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from gecforge.schemas.manifest import Manifest

_LOG_SECONDS = 30
_WHOLE_STAGE = 1.001  # just over the sum of a stage's shares, since Rich stops the clock of a bar that is full
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_STAGES = {
    "Clean": "Cleaning",
    "Regroup": "Shuffling",
    "Deduplicate": "Deduplicating",
    "Count": "Counting",
    "Sum": "Adding up",
    "Pilot": "Trying the recipe",
    "Survey": "Choosing",
    "Inject": "Injecting",
}


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Give a build's `progress` function. It moves a bar in a terminal, and elsewhere names each stage."""
    console = _console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting (the first run compiles for a minute)", total=None)
        current = ""

        def advance(stage: str, share: float) -> None:
            nonlocal current
            if stage != current:
                current = stage
                bar.update(task, description=_STAGES[stage], total=_WHOLE_STAGE, completed=0)
                if not console.is_terminal:
                    console.print(f"{_STAGES[stage]}...")
            bar.advance(task, share)

        yield advance


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Give a function that shows a status: redrawn in a terminal, and once every half minute in a log."""
    console = _console(stderr=True)
    due = time.monotonic() + _LOG_SECONDS

    def log(text: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            console.print(text, soft_wrap=True)

    if console.is_terminal:
        with console.status("Starting") as status:
            yield lambda text: status.update(Text(text))
    else:
        yield log


def listing(counts: Mapping[str, int]) -> str:
    """Write counts as in "heading 5,835, fragment 12"."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _split_table(manifest: Manifest) -> Table:
    """The rows and errors of each split."""
    table = Table("", box=None, pad_edge=False)
    for name in manifest.splits:
        table.add_column(name, justify="right")
    splits = manifest.splits.values()
    table.add_row("rows", *(f"{split.rows:,}" for split in splits), style="bold")
    table.add_row("clean rows", *(f"{split.clean:,}" for split in splits))
    for kind in manifest.types:
        if any(kind in split.types for split in splits):
            table.add_row(f"{kind} errors", *(f"{split.types.get(kind, 0):,}" for split in splits))
    return table


def print_summary(manifest: Manifest, out: str) -> None:
    """What a dataset that was just written to `out` holds, and what was left out of it."""
    console = _console()
    origin = f"from {manifest.documents:,} {'pairs' if manifest.is_labelled_by_people else 'documents'}"
    if manifest.model_labelled:
        origin += f": the errors that model {manifest.proofreader} found and mended. They are model-labelled"
    console.print(f"Wrote {out} {origin}.", soft_wrap=True)
    console.print(_split_table(manifest))
    dropped = {reason: drop.count for reason, drop in manifest.dropped.items()}
    for title, counts in (("Dropped", dropped), ("Refused" if manifest.recipe else "Not errors", manifest.refused)):
        if counts:
            console.print(f"{title}: {listing(counts)}")
    if (excluded := manifest.excluded) and not manifest.model_labelled:
        console.print(f"Excluded: found {excluded.found:,} of the {excluded.sentences:,} test sentences.")
    if manifest.recipe:
        from gecforge.pipelines.generators.outcomes import remarks  # Other commands need not import the rules.

        for remark in remarks(manifest.recipe, manifest.rules):
            console.print(_CONTROL.sub(" ", remark))
    for shortfall in manifest.shortfalls:
        console.print(f"Shortfall in {shortfall}", style="yellow")


def print_json(rows: Iterable[dict[str, Any]]) -> None:
    """Each row as one line of JSON."""
    sys.stdout.buffer.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    sys.stdout.buffer.flush()


def _marked(row: dict[str, Any], is_terminal: bool) -> Text:
    """Write each edit of a row as [wrong → right], and a mere suggestion as [wrong → right (?)].

    A mark without either is underlined, or put in brackets.
    """
    text = _CONTROL.sub(" ", row["text"])
    line = Text()
    read = 0
    for edit in row["edits"]:
        line.append(text[read : edit["start"]])
        wrong = text[edit["start"] : edit["end"]]
        if edit["replacement"] is None:
            line.append_tokens([(wrong, "underline red") if is_terminal else (f"[{wrong}]", "")])
        else:
            right = _CONTROL.sub(" ", edit["replacement"])
            end = "]" if edit.get("is_safe", True) else " (?)]"
            line.append_tokens([("[", "dim"), (wrong, "bold red"), (" → ", "dim"), (right, "green"), (end, "dim")])
        read = edit["end"]
    return line.append(text[read:])


def print_marked(rows: Iterable[dict[str, Any]]) -> None:
    """Print each row's text with its edits."""
    console = _console()
    for row in rows:
        console.print(_marked(row, console.is_terminal), soft_wrap=True)


def print_examples(rows: Iterable[dict[str, Any]], explain: Callable[[dict[str, Any]], list[str | None]]) -> None:
    """Print as `print_marked` does, and below each row the type, the name and the explanation of each of its rules."""
    console = _console()
    for row in rows:
        causes = dict.fromkeys(
            _CONTROL.sub(" ", f"    {edit['type']}: {edit['rule']}  {sentence or ''}").rstrip()
            for edit, sentence in zip(row["edits"], explain(row), strict=True)
        )
        console.print(_marked(row, console.is_terminal), Text("\n".join(causes), "dim"), sep="\n", soft_wrap=True)
