"""Rows whose errors a generator made. Their edits are found by aligning its text with the clean sentence."""

from collections.abc import Mapping

import numpy as np

from gecforge.pipelines.generators.functions import Generator, generated
from gecforge.pipelines.generators.rows import Edits, packed_edits, with_rows
from gecforge.pipelines.languages.protocol import PROTECTED, Language, scripts_of
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.edits import corrected_texts
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.rows import Edit

_TRIES = 3  # for a sentence that the generator leaves alone, each with another seed


class GeneratedRows:
    """The generators' part of one variant of a batch.

    Generator `g` has one rule for each type, from `first_rule + g * len(TYPES)` on.
    """

    def __init__(
        self, lang: Language, generators: Mapping[str, Generator], first_rule: int, sentences: Text, protected: Text
    ) -> None:
        self._language = lang
        self._generators = generators
        self._first_rule = first_rule
        self._sentences = sentences
        self._is_protected = np.zeros(len(sentences.chars) + 1, np.bool_)
        self._is_protected[ranges(protected.starts, protected.ends)] = True
        self._made: dict[int, tuple[str, list[Edit]]] = {}

    def _touches_protected(self, row: int, edits: list[Edit]) -> bool:
        shift = int(self._sentences.starts[row])  # from a place in the wrong text to the same in the clean batch
        for edit in edits:
            start = edit.start + shift
            end = start + len(edit.replacement)
            shift += len(edit.replacement) - (edit.end - edit.start)
            is_inside = (
                start == end and self._is_protected[start] and self._is_protected[max(start - 2, 0) : start].any()
            )
            if is_inside or self._is_protected[start:end].any():
                return True
        return False

    def _try(self, number: int, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> np.ndarray:
        """Returns whether each row is still without errors."""
        name = list(self._generators)[number]
        targets = self._sentences.take(rows).to_strings()
        texts = generated(name, self._generators[name], targets, keys)
        if scripts := scripts_of(self._language.FOLDER.name):
            texts = scripts.in_second_script(targets, texts)
        found = list(edits_between(self._language, texts, targets))
        is_waiting = np.ones(len(rows), np.bool_)
        for at, corrected in enumerate(corrected_texts(texts, found)):
            # A change of spacing or of an accepted spelling is no edit, so the edits would not give the target back.
            if not found[at] or not texts[at].strip() or corrected != targets[at]:
                continue
            if self._touches_protected(rows[at], found[at]):
                changes.refusals[PROTECTED] += 1
                changes.refused_rules[self._rule(name, self._language.TYPES[0])] += 1
                continue
            self._made[int(rows[at])] = texts[at], [edit._replace(rule=name) for edit in found[at]]
            is_waiting[at] = False
        return is_waiting

    def _rule(self, name: str, error_type: str) -> int:
        types = self._language.TYPES
        return self._first_rule + list(self._generators).index(name) * len(types) + types.index(error_type)

    def make(self, number: int, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Have one generator make these rows afresh. `changes` only counts its refusals."""
        for row in rows.tolist():
            self._made.pop(row, None)
        for attempt in range(_TRIES):
            if len(rows):
                is_waiting = self._try(number, rows, mixed(keys, attempt), changes)
                rows = rows[is_waiting]
                keys = keys[is_waiting]

    def merged_into(self, made_by_rules: tuple[Text, Edits]) -> tuple[Text, Edits]:
        """The batch's texts and edits, with the generators' rows in their places."""
        texts = Text.of([text for text, _ in self._made.values()])
        found = [edits for _, edits in self._made.values()]
        edits = packed_edits(found, lambda edit: self._rule(edit.rule, edit.type))
        return with_rows(made_by_rules, np.array(list(self._made), np.int64), (texts, edits))
