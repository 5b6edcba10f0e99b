"""The metric `labels`: read anyone's predictions as labels of the gold's tokens.

A prediction is a label for each token, or spans of the text, or a corrected sentence.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from numbers import Integral
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from gecforge.pipelines.metrics.conventions import with_conventions
from gecforge.pipelines.metrics.corrections import Edited, with_corrections
from gecforge.pipelines.metrics.counting import Counted
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.gold_labels import NO_TYPE, GoldLabels, Mark, bounds_of, is_label, type_of
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.metrics.outputs import (
    PREDICTION_KEYS,
    SHARED_KEYS,
    Output,
    check_source,
    corrected_sentence,
    is_blank,
    json_value,
    matched,
)
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import Edit
from gecforge.schemas.scores import LabelScores

_LABEL_KEYS = ("predictions", *PREDICTION_KEYS, *SHARED_KEYS, "labels", "tags")  # A row may hold gold `labels` as well.
_SPAN_KEYS = ("edits", "spans", "entities")
_LEAST_SIMILARITY = 0.5  # of a typical correction to its source. Unrelated sentences reach about 0.4.


class _Tags(NamedTuple):
    """Names or numbers of labels, and the tokens that they are for if those were given."""

    labels: list[str]
    tokens: list[str] | None


class _Spans(NamedTuple):
    """Marks, and the edits of those that have a replacement."""

    marks: list[Mark]
    edited: Edited


_Prediction = _Tags | _Spans | str


def _is_conll(items: list[Any]) -> bool:
    """Whether nearly every line ends in a label, and is not itself a sentence's run of labels."""
    rows = [item.split() if isinstance(item, str) else [""] for item in items if not is_blank(item)]
    ending_in_label = [cells for cells in rows if is_label(cells[-1])]
    runs_of_labels = sum(len(cells) > 1 and all(map(is_label, cells)) for cells in ending_in_label)
    return len(ending_in_label) > 0.6 * len(rows) and 2 * runs_of_labels < len(rows)


def _conll_sentences(lines: list[str]) -> Iterator[dict[str, list[str]]]:
    """The first column holds the token, and the last its predicted label."""
    for is_gap, block in groupby(lines, is_blank):
        rows = [line.split("\t") if "\t" in line.strip() else line.split() for line in map(str.strip, block)]
        rows = [cells for cells in rows if not is_gap and not _is_comment(cells)]
        if rows:
            tokens = {"tokens": [cells[0] for cells in rows]} if all(len(cells) > 1 for cells in rows) else {}
            yield tokens | {"labels": [cells[-1].strip() for cells in rows]}


def _is_comment(cells: list[str]) -> bool:
    return cells[0] == "-DOCSTART-" or (cells[0].startswith("#") and ("=" in cells or not is_label(cells[-1])))


def _spans(values: Sequence[Any], text: str) -> _Spans:
    """Read spans from dictionaries, or from named tuples such as a detector's Span."""
    spans = _Spans([], Edited(text, []))
    for span in values:
        fields = span._asdict() if hasattr(span, "_asdict") else span
        if not isinstance(fields, dict) or not all(isinstance(fields.get(key), Integral) for key in ("start", "end")):
            raise ValueError(f"a span needs the numbers 'start' and 'end': {span!r:.60}")
        start, end = fields["start"], fields["end"]
        if not 0 <= start <= end <= len(text):
            raise ValueError(f"the span {start} to {end} lies outside the sentence")
        error_type = str(fields.get("type") or fields.get("entity_group") or NO_TYPE)
        spans.marks.append(Mark.in_text(text, start, end, error_type))
        if isinstance(fields.get("replacement"), str):
            spans.edited.edits.append(Edit(start, end, fields["replacement"], error_type, ""))
    return spans


def _listed(values: Any, text: str, tokens: list[str] | None = None) -> _Tags | _Spans:
    if hasattr(values, "tolist"):  # an array or a tensor
        values = values.tolist()
    if not isinstance(values, list | tuple):
        raise ValueError(f"neither labels nor spans: {values!r:.60}")
    if values and all(isinstance(value, str | Integral) for value in values):
        return _Tags([value if isinstance(value, str) else str(int(value)) for value in values], tokens)
    return _spans(values, text)


def _parsed(item: Any, sentence: Labelled) -> _Prediction:
    if isinstance(item, str):
        words = item.split()
        if json_value(item) is not None:
            item = json_value(item)
        elif 2 * sum(map(is_label, words)) > len(words):
            item = words
        elif words:
            return corrected_sentence(item, sentence)
        else:
            raise ValueError("it is empty")
    if not isinstance(item, dict):
        return _listed(item, sentence.source)
    key = next(filter(item.__contains__, _LABEL_KEYS + _SPAN_KEYS), None)
    if key is None and "target" in item:
        return corrected_sentence(item, sentence)
    if key is None:
        raise ValueError("an object without the key 'labels', 'edits' or 'target'")
    text = item.get("text", sentence.source)
    check_source(text, sentence)
    if isinstance(item[key], str):
        return _parsed(item[key], sentence)
    tokens = item.get("tokens")
    if tokens is not None:
        if "_" not in sentence.source:  # Word segmenters join syllables with it.
            tokens = [str(token).replace("_", "") for token in tokens]
        tokens = [normal_form("NFC", str(token)) for token in tokens]
        check_source("".join(tokens), sentence)
    return _listed(item[key], text, tokens)


def _label_names(predictions: Sequence[_Prediction], gold: Gold) -> dict[str, str]:
    """What numbers stand for: a dataset's labels, or if there are only 0 and 1, right and wrong."""
    used = {label for tags in predictions if isinstance(tags, _Tags) for label in tags.labels}
    gold_types = {edit.type for sentence in gold.sentences for edits in sentence.edits for edit in edits}
    has_only_the_first_type = {f"B-{name}" for name in gold_types} <= set(gold.labels[:2])
    if used <= {"0", "1"} and not has_only_the_first_type:
        return {}
    return {str(number): name for number, name in enumerate(gold.labels)}


def _labels_of_tags(tags: _Tags, row: int, gold_labels: GoldLabels, names: dict[str, str]) -> list[int]:
    bounds = gold_labels.bounds[row] if tags.tokens is None else bounds_of(tags.tokens)
    if len(tags.labels) != len(bounds) - 1:
        raise ValueError(f"{len(tags.labels)} labels for {len(bounds) - 1} tokens; give one for each token, not piece")
    labels = [gold_labels.number_of(names.get(label, label)) for label in tags.labels]
    if bounds == gold_labels.bounds[row]:
        return labels
    # The model cut the sentence in its own way, so its spans are laid over the gold's tokens.
    ends = span_ends(np.array(labels), np.array([0, len(labels)])).tolist()
    marks = [
        Mark(bounds[start], bounds[end], gold_labels.types[type_of(labels[start])])
        for start, end in enumerate(ends)
        if end
    ]
    return gold_labels.labels_of(row, marks)


def _labels_of_corrections(corrections: dict[int, str], gold_labels: GoldLabels, name: str) -> dict[int, list[int]]:
    """Return the labels that corrections imply, by row."""
    gold = gold_labels.gold
    sources = [gold.sources[row] for row in corrections]
    if median(map(Indel.normalized_similarity, sources, corrections.values())) < _LEAST_SIMILARITY:
        raise GecforgeError(f"{name}: neither labels such as O, B-TYPE and I-TYPE, nor corrections of the sentences")
    labels = {}
    aligned = edits_between(gold.language, sources, list(corrections.values()))
    for (row, correction), source, edits in zip(corrections.items(), sources, aligned, strict=True):
        if gold.kind in ("m2", "conll"):  # whose spaces around punctuation are not the writer's
            edits = [edit for edit in edits if source[edit.start : edit.end].strip() != edit.replacement.strip()]
        labels[row] = gold_labels.labels_of_reference(row, correction) or gold_labels.labels_of_edits(row, edits)
    return labels


def _score_predictions(predictions: Sequence[_Prediction], gold: Gold, name: str) -> Counted[LabelScores]:
    gold_labels = GoldLabels(gold)
    names = _label_names(predictions, gold)
    corrections = {row: prediction for row, prediction in enumerate(predictions) if isinstance(prediction, str)}
    labels = _labels_of_corrections(corrections, gold_labels, name) if corrections else {}
    for row, prediction in enumerate(predictions):
        try:
            if isinstance(prediction, _Tags):
                labels[row] = _labels_of_tags(prediction, row, gold_labels, names)
            elif isinstance(prediction, _Spans):
                labels[row] = gold_labels.labels_of(row, prediction.marks)
        except ValueError as error:
            raise GecforgeError(f"{name}: sentence {row + 1}: {error}") from None
    counted = gold_labels.scores([labels[row] for row in range(len(predictions))])
    edited = [prediction.edited for prediction in predictions if isinstance(prediction, _Spans)]
    if len(edited) == len(predictions) and any(sentence.edits for sentence in edited):
        return with_corrections(counted, edited, gold_labels)
    return counted


def score_labels(output: Output, gold: Gold) -> Counted[LabelScores]:
    """docs/reference/scoring.md lists the forms that predictions may take."""
    if _is_conll(output.items):
        output = Output(output.name, list(_conll_sentences(output.items)), unit="sentence")
    predictions, gold = matched(output, gold, _parsed)
    metric = partial(_score_predictions, name=output.name)
    counted = metric(predictions, gold)
    sentences = [prediction for prediction in predictions if isinstance(prediction, str)]
    return with_conventions(counted, sentences, gold, metric) if len(sentences) == len(predictions) else counted
