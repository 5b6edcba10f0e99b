"""The gold's tokens and labels, and the scores of other labels for those tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, chain, islice, pairwise
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.metrics.annotating import reference_edits
from gecforge.pipelines.metrics.counting import TYPE_NAMES, Counted
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.labels import sentence_counts
from gecforge.pipelines.metrics.tokens import token_lists, without_spaces
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.rows import Edit
from gecforge.schemas.scores import CORRECT, GOLD, LabelScores, score, total_score

NO_TYPE = ""
_OUTSIDE = ("O", "o", "0", "c")  # MultiGED writes c for correct, and i for incorrect.
_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?|([bieslu])-(.+)")  # BIO, BIOES and BILOU


def is_label(word: str) -> bool:
    """Whether a word could be a label's name or number."""
    return word in (*_OUTSIDE, "i") or word.removeprefix("-").isdecimal() or _TAG.fullmatch(word) is not None


def type_of(label: int) -> int:
    """The number of the type of a label other than O."""
    return (label - 1) // 2


def _begin_label(type_number: int) -> int:
    """The type's B label. Its I label is the next number."""
    return 1 + 2 * type_number


class Mark(NamedTuple):
    """An error's place, in characters other than spaces. That does not depend on how the text is tokenised."""

    start: int
    end: int
    type: str

    @classmethod
    def in_text(cls, text: str, start: int, end: int, error_type: str) -> "Mark":
        """The text may have its accents as combining marks, which the gold has not."""
        first, last = (len(normal_form("NFC", without_spaces(text[:offset]))) for offset in (start, end))
        return cls(first, last, error_type)


def bounds_of(tokens: Iterable[str]) -> list[int]:
    """Where each token starts, and the last one ends, as a Mark counts."""
    return list(accumulate((len(without_spaces(token)) for token in tokens), initial=0))


class GoldLabels:
    """Types are numbered as they are met, after a model's own `types` if those are given.

    Predictions are scored by type only if they use some of those, or of the gold's.
    """

    def __init__(self, gold: Gold, types: Sequence[str] = ()) -> None:
        self.gold = gold
        self.types = list(types)
        self._type_ids = {name.lower(): number for number, name in enumerate(types)}
        self._known_types = {self._type_number(name) for name in [*types, *(label[2:] for label in gold.labels[1::2])]}
        self.bounds = list(map(bounds_of, self._tokens()))
        self.references = self._reference_labels()
        used = set(chain.from_iterable(chain.from_iterable(self.references)))
        self._known_types |= {type_of(label) for label in used if label}

    def _tokens(self) -> list[list[str]]:
        if self.gold.kind == "m2":
            return [sentence.annotated.tokens for sentence in self.gold.sentences if sentence.annotated]
        if self.gold.kind == "conll":
            return [sentence.tokens or [] for sentence in self.gold.sentences]
        return token_lists(self.gold.language.tokenize(Text.of(self.gold.sources)))

    def _written_labels(self, row: int, sentence: Labelled) -> list[list[int]]:
        """Return the labels that M2 or CoNLL gives a sentence."""
        if sentence.annotated:
            bounds = self.bounds[row]
            return [
                self.labels_of(row, [Mark(bounds[edit.start], bounds[edit.end], edit.type) for edit in edits])
                for edits in sentence.annotated.alignments
            ]
        try:
            return [list(map(self.number_of, sentence.labels or ()))]
        except ValueError as error:
            raise GecforgeError(f"{self.gold.name}: sentence {row + 1}: {error}") from None

    def _reference_labels(self) -> list[list[list[int]]]:
        """[sentence][reference][token]"""
        if self.gold.kind in ("m2", "conll"):
            return [self._written_labels(row, sentence) for row, sentence in enumerate(self.gold.sentences)]
        return [[self.labels_of_edits(row, edits) for edits in each] for row, each in enumerate(self.edits)]

    @cached_property
    def edits(self) -> list[list[list[Edit]]]:
        """[sentence][reference]. CoNLL has none."""
        edit_lists = iter(reference_edits(self.gold))
        return [list(islice(edit_lists, len(sentence.references))) for sentence in self.gold.sentences]

    def _type_number(self, name: str) -> int:
        name = TYPE_NAMES.get(name, name)
        if name.lower() not in self._type_ids:
            self._type_ids[name.lower()] = len(self.types)
            self.types.append(name)
        return self._type_ids[name.lower()]

    def number_of(self, label: str) -> int:
        """Return the id of a label's name. Neighbouring tokens that are only marked as wrong make one span."""
        if label in _OUTSIDE:
            return 0
        tag = _TAG.fullmatch("I" if label in ("i", "1") else label)
        if tag is None:
            raise ValueError(f"{label!r} is not a label such as O, B-TYPE or I-TYPE")
        continues = (tag[1] or tag[3]).upper() in "IEL"
        return _begin_label(self._type_number(tag[2] or tag[4] or NO_TYPE)) + continues

    def labels_of(self, row: int, marks: Iterable[Mark]) -> list[int]:
        """Label the tokens of one sentence. As in a dataset, an empty mark labels the next token, or the last."""
        bounds = self.bounds[row]
        labels = [0] * (len(bounds) - 1)
        for mark in marks if labels else ():
            first = min(bisect_right(bounds, mark.start), len(labels)) - 1
            end = max(bisect_left(bounds, mark.end), first + 1)
            begin_label = _begin_label(self._type_number(mark.type))
            labels[first:end] = [begin_label] + [begin_label + 1] * (end - first - 1)
        return labels

    def labels_of_edits(self, row: int, edits: Iterable[Edit]) -> list[int]:
        source = self.gold.sources[row]
        return self.labels_of(row, [Mark.in_text(source, edit.start, edit.end, edit.type) for edit in edits])

    def labels_of_reference(self, row: int, text: str) -> list[int] | None:
        """Return a reference's labels, or None if the text is none of the sentence's references."""
        sentence = self.gold.sentences[row]
        if sentence.annotated:
            text = without_spaces(text)
            if text == without_spaces(sentence.source):
                return None  # It may be the source, or mend a space.
            spellings = ["".join(sentence.annotated.corrected(edits)) for edits in sentence.annotated.alignments]
        else:
            spellings = sentence.references
        return self.references[row][spellings.index(text)] if text in spellings else None

    @property
    def right_sentences(self) -> list[str]:
        """The sentences in which a mark is a false alarm."""
        if self.gold.kind != "conll":
            return self.gold.reference_texts
        return [source for source, [labels] in zip(self.gold.sources, self.references, strict=True) if not any(labels)]

    def _counts_by_reference(self, predicted: Sequence[Sequence[int]]) -> dict[tuple[str, str], np.ndarray]:
        """`sentence_counts`, with a row for each reference of each sentence."""
        repeated = [labels for labels, references in zip(predicted, self.references, strict=True) for _ in references]
        proposed = np.fromiter(chain.from_iterable(repeated), np.int64)
        wanted = np.fromiter(chain.from_iterable(chain.from_iterable(self.references)), np.int64)
        offsets = offsets_of(np.array(list(map(len, repeated))))
        return sentence_counts(proposed, wanted, offsets, self.types)

    def _best_references(self, counts: dict[tuple[str, str], np.ndarray]) -> list[int]:
        """Each sentence's row of the counts: the most tokens found, then the fewest wanted, then the most spans."""
        tokens = counts["token", "any"]
        merits = np.column_stack([tokens[:, CORRECT], -tokens[:, GOLD], counts["span", "typed"][:, CORRECT]]).tolist()
        first_rows = accumulate(map(len, self.references), initial=0)
        return [max(range(first, end), key=merits.__getitem__) for first, end in pairwise(first_rows)]

    def _is_typed(self, predicted: Sequence[Sequence[int]]) -> bool:
        """Whether scores by type mean anything: the predictions use a type that is known, or mark nothing."""
        predicted_types = {type_of(int(label)) for label in set(chain.from_iterable(predicted)) if label > 0}
        shared_types = predicted_types & self._known_types if predicted_types else self._known_types
        return any(self.types[number] != NO_TYPE for number in shared_types)

    def scores(self, predicted: Sequence[Sequence[int]]) -> Counted[LabelScores]:
        """A sentence with several references is judged by the one that has most of the marked tokens."""
        counts = self._counts_by_reference(predicted)
        best = self._best_references(counts)
        marked = counts["token", "any"]
        names = ["any", "typed", *filter(None, self.types)] if self._is_typed(predicted) else ["any"]
        scores = LabelScores(
            sentences=len(best),
            total=total_score(marked[best]),
            token={name: score(counts["token", name][best]) for name in names},
            span={name: score(counts["span", name][best]) for name in names},
            signature=self.gold.signature("labels", {"scheme": "bio"}),
        )
        return Counted(scores, marked[best])
