"""Rows whose errors a generator made. Their edits are found by aligning its text with the clean sentence."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.answers import faults_of
from gecforge.pipelines.generators.functions import Generator, generated
from gecforge.pipelines.generators.rows import with_rows
from gecforge.pipelines.languages.protocol import PROTECTED, Language, scripts_of
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text, count_within, ranges
from gecforge.pipelines.text.changes import Changes
from gecforge.pipelines.text.edits import Edits, corrected_texts, packed_edits
from gecforge.pipelines.text.hashing import mixed
from gecforge.schemas.rows import Edit

_TRIES = 3  # for a sentence that the generator leaves alone, each with another seed
_CALL = 512  # sentences at most, since each answer is compared with all the sentences of its call


class Answer(NamedTuple):
    """What a generator returned for a sentence. If it has a fault it is dropped, and the sentence stays clean."""

    generator: str
    text: str
    fault: str | None

    @property
    def reason(self) -> str:
        """Its fault, as it is named among all else that is dropped."""
        return f"generator-{self.fault}"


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
        self._has_protected = count_within(self._is_protected, sentences.starts, sentences.ends) > 0
        self._made: dict[int, tuple[str, list[Edit]]] = {}
        self.answers: dict[int, Answer] = {}  # the latest for each row that a generator was asked for

    def _touches_protected(self, start: int, end: int) -> bool:
        """Tell whether a change of these characters of the clean batch touches what is protected."""
        if start < end:
            return bool(self._is_protected[start:end].any())
        return bool(self._is_protected[start] and self._is_protected[max(start - 2, 0) : start].any())

    def _without_protected(self, row: int, text: str, edits: list[Edit]) -> tuple[str, list[Edit]]:
        """A wrong text and its edits, with the changes to what is protected taken back."""
        kept = []
        to_batch = int(self._sentences.starts[row])  # from a place in the wrong text to the same in the clean batch
        shift = 0  # from there to the same in the text that is returned
        for edit in edits:
            growth = len(edit.replacement) - (edit.end - edit.start)
            if self._touches_protected(edit.start + to_batch, edit.end + to_batch + growth):
                text = text[: edit.start + shift] + edit.replacement + text[edit.end + shift :]
                shift += growth
            else:
                kept.append(edit._replace(start=edit.start + shift, end=edit.end + shift))
            to_batch += growth
        return text, kept

    def _ask(self, name: str, targets: list[str], keys: np.ndarray) -> list[str]:
        texts = generated(name, self._generators[name], targets, keys)
        scripts = scripts_of(self._language.FOLDER.name)
        return scripts.in_second_script(targets, texts) if scripts else texts

    def _try(self, name: str, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> np.ndarray:
        """Call the generator once. Returns whether each row is worth another try."""
        targets = self._sentences.take(rows).to_strings()
        texts = self._ask(name, targets, keys)
        faults = faults_of(self._language, texts, targets, lambda at: self._ask(name, [targets[at]], keys[[at]])[0])
        for row, text, fault in zip(rows.tolist(), texts, faults, strict=True):
            self.answers[row] = Answer(name, text, fault)
        is_waiting = np.array([fault is None for fault in faults])
        changed = [at for at in np.flatnonzero(is_waiting).tolist() if texts[at] != targets[at]]
        wrong = [texts[at] for at in changed]
        found = list(edits_between(self._language, wrong, [targets[at] for at in changed])) if changed else []
        for at, edits, corrected in zip(changed, found, corrected_texts(wrong, found), strict=True):
            # A change of spacing or of an accepted spelling is no edit, so the edits would not give the target back.
            if corrected != targets[at]:
                continue
            row = int(rows[at])
            text, kept = (
                self._without_protected(row, texts[at], edits) if self._has_protected[row] else (texts[at], edits)
            )
            changes.refusals[PROTECTED] += len(edits) - len(kept)
            changes.refused_rules[self._rule(name, self._language.TYPES[0])] += len(edits) - len(kept)
            if kept:
                self._made[row] = text, [edit._replace(rule=name) for edit in kept]
                is_waiting[at] = False
        return is_waiting

    def _rule(self, name: str, error_type: str) -> int:
        types = self._language.TYPES
        return self._first_rule + list(self._generators).index(name) * len(types) + types.index(error_type)

    def make(self, number: int, rows: np.ndarray, keys: np.ndarray, changes: Changes) -> None:
        """Have one generator make these rows afresh. `changes` only counts its refusals."""
        name = list(self._generators)[number]
        for row in rows.tolist():
            self._made.pop(row, None)
        for attempt in range(_TRIES):
            is_waiting = np.zeros(len(rows), np.bool_)
            for start in range(0, len(rows), _CALL):
                part = slice(start, start + _CALL)
                is_waiting[part] = self._try(name, rows[part], mixed(keys[part], attempt), changes)
            rows = rows[is_waiting]
            keys = keys[is_waiting]

    def merged_into(self, made_by_rules: tuple[Text, Edits]) -> tuple[Text, Edits]:
        """The batch's texts and edits, with the generators' rows in their places."""
        texts = Text.of([text for text, _ in self._made.values()])
        found = [edits for _, edits in self._made.values()]
        edits = packed_edits(found, lambda edit: self._rule(edit.rule, edit.type))
        return with_rows(made_by_rules, np.array(list(self._made), np.int64), (texts, edits))
