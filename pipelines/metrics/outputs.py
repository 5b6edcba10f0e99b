"""Read a system's corrected sentences, and set them beside the gold's."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from rapidfuzz import process
from rapidfuzz.distance import Indel

from gecforge.pipelines.metrics.gold import Gold, can_be_scored
from gecforge.pipelines.metrics.tokens import narrowed, without_spaces
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.exceptions import GecforgeError
from gecforge.storage.paths import PathLike

Item = TypeVar("Item")

_LEADING_ID = re.compile(r'"?\d+"?[ ,;:|.)]+[^\d\s]')
_ONE_A_LINE = "give one corrected sentence on each line, and nothing else"
PREDICTION_KEYS = (
    *("prediction", "predict", "pred", "hypothesis", "hyp", "predicted"),
    *("generated_text", "generation", "model_output"),
)
SHARED_KEYS = ("output", "answer")  # Some test sets have their right answer under these.
# Where an object has any of the others, its "target" is the right answer, copied from the test set.
OUTPUT_KEYS = (*PREDICTION_KEYS, *SHARED_KEYS, "target")
_SUBWORD_MARK = re.compile(r"@@ |▁| ##\w|\[(?:CLS|SEP|PAD)\]|</s>|<pad>")
LABEL = re.compile(r"[\w:-]+", re.ASCII)
_CHECKED_LINES = 200  # a fault of layout shows in the first lines as in all
_CLEARLY_NEARER = 0.4  # in similarity from 0 to 1; a correction is rarely below 0.6, and another sentence above 0.3


class Output(NamedTuple):
    """The lines of a file, or the items of a list, as they came."""

    name: str
    items: list[Any]
    unit: str = "line"  # what a message calls an item


def _json_array(lines: list[str]) -> list[Any] | None:
    """The items of a file that is one JSON array. A single line of labels is one sentence's prediction instead."""
    if not lines or not lines[0].lstrip().startswith("["):
        return None
    try:
        items: list[Any] = json.loads("\n".join(lines))
    except (json.JSONDecodeError, RecursionError):
        return None
    are_labels = all(isinstance(item, int) or (isinstance(item, str) and LABEL.fullmatch(item)) for item in items)
    return None if are_labels else items


def read_output(output: PathLike | Iterable[Any], encoding: str) -> Output:
    """Read a system's output: a list of items, or the file that a string or a path names."""
    if isinstance(output, str | os.PathLike):
        lines = list(lines_in(Input(str(output), 0), encoding))
        items = _json_array(lines)
        return Output(str(output), lines) if items is None else Output(str(output), items, "item")
    return Output("the hypotheses", list(output))


def is_blank(item: Any) -> bool:
    """Whether it is a line with nothing but spaces."""
    return isinstance(item, str) and not item.strip()


def _without_spare_blanks(items: list[Any], counts: Iterable[int]) -> list[Any]:
    """An empty line may be a sentence's whole output. So empty lines go only if that gives one of these counts."""
    filled = [item for item in items if not is_blank(item)]
    last_filled = max((number for number, item in enumerate(items, 1) if not is_blank(item)), default=0)
    if len(filled) in counts and len(items) not in counts:
        return filled
    return items[: min((count for count in counts if count >= last_filled), default=len(items))]


def matched(output: Output, gold: Gold, parse: Callable[[Any, Labelled], Item]) -> tuple[list[Item], Gold]:
    """Each item as parsed, and the gold with a sentence for each. What could not be annotated is left out of both.

    `parse` raises a ValueError that says what is wrong with an item.
    """
    layouts = gold.layouts()
    items = _without_spare_blanks(output.items, layouts)
    if len(items) not in layouts:
        split = f" in its {gold.split} split" if gold.split else ""
        rows = f" ({len(gold.rows):,} rows)" if len(gold.rows) != len(gold.sentences) else ""
        wanted = f"{len(gold.sentences):,} sentences{rows}{split}"
        raise GecforgeError(f"{output.name}: {len(items):,} {output.unit}s, but {gold.name} has {wanted}")
    parsed = []
    for number, (item, sentence) in enumerate(zip(items, layouts[len(items)], strict=True), 1):
        if can_be_scored(sentence):
            try:
                parsed.append(parse(item, sentence))
            except ValueError as error:
                raise GecforgeError(f"{output.name}: {output.unit} {number}: {error}") from None
    return parsed, gold.with_only(layouts[len(items)])


def json_value(line: str) -> Any:
    """The object or list that a line holds. None for any other line."""
    try:
        return json.loads(line) if line.lstrip().startswith(("{", "[")) else None
    except (json.JSONDecodeError, RecursionError) as error:
        if line.lstrip().startswith('{"'):
            raise ValueError(f"broken JSON ({error})") from None
        return None  # A sentence may start with a bracket.


def check_source(echoed: Any, sentence: Labelled) -> None:
    """Check the input that an output repeats."""
    if not isinstance(echoed, str) or narrowed(echoed) != narrowed(sentence.source):
        raise ValueError(f"its source is not the gold's sentence in that place, {sentence.source[:40]!r}")


def _last_cell(line: str, sentence: Labelled) -> str:
    """Return the last cell of `source TAB output` or ChERRANT's `id TAB source TAB output`."""
    for quoting in (csv.QUOTE_NONE, csv.QUOTE_MINIMAL):  # as typed, or as a spreadsheet saves it
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter="\t", quoting=quoting))
            if len(cells) in (2, 3) and narrowed(cells[-2]) == narrowed(sentence.source):
                return cells[-1]
    raise ValueError(f"it has tabs, but not the gold's source before the last; {_ONE_A_LINE}")


def corrected_sentence(item: Any, sentence: Labelled) -> str:
    """Read plain text, the last cell of a row that repeats the source, or a row of `correct --json`."""
    if isinstance(item, str):
        item = json_value(item) or item
    if isinstance(item, dict):
        key = next((key for key in OUTPUT_KEYS if key in item), None)
        if key is None:
            raise ValueError(f"an object without the key 'target' or 'prediction'; {_ONE_A_LINE}")
        check_source(item.get("text", sentence.source), sentence)
        item = item[key]
    elif isinstance(item, str) and "\t" in item.strip() and "\t" not in sentence.source:
        item = _last_cell(item.strip(), sentence)
    if not isinstance(item, str):
        raise ValueError(f"not a sentence: {item!r:.60}")
    item.encode()  # Half of a surrogate pair is not text.
    return normal_form("NFC", item.replace("\ufeff", "")).strip()


def _has_subword_marks(output: str, sentence: Labelled) -> bool:
    return bool(_SUBWORD_MARK.search(output)) and not _SUBWORD_MARK.search(sentence.source)


def _is_quoted(output: str, sentence: Labelled) -> bool:
    """Tell whether it is quoted as a cell of CSV is."""
    return output[:1] == output[-1:] == '"' and not any(text.startswith(('"', "“")) for text in sentence.forms)


def _is_out_of_order(outputs: list[str], gold: Gold) -> bool:
    """Whether most of the first outputs are much more like another source than their own."""
    sample = list(map(without_spaces, outputs[:_CHECKED_LINES]))
    sources = list(map(without_spaces, gold.sources))
    misplaced = 0
    for output, source in zip(sample, sources, strict=False):
        nearer = Indel.normalized_similarity(output, source) + _CLEARLY_NEARER
        if nearer <= 1 and process.extractOne(output, sources, scorer=Indel.normalized_similarity, score_cutoff=nearer):
            misplaced += 1
    return 2 * misplaced > len(sample)


def _has_other_cells(output: str, sentence: Labelled) -> bool:
    """Tell a row of CSV: it has an id before the sentence, or the source in one cell and as much again in another."""
    if _LEADING_ID.match(output) and not any(text[:1].isdigit() for text in sentence.forms):
        return True
    length = len(without_spaces(output))
    is_long = all(length > 1.7 * len(without_spaces(text)) for text in sentence.forms)
    return is_long and narrowed(sentence.source) in narrowed(output)


def corrected_sentences(output: Output, gold: Gold) -> tuple[list[str], Gold]:
    """The sentences to score, and the gold with one for each."""
    if gold.kind == "conll":
        raise GecforgeError(f"{gold.name}: CoNLL has labels but no corrections; use --metric labels")
    sentences, gold = matched(output, gold, corrected_sentence)
    for has_fault, fault in (
        (_has_other_cells, f"also hold an id or their source; {_ONE_A_LINE}"),
        (_is_quoted, f"stand in quotation marks, as their sources do not; {_ONE_A_LINE}"),
        (_has_subword_marks, "hold a tokenizer's marks, such as @@, ▁ or [SEP]; decode them to plain text first"),
    ):
        verdicts = list(map(has_fault, sentences[:_CHECKED_LINES], gold.sentences))
        if 2 * sum(verdicts) > len(verdicts):
            raise GecforgeError(f"{output.name}: most lines {fault}")
    if _is_out_of_order(sentences, gold):
        raise GecforgeError(f"{output.name}: most lines correct another sentence than the gold's in that place")
    return sentences, gold
