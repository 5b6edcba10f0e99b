"""Turn people's edits into patterns, each with as much of its context as it needs to be an error.

A corrector who deletes 也 does not say that 也 is wrong everywhere. So a change is listed only with a context in which
it was corrected more than once, and in which the corrected sentences never have it.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.phrases import find_phrases, phrase_index
from gecforge.pipelines.languages.notation import ACTIONS
from gecforge.pipelines.languages.protocol import FIXED, Analysis, Evidence, Language
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.real_errors.pairs import Pair, targets_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING
from gecforge.schemas.rows import Edit

_LONGEST_PART = 24  # characters, of a change or of its context on one side. A longer edit is a rewriting
_MOST_KEPT = 2_000_000  # distinct changes in memory. Past it, those seen once are forgotten
_UNCORRECTED_SHARE = 0.1  # Correctors miss some errors, so the corrected sentences may hold this share of them.
_BARE_WORD = re.compile(r"[^\W_]+( [^\W_]+)*")


class Change(NamedTuple):
    """An edit, turned round: `right` becomes `wrong`. All is in lower case, and "" where there is nothing."""

    type: str
    rule: str
    word_before: str
    word_start: str  # the part of a longer word that comes before `right`
    right: str
    word_end: str
    word_after: str
    wrong: str


class Level(NamedTuple):
    """How much context a pattern keeps, and how often its change must then have been seen."""

    keeps_before: bool
    keeps_after: bool
    least_count: int


# The least context is tried first. One neighbour says little, so it needs more sightings than two.
_LEVELS = (Level(False, False, 2), Level(True, False, 3), Level(False, True, 3), Level(True, True, 2))


class Learnt(NamedTuple):
    """A pattern, and what the pairs show of it."""

    type: str
    rule: str
    line: str
    count: int  # type: ignore[assignment]
    sites: int  # in the corrected sentences


def _target_spans(edits: Sequence[Edit]) -> Iterator[tuple[int, int]]:
    shift = 0
    for edit in edits:
        yield edit.start + shift, edit.start + shift + len(edit.replacement)
        shift += len(edit.replacement) - (edit.end - edit.start)


def _changes(pair: Pair, target: str, analysis: Analysis, row: int, base: int) -> Iterator[Change]:
    """Those of a pair's edits that are short, and clear of the others and of what is never changed."""
    tokens = slice(*analysis.offsets[row : row + 2])
    starts = analysis.tokens.starts[tokens] - base
    ends = analysis.tokens.ends[tokens] - base
    word_starts = [0, *starts[analysis.opens_word[tokens]].tolist(), len(target), len(target)]
    spans = list(_target_spans(pair.edits))
    for number, (edit, (start, end)) in enumerate(zip(pair.edits, spans, strict=True)):
        first = int(np.searchsorted(ends, start, side="right"))
        last = int(np.searchsorted(starts, end)) if edit.replacement.strip() else first
        if (analysis.protection[tokens][first:last] == FIXED).any():
            continue
        # The span, moved over any space to where tokens start; and the words that it lies in.
        opening, closing = (int(starts[at]) if at < len(starts) else len(target) for at in (first, last))
        own_start = min(int(np.searchsorted(word_starts, opening, side="right")) - 1, len(word_starts) - 2)
        own_end = max(int(np.searchsorted(word_starts, closing)), own_start)
        bounds = [word_starts[own_start - 1], word_starts[own_start], opening, closing, *word_starts[own_end:][:2]]
        neighbours = spans[max(number - 1, 0) : number] + spans[number + 1 : number + 2]
        if any(other_start < bounds[-1] and bounds[0] < other_end for other_start, other_end in neighbours):
            continue
        parts = [target[bounds[at] : bounds[at + 1]] for at in range(5)] + [pair.text[edit.start : edit.end]]
        if max(map(len, parts)) <= _LONGEST_PART and "'" not in "".join(parts):
            yield Change(edit.type, edit.rule, *(plain(part).lower() for part in parts))


class Contexts:
    """Gathers changes from batches of pairs, and then finds the patterns that explain them."""

    def __init__(self, lang: Language, evidence: Evidence) -> None:
        self._language = lang
        self._evidence = evidence
        self._changes: Counter[Change] = Counter()
        self._targets: list[tuple[np.ndarray, np.ndarray]] = []  # of each batch: its tokens' keys, and their offsets
        rules = language_rules(lang.FOLDER.name)
        self._synonyms = {(first, second) for group in rules.synonyms for first in group for second in group}
        self._notation_words = {*lang.TAGS, *ACTIONS, *rules.sets}

    def add(self, pairs: Sequence[Pair]) -> None:
        targets = targets_of(pairs)
        sentences = Text.of(targets)
        batch = self._language.analyse(sentences)
        changed = [row for row, pair in enumerate(pairs) if pair.edits]
        batch.tag(np.array(changed, np.int64))
        self._targets.append((batch.analysis.keys.copy(), batch.analysis.offsets))
        for row in changed:
            self._changes.update(_changes(pairs[row], targets[row], batch.analysis, row, sentences.starts[row]))
        if len(self._changes) > _MOST_KEPT:
            self._changes = Counter({change: count for change, count in self._changes.items() if count > 1})

    def _phrase(self, change: Change, middle: str) -> str:
        """A change's context around its right or its wrong side."""
        parts = [change.word_before, change.word_start, middle, change.word_end, change.word_after]
        return (" " if self._language.IS_SPACED else "").join(filter(None, parts))

    def _occurrences(self, phrases: list[str]) -> np.ndarray:
        """How often the corrected sentences hold each phrase."""
        index, numbers = phrase_index(self._language, phrases)
        counts = np.zeros(len(index.lengths), np.int64)
        for keys, offsets in self._targets:
            found = find_phrases(index, keys, offsets)[1]
            while len(found):
                counts += np.bincount(found, minlength=len(counts))
                found = index.shorter_starting[found]
                found = found[found != MISSING]
        return counts[numbers]

    def _needs_no_neighbour(self, change: Change) -> bool:
        """Whether it misspells a word: a part of the word is replaced, or the result is no known syllable at all."""
        if not change.right or not change.wrong:
            return False
        if change.word_start or change.word_end:
            return True
        units = self._language.analyse(Text.of([change.wrong])).analysis.units
        return change.wrong.isalpha() and bool(
            ((units == self._evidence.unknown) | (self._evidence.shares[units] == 0)).any()
        )

    def _at_level(self, change: Change, level: Level) -> Change | None:
        """A change with only the context that a level keeps, or None if that would say nothing."""
        kept = change._replace(
            word_before=change.word_before if level.keeps_before else "",
            word_after=change.word_after if level.keeps_after else "",
        )
        neighbours = [kept.word_before] * level.keeps_before + [kept.word_after] * level.keeps_after
        return kept if all(neighbours) and (not neighbours or any(map(str.isalpha, "".join(neighbours)))) else None

    def _literal(self, phrase: str) -> str:
        is_bare = _BARE_WORD.fullmatch(phrase) and phrase not in self._notation_words
        return phrase.replace(" ", "_") if is_bare else f"'{phrase}'"

    def _line(self, change: Change) -> str:
        before = map(self._literal, filter(None, [change.word_before, change.word_start]))
        after = map(self._literal, filter(None, [change.word_end, change.word_after]))
        span = f"[{self._literal(change.right)}]" if change.right else "[]"
        return " ".join([*before, span, *after, ">", self._literal(change.wrong) if change.wrong else "-"])

    def _may_be_error(self, change: Change) -> bool:
        right, wrong = (
            self._phrase(change._replace(word_before="", word_after=""), side) for side in (change.right, change.wrong)
        )
        return right != wrong and not {(right, wrong), (change.right, change.wrong)} & self._synonyms

    def patterns(self) -> list[Learnt]:
        """The commonest first. Each change counts towards one pattern at most."""
        left = {change: count for change, count in self._changes.items() if self._may_be_error(change)}
        learnt: list[Learnt] = []
        for level in _LEVELS:
            general = {change: self._at_level(change, level) for change in left}
            counts: Counter[Change | None] = Counter()
            for change, count in left.items():
                counts[general[change]] += count
            candidates = [change for change, count in counts.items() if change and count >= level.least_count]
            if not level.keeps_before and not level.keeps_after:
                candidates = list(filter(self._needs_no_neighbour, candidates))
            if not candidates:
                continue
            phrases = [self._phrase(change, side) for change in candidates for side in (change.right, change.wrong)]
            accepted = set()
            for change, (sites, uncorrected) in zip(
                candidates, self._occurrences(phrases).reshape(-1, 2).tolist(), strict=True
            ):
                if uncorrected <= _UNCORRECTED_SHARE * counts[change] and sites:
                    accepted.add(change)
                    learnt.append(Learnt(change.type, change.rule, self._line(change), counts[change], sites))
            left = {change: count for change, count in left.items() if general[change] not in accepted}
        return sorted(learnt, key=lambda pattern: (-pattern.count, pattern))
