"""Read any labelled file or dataset as sentences, each with all its references."""

import ast
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from typing import Any

from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.annotations import Corrected, interpreter_of
from gecforge.pipelines.readers.columns import Fields, missing_columns, pair_columns
from gecforge.pipelines.readers.content import is_written_in, marker_of, may_correct
from gecforge.pipelines.readers.files import Input, find_inputs
from gecforge.pipelines.readers.formats import PARALLEL
from gecforge.pipelines.readers.formats.tokenised import ANNOTATED, LABELS, TOKENS
from gecforge.pipelines.readers.lines import lines_in
from gecforge.pipelines.readers.options import Purpose, ReadOptions
from gecforge.pipelines.readers.records import chunks_of
from gecforge.pipelines.text.likeness import are_close
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.m2 import CANNOT_ANNOTATE, NO_ERROR, Annotated
from gecforge.schemas.rows import Edit
from gecforge.storage.paths import PathLike, listed

LONGEST_PAIR = 20_000  # characters a side; aligning takes time in proportion to the product of the lengths
_BETWEEN_REFERENCES = "|||"  # within one cell
_LANGUAGE_SAMPLE = 200  # sentences
# Files that slip out of step somewhere give a long run of sentences that are unlike their references.
_RUN = 40
_MOST_UNLIKE_IN_RUN = 34


@dataclass(frozen=True)
class Labelled:
    """A sentence as its file has it, and what the file says about it."""

    source: str
    references: list[str]  # the source itself if it is right; none if it has no correction
    place: str = ""  # its file and line, for messages
    origin: Fields = field(default_factory=dict)  # the rest of its record
    records: int = 1  # how many of the file's records start in it: several rows, or none in the rest of an article
    annotated: Annotated | None = None  # of M2
    tokens: list[str] | None = None  # of CoNLL
    labels: list[str] | None = None
    edits: Sequence[list[Edit]] = ()  # of a dataset that is read as gold: from the source to each reference

    @property
    def forms(self) -> list[str]:
        """Each reference, and then the source."""
        return [*self.references, self.source]


def _references(source: str, written: Iterable[str]) -> list[str]:
    if _BETWEEN_REFERENCES not in source:
        written = [text for cell in written for text in cell.split(_BETWEEN_REFERENCES)]
    references = []
    for text in map(str.strip, written):
        marker = marker_of(text)
        if marker and are_close(source, text):
            marker = None  # The sentence itself says so.
        if text and marker != CANNOT_ANNOTATE:
            references.append(source if marker == NO_ERROR else text)
    return references


def _listed(value: Any) -> list[Any]:
    """A column's corrections. pandas saves a list in a table's cell as Python would print it."""
    if isinstance(value, str) and value.startswith(("['", '["')) and len(value) <= LONGEST_PAIR:
        with suppress(SyntaxError, ValueError, MemoryError, RecursionError):
            value = ast.literal_eval(value)
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _written(record: Fields, place: str, reading: ReadOptions, lang: str | None) -> list[Corrected]:
    """The sentences of a record, which loses their columns."""
    if not reading.target_columns and (interpret := interpreter_of(record)):
        return list(interpret(record, lang))
    columns = pair_columns(record, reading)
    if columns is None:
        raise missing_columns(place, record, reading, Purpose.CORRECTIONS)
    source = record.pop(columns.text)
    references = []
    for column in columns.targets:
        references += _listed(record.pop(column))
    return [("" if source is None else source, references)]


def sentences_of(record: Fields, place: str, reading: ReadOptions, lang: str | None) -> list[Labelled]:
    """The labelled sentences of one record: one, or all those of an article."""
    try:
        written = [(str.strip(source), references) for source, references in _written(record, place, reading, lang)]
        sentences = [(source, _references(source, references)) for source, references in written]
    except KeyError as error:
        raise GecforgeError(f"{place}: an annotation has no {error}") from None
    except (TypeError, AttributeError):
        raise GecforgeError(f"{place}: a sentence or an annotation holds something other than text") from None
    except (ValueError, IndexError) as error:
        raise GecforgeError(f"{place}: broken annotation ({error})") from None
    annotated = record.pop(ANNOTATED, None)
    tokens = record.pop(TOKENS, None)
    labels = record.pop(LABELS, None)
    return [
        Labelled(source, references, place, record, int(at == 0), annotated, tokens, labels)
        for at, (source, references) in enumerate(sentences)
    ]


def _in_file(file: Input, reading: ReadOptions, lang: str | None) -> Iterator[Labelled]:
    for chunk in chunks_of(file, reading, Purpose.CORRECTIONS):
        for number, record in chunk.records():
            yield from sentences_of(record, chunk.place(number), reading, lang)


def _in_parallel(files: Sequence[Input], reading: ReadOptions) -> Iterator[Labelled]:
    if len(files) < 2:
        raise GecforgeError(
            f"{files[0].shown}: --format {PARALLEL} takes the file of wrong sentences, then each file of corrections"
        )
    if reading.chosen_columns:
        raise GecforgeError(f"line-aligned files have no column {reading.chosen_columns[0]!r}")
    empty_lines = []  # held back, since those at the end of the files are not sentences
    for number, lines in enumerate(zip_longest(*(lines_in(file, reading.encoding) for file in files)), 1):
        source, *written = [(line or "").strip() for line in lines]
        sentence = Labelled(source, _references(source, written), f"{files[0].shown}: line {number}")
        if not source and not any(written):
            empty_lines.append(sentence)
            continue
        if None in lines:
            longer = next(file for file, line in zip(files, lines, strict=True) if line and line.strip())
            raise GecforgeError(
                f"{files[lines.index(None)].shown}: ends before line {number}, but {longer.shown} goes on"
            )
        yield from empty_lines
        empty_lines.clear()
        yield sentence


def _adds_reference(earlier: Labelled, row: Labelled) -> bool:
    is_plain_row = row.annotated is None and row.tokens is None and row.records == 1 and len(row.references) == 1
    return is_plain_row and row.source == earlier.source and row.references[0] not in earlier.references


def _merged(rows: Iterable[Labelled]) -> Iterator[Labelled]:
    """Adjacent rows that correct one sentence in different ways are one sentence with several references."""
    held = None
    for row in rows:
        if held and _adds_reference(held, row):
            held.references.extend(row.references)
            held = replace(held, records=held.records + 1)
            continue
        if held:
            yield held
        held = row
    if held:
        yield held


def _checked_sides(sentences: Iterable[Labelled], name: str) -> Iterator[Labelled]:
    """Refuse sides that are too long, and files whose references are not corrections of their sources."""
    hint = "share almost nothing, so they are not corrections; check --format, --text-column and --target-column"
    recent: deque[bool] = deque(maxlen=_RUN)
    compared = 0
    unlike = 0
    for sentence in sentences:
        if max(map(len, sentence.forms)) > LONGEST_PAIR:
            raise GecforgeError(
                f"{sentence.place}: longer than the limit of {LONGEST_PAIR:,} characters; split it into sentences"
            )
        if sentence.source and sentence.references and sentence.annotated is None:
            is_unlike = not any(may_correct(sentence.source, reference) for reference in sentence.references)
            recent.append(is_unlike)
            compared += 1
            unlike += is_unlike
            if is_unlike and sum(recent) > _MOST_UNLIKE_IN_RUN:
                raise GecforgeError(f"{sentence.place}: here and on the lines before, the two sides {hint}")
        yield sentence
    if 2 * unlike > compared:
        raise GecforgeError(f"{name}: in {unlike:,} of {compared:,} pairs, the two sides {hint}")


def _checked_language(sentences: Iterator[Labelled], name: str, lang: str | None) -> Iterator[Labelled]:
    sample = list(islice(sentences, _LANGUAGE_SAMPLE))
    corrected = [sentence.references[0] for sentence in sample if sentence.references]
    if lang and not is_written_in(language(lang), corrected):
        raise GecforgeError(f"{name}: the corrected text is not {language(lang).NAME}; check --lang and --encoding")
    return chain(sample, sentences)


def labelled_in(files: Sequence[Input], reading: ReadOptions, lang: str | None = None) -> Iterator[Labelled]:
    """Yield every sentence in order, as it was typed. With `lang`, a file in another language is refused."""
    if reading.format == PARALLEL:
        groups = [(files[-1], _in_parallel(files, reading))]
    else:
        groups = [(file, _in_file(file, reading, lang)) for file in files]
    for file, rows in groups:
        yield from _checked_language(_checked_sides(_merged(rows), file.shown), file.shown, lang)


def find_labelled(paths: PathLike | Iterable[PathLike], reading: ReadOptions) -> tuple[list[Input], list[str]]:
    """Find files of pairs. Line-aligned files must be named one by one, since their order says which is which."""
    if reading.format != PARALLEL:
        return find_inputs(paths)
    files = []
    for path in listed(paths):
        found, _ = find_inputs(path)
        if len(found) > 1:
            raise GecforgeError(f"{path}: with --format {PARALLEL}, name each file, the wrong sentences' first")
        files += found
    return files or find_inputs([])[0], []


def read_labelled(
    paths: PathLike | Iterable[PathLike], reading: ReadOptions | None = None, *, lang: str | None = None
) -> Iterator[Labelled]:
    """Find the files or datasets, and read them as `labelled_in` does."""
    reading = reading or ReadOptions()
    return labelled_in(find_labelled(paths, reading)[0], reading, lang)
