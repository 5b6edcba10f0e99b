"""The Vietnamese checker: the errors that a model finds in texts as they were typed, and its suggestions."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from gecforge.checking.quieting import unwanted_marks
from gecforge.checking.spans import Fix, Span, narrowest_fixes, of_one_range
from gecforge.checking.styles import Style
from gecforge.checking.terms import Ignored, Terms
from gecforge.checking.view import View
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.tokens.inputs import Encoded
from gecforge.modeling.networks.tokens.model import Judged, Model
from gecforge.pipelines.languages.vi.cleaning.sentences import AFTER_OPEN_LINE, split
from gecforge.pipelines.metrics.labels import span_ends
from gecforge.pipelines.text.batch import Text, batches
from gecforge.pipelines.text.prefetching import results_ahead
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.model import check_threshold
from gecforge.schemas.rows import Edit

_TEXTS = 8192  # that are encoded together
_STAND_IN = "Google"  # for an address or code: a name that any corpus has, and that one can visit, write to or use
_SHORTEST_DATELINE = len("TT - ")
_RULE = "suggestion"  # of an edit that `correct` makes
_DIGITS = 4  # of a confidence


class Checked(NamedTuple):
    """Texts, and what the model makes of their tokens. Those are spans of `view.texts`."""

    view: View
    owners: np.ndarray  # the text of each sentence
    judged: Judged


class _Sentences(NamedTuple):
    spans: Text
    owners: np.ndarray  # the text of each
    goes_on: np.ndarray  # whether each may be the rest of a sentence that the line before broke off


class _Prepared(NamedTuple):
    """Texts, as far as they get without the network."""

    view: View
    sentences: _Sentences
    encoded: Encoded


class _Marks(NamedTuple):
    """Runs of wrong tokens, in order."""

    firsts: np.ndarray
    token_ends: np.ndarray
    labels: np.ndarray
    confidences: np.ndarray
    starts: np.ndarray  # among the characters of the view
    ends: np.ndarray


def _sentences_of(texts: Text) -> _Sentences:
    """The splitter passes over capitals before a dash, as a paper's initials, but they may be half a headline."""
    sentences, owners, places = split(texts)
    gap_starts = np.maximum(np.append(0, sentences.ends[:-1]), texts.starts[owners]).astype(np.int32)
    skipped = np.flatnonzero(sentences.starts - gap_starts >= _SHORTEST_DATELINE)
    goes_on = places & AFTER_OPEN_LINE > 0
    if not len(skipped):
        return _Sentences(sentences, owners, goes_on)
    starts = np.insert(sentences.starts, skipped, gap_starts[skipped])
    ends = np.insert(sentences.ends, skipped, sentences.starts[skipped] - len("- "))
    goes_on = np.insert(goes_on, skipped, False)
    return _Sentences(Text(texts.chars, starts, ends), np.insert(owners, skipped, owners[skipped]), goes_on)


def _marks(checked: Checked, thresholds: np.ndarray) -> _Marks:
    """`thresholds` has one for each label."""
    judged = checked.judged
    labels = judged.guesses * (judged.confidence > thresholds[judged.guesses])
    ends_by_token = span_ends(labels, judged.tokens.offsets)
    firsts = np.flatnonzero(ends_by_token)
    ends = ends_by_token[firsts]
    running_total = np.append(0, judged.confidence.cumsum(dtype=np.float64))
    confidences = (running_total[ends] - running_total[firsts]) / (ends - firsts)
    spans = judged.tokens.spans
    marks = _Marks(firsts, ends, labels[firsts], confidences, spans.starts[firsts], spans.ends[ends - 1])
    is_free = ~checked.view.holds(marks.starts, marks.ends)  # A tag may lie between two of its tokens.
    return _Marks(*(array[is_free] for array in marks))


def _settled(marks: _Marks, fixes: list[list[Fix]], view: View) -> dict[int, list[Fix]]:
    """For each mark that stays: its fixes, all of one range. The ranges of different marks do not overlap.

    The surest mark chooses first. Where its fix covers another mark, as when two words swap, the two are one error.
    """
    is_taken = np.zeros(len(view.texts.chars), np.bool_)
    settled = {}
    for at in np.argsort(-marks.confidences, kind="stable").tolist():
        start, end = marks.starts[at], marks.ends[at]
        if is_taken[start:end].any():
            continue
        free = [fix for fix in fixes[at] if not is_taken[fix.start : fix.end].any()]
        settled[at] = free and of_one_range(free, view.read)
        if free:
            start, end = settled[at][0][:2]
        is_taken[start:end] = True
    return dict(sorted(settled.items()))


def _with_suggestions(span: Span, text: str, fixes: list[Fix], confidence: float) -> Span:
    style = Style(text, span.start, span.end)
    probabilities: dict[str, float] = {}
    for fix in fixes:  # Two that differ only in the placement of a tone become one.
        replacement = style.applied_to(fix.replacement)
        probabilities[replacement] = probabilities.get(replacement, 0) + fix.probability
    probabilities.pop(text[span.start : span.end], None)
    if not probabilities:
        return span
    best, *alternatives = probabilities
    both = round(confidence * min(probabilities[best], 1), _DIGITS)
    return Span(*span, replacement=best, alternatives=alternatives, replacement_confidence=both)


class Detector:
    """`Detector.load(folder)(texts)` gives a list of spans for each text."""

    def __init__(self, model: Model, terms: Terms | None = None) -> None:
        self.model = model
        self._terms = terms or Terms(model.card.lang)
        self._types = [label.partition("-")[2] for label in model.card.labels]

    @property
    def card(self) -> DetectorCard:
        return self.model.card

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        device: str | None = None,
        *,
        threshold: float | None = None,
        ignore: Ignored = None,
        encoding: str = "utf-8",
    ) -> "Detector":
        """On CUDA or MPS if there is one, unless a device is named. A `threshold` takes the place of the model's own.

        `ignore` is a list of terms that are never marked, or a file of them, which is in UTF-8 or else in `encoding`.
        """
        check_threshold(threshold)
        terms = Terms("vi", ignore, encoding)
        model = Model.load(folder, device)
        if threshold is not None:
            update = {"threshold": threshold, "thresholds": {}, "correction_threshold": threshold}
            model.card = model.card.model_copy(update=update)
        return cls(model, terms)

    def __call__(self, texts: Iterable[str] | str, threshold: float | None = None) -> list[list[Span]]:
        """Texts may have any length, and offsets are into them as typed. A lower threshold marks more."""
        check_threshold(threshold)
        return [spans for checked in self.checked(texts) for spans in self.spans(checked, threshold)]

    def checked(self, texts: Iterable[str] | str, *, are_sentences: bool = False) -> Iterator[Checked]:
        """The network's work, for some of the texts at a time. A dataset's sentences need no splitting."""
        jobs = (partial(self._prepare, some, are_sentences) for some in batches(texts, _TEXTS))
        with closing(results_ahead(jobs, depth=1)) as all_prepared:
            yield from map(self._check, all_prepared)

    def check(self, sentences: Text) -> Checked:
        """`checked`, for one batch of sentences."""
        return self._check(self._prepare(sentences, are_sentences=True))

    def judge(self, sentences: Text) -> Judged:
        """Every token of these sentences, which are not split further."""
        return self.check(sentences).judged

    def spans(self, checked: Checked, threshold: float | None = None) -> list[list[Span]]:
        """Of each text, by default at the model's own thresholds."""
        view = checked.view
        found: list[list[Span]] = [[] for _ in view.typed_strings]
        by_label = [self.card.thresholds.get(name, self.card.threshold) for name in self._types]
        thresholds = np.array(by_label) if threshold is None else np.full(len(by_label), threshold)
        if checked.judged.confidence.max(initial=0) <= thresholds.min():
            return found  # as most single sentences do, at no further cost
        marks = _marks(checked, thresholds)
        settled = _settled(marks, self._fixes(checked, marks), view)
        kept = list(settled)
        bounds = [settled[at][0][:2] if settled[at] else (marks.starts[at], marks.ends[at]) for at in kept]
        owners = checked.owners[np.searchsorted(checked.judged.tokens.offsets, marks.firsts[kept], side="right") - 1]
        typed_bounds = np.array(view.as_typed(*np.array(bounds, np.int64).reshape(-1, 2).T)) - view.typed.starts[owners]
        for at, owner, (start, end) in zip(kept, owners.tolist(), typed_bounds.T.tolist(), strict=True):
            confidence = float(marks.confidences[at])
            span = Span(start, end, self._types[marks.labels[at]], round(confidence, _DIGITS))
            if settled[at]:
                span = _with_suggestions(span, view.typed_strings[owner], settled[at], confidence)
            found[owner].append(span)
        return found

    def confident_edits(self, spans: Iterable[Span], threshold: float | None = None) -> list[Edit]:
        """The suggestions that `correct` applies, of spans that were found with the same `threshold`."""
        least = self.correction_threshold if threshold is None else threshold
        return [
            Edit(span.start, span.end, span.replacement, span.type, _RULE)
            for span in spans
            if span.replacement is not None and (span.replacement_confidence or 0) > least
        ]

    @property
    def correction_threshold(self) -> float:
        """The model's own, for a span's `replacement_confidence`."""
        return self.card.threshold if self.card.correction_threshold is None else self.card.correction_threshold

    def _prepare(self, texts: Text, are_sentences: bool) -> _Prepared:
        view = View(texts, _STAND_IN, self._terms)
        if are_sentences:
            sentences = _Sentences(view.texts, np.arange(texts.size), np.zeros(texts.size, np.bool_))
        else:
            sentences = _sentences_of(view.texts)
        return _Prepared(view, sentences, self.model.read(sentences.spans))

    def _check(self, prepared: _Prepared) -> Checked:
        judged = within_memory(self.model.network, partial(self.model.judge, prepared.encoded))
        judged.confidence[unwanted_marks(judged, self._types, prepared.view, prepared.sentences.goes_on)] = 0
        return Checked(prepared.view, prepared.sentences.owners, judged)

    def _fixes(self, checked: Checked, marks: _Marks) -> list[list[Fix]]:
        """For each mark: the model's suggestions that change nothing protected."""
        if not self.model.suggests or not len(marks.firsts):
            return [[] for _ in marks.firsts]
        view = checked.view
        suggestions = self.model.suggest(checked.judged, marks.firsts, marks.token_ends, marks.labels)
        fixes = [
            narrowest_fixes(suggested, start, end, view.read(suggested.start, suggested.end))
            for suggested, start, end in zip(suggestions, marks.starts.tolist(), marks.ends.tolist(), strict=True)
        ]
        bounds = np.array([fix[:2] for of_mark in fixes for fix in of_mark], np.int64).reshape(-1, 2)
        is_protected = iter(view.holds(*bounds.T).tolist())
        return [[fix for fix in of_mark if not next(is_protected)] for of_mark in fixes]
