"""Turn people's edits into patterns, each with as much of its context as it needs to be an error.

A corrector who deletes 也 does not say that 也 is wrong everywhere. So a change is listed only with a context in which
it was corrected more than once, and in which the corrected sentences never have it.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.phrases import find_phrases, phrase_index
from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.notation import ACTIONS
from gecforge.pipelines.languages.protocol import FIXED, Analysis, Language
from gecforge.pipelines.languages.rule_files import language_rules
from gecforge.pipelines.languages.word_sets import plain
from gecforge.pipelines.real_errors.pairs import Pair, target_spans, targets_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING

_LONGEST_PART = 24  # characters, of a change or of its context on one side. A longer edit is a rewriting
_MOST_KEPT = 2_000_000  # distinct changes in memory. Past it, those seen once are forgotten
_UNCORRECTED_SHARE = 0.1  # Correctors miss some errors, so the corrected sentences may hold this share of them.
_PASSAGE = 12  # characters on each side. Edits with the same are one: a second corrector's, or a copied sentence's
_WELL_ATTESTED = 5  # sightings, from which a change of words is believed without the corpus's support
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


def _alone(change: Change) -> Change:
    return change._replace(word_before="", word_after="")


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
    sightings: int
    sites: int  # in the corrected sentences
    is_sure: bool  # otherwise the corpus must show that nobody writes the result
    is_typo: bool  # it puts in as many characters as it takes out, and moves none


class _Target(NamedTuple):
    """A corrected sentence. The lists count characters from its start."""

    text: str
    token_starts: list[int]
    word_starts: list[int]
    fixed: list[int]  # the starts of tokens that are never changed

    def cuts(self, start: int, end: int) -> list[int]:
        """The six places that part a span, the rest of its words on either side, and the words beyond those."""
        tokens = [*self.token_starts, len(self.text)]
        words = [0, *self.word_starts, len(self.text)]
        # A span may start or end with a space, which belongs to no token.
        start = tokens[bisect_left(tokens, start)]
        end = tokens[bisect_left(tokens, end)]
        first = bisect_right(words, start) - 1
        last = max(bisect_left(words, end), first)
        return [words[max(first - 1, 0)], words[first], start, end, words[last], words[min(last + 1, len(words) - 1)]]


def _target(text: str, analysis: Analysis, row: int, base: int) -> _Target:
    tokens = slice(*analysis.offsets[row : row + 2])
    starts = analysis.tokens.starts[tokens] - base
    is_fixed = analysis.protection[tokens] == FIXED
    return _Target(text, starts.tolist(), starts[analysis.opens_word[tokens]].tolist(), starts[is_fixed].tolist())


def _changes(pair: Pair, target: _Target) -> Iterator[tuple[Change, str]]:
    """A pair's short edits that are clear of the others, each with the text around it."""
    spans = list(target_spans(pair.edits))
    for number, (edit, (start, end)) in enumerate(zip(pair.edits, spans, strict=True)):
        cuts = target.cuts(start, end)
        neighbours = spans[max(number - 1, 0) : number] + spans[number + 1 : number + 2]
        if any(other_start < cuts[-1] and cuts[0] < other_end for other_start, other_end in neighbours):
            continue
        if bisect_left(target.fixed, start) < bisect_left(target.fixed, end):
            continue
        parts = [target.text[first:last] for first, last in pairwise(cuts)] + [pair.text[edit.start : edit.end]]
        if max(map(len, parts)) <= _LONGEST_PART and "'" not in "".join(parts):
            passage = pair.text[max(edit.start - _PASSAGE, 0) : edit.end + _PASSAGE]
            yield Change(edit.type, edit.rule, *(plain(part).lower() for part in parts)), passage


class Contexts:
    """Gathers changes from batches of pairs, and then finds the patterns that explain them."""

    def __init__(self, lang: Language, bigrams: Bigrams) -> None:
        self._language = lang
        self._bigrams = bigrams
        self._changes: Counter[Change] = Counter()
        self._passages: set[int] = set()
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
            target = _target(targets[row], batch.analysis, row, sentences.starts[row])
            for change, passage in _changes(pairs[row], target):
                self._changes[change] += hash((change, passage)) not in self._passages
                self._passages.add(hash((change, passage)))
        if len(self._changes) > _MOST_KEPT:
            self._changes = Counter({change: count for change, count in self._changes.items() if count > 1})
            self._passages.clear()

    def _phrase(self, change: Change, middle: str) -> str:
        """A change's context around its right or its wrong side."""
        parts = [change.word_before, change.word_start, middle, change.word_end, change.word_after]
        return (" " if self._language.IS_SPACED else "").join(filter(None, parts))

    def _occurrences(self, phrases: list[str]) -> np.ndarray:
        """How often the corrected sentences hold each phrase."""
        index, ids = phrase_index(self._language, phrases)
        counts = np.zeros(len(index.lengths), np.int64)
        for keys, offsets in self._targets:
            found = find_phrases(index, keys, offsets)[1]
            while len(found):
                counts += np.bincount(found, minlength=len(counts))
                found = index.shorter_starting[found]
                found = found[found != MISSING]
        return counts[ids]

    def _is_misspelling(self, change: Change) -> bool:
        """Whether it is wrong wherever its word stands: the result is no word, or a slip that a rule explains."""
        if not change.right or not change.wrong.replace(" ", "").isalpha():
            return False
        is_in_word = bool(change.word_start or change.word_end)
        if is_in_word and change.rule != "other":
            return True
        result = self._language.analyse(Text.of([self._phrase(_alone(change), change.wrong)]))
        if is_in_word:
            result.tag(np.zeros(1, np.int64))
            return bool(result.analysis.opens_word.sum() > 1)
        units = result.analysis.units
        return bool(((units == self._bigrams.unknown) | (self._bigrams.shares[units] == 0)).any())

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
        right = self._phrase(_alone(change), change.right)
        wrong = self._phrase(_alone(change), change.wrong)
        return right != wrong and not {(right, wrong), (change.right, change.wrong)} & self._synonyms

    def _accepted(self, counts: dict[Change, int]) -> Iterator[tuple[Change, Learnt]]:
        """Yield the changes whose results the corrected sentences do not have."""
        phrases = [self._phrase(change, side) for change in counts for side in (change.right, change.wrong)]
        occurrences = self._occurrences(phrases).reshape(-1, 2).tolist() if phrases else []
        for (change, count), (sites, uncorrected) in zip(counts.items(), occurrences, strict=True):
            if sites and uncorrected <= _UNCORRECTED_SHARE * count:
                # Correctors also add, drop, move and exchange words for the sake of style.
                is_known_swap = (
                    bool(change.right and change.wrong) and change.rule != "other" and change.type != "order"
                )
                is_sure = change == _alone(change) or is_known_swap or count >= _WELL_ATTESTED
                is_typo = change.type == self._language.CONFUSED_TYPE and len(change.right) == len(change.wrong)
                yield change, Learnt(change.type, change.rule, self._line(change), count, sites, is_sure, is_typo)

    def patterns(self) -> list[Learnt]:
        """Return the patterns, the commonest first. Each change counts towards one pattern at most."""
        left = {change: count for change, count in self._changes.items() if self._may_be_error(change)}
        learnt: dict[Change | None, Learnt] = {}
        for level in _LEVELS:
            general = {change: self._at_level(change, level) for change in left}
            counts: Counter[Change | None] = Counter()
            for change, count in left.items():
                counts[general[change]] += count
            candidates = {
                change: count
                for change, count in counts.items()
                if change and count >= level.least_count and (change != _alone(change) or self._is_misspelling(change))
            }
            learnt.update(self._accepted(candidates))
            left = {change: count for change, count in left.items() if general[change] not in learnt}
        return sorted(learnt.values(), key=lambda pattern: (-pattern.sightings, pattern))
