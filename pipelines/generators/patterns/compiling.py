"""Turn patterns into the arrays of a `CompiledPatterns`, and index each by the element that is likely to be rarest."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, permutations
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiled_patterns import (
    ELEMENT,
    OUTPUT,
    PATTERN,
    PATTERN_GUARDS,
    SIDES,
    WORD_SET,
    CompiledPatterns,
    class_row,
    group_bit,
)
from gecforge.pipelines.generators.patterns.phrases import PhraseIndex, phrase_index
from gecforge.pipelines.languages.notation import Pattern
from gecforge.pipelines.languages.protocol import Language
from gecforge.pipelines.languages.rule_files import Entry
from gecforge.pipelines.languages.word_sets import CLASSES, EDGE, WordSet
from gecforge.pipelines.text.batch import Text, offsets_of
from gecforge.pipelines.text.hashing import MISSING, pair, table_of
from gecforge.schemas.recipe import PatternEntry

_GAP_TYPES = ("missing", "redundant")
# Rough costs of an anchor, beside 1 for a common word. They affect only speed.
_LONGER_PHRASE_COST = 0.1
_MARK_COST = 200  # Nearly every sentence has a comma or a full stop.
_CLASS_COST = 1000
_AT_EDGE = 0.05  # An anchor that must open the sentence is ruled out at once anywhere else.

IndexedPatterns = tuple[PhraseIndex, CompiledPatterns]


class Source(NamedTuple):
    """A pattern to compile."""

    pattern: Pattern
    settings: PatternEntry
    unless: WordSet | None
    rule: int
    group: int


def sources_of(entry: Entry, rule: int, group: int) -> Iterator[Source]:
    """An entry's patterns. Its confusions are believed: they need no words, no guard, and may be in names."""
    for pattern in entry.patterns:
        yield Source(pattern, entry.settings, entry.unless, rule, group)
    believed = entry.settings.model_copy(update={"guard": "none", "names": True, "whole_words": False})
    for pattern in entry.confusions:
        yield Source(pattern, believed, entry.unless, rule, group)


def _pair_table(values: dict[tuple[int, int], int]) -> np.ndarray:
    """A table whose keys are those of `hashing.pair`."""
    firsts, seconds = np.array(list(values), np.int64).reshape(-1, 2).T
    return table_of(pair(firsts, seconds), np.fromiter(values.values(), np.int64, len(values)))


class _Builder:
    """The rows of the arrays of CompiledPatterns, as lists."""

    def __init__(self, phrase_ids: dict[str, int], lengths: list[int], uses: Counter[str]) -> None:
        self._phrase_ids = phrase_ids
        self._lengths = lengths
        self._uses = uses
        # By the identity of a set's phrases, which is quick to compare: `Sets` reads each set only once.
        self._set_ids: dict[tuple[int, int], int] = {}
        self._costs: list[float] = []
        self.class_rows: dict[int, int] = {0: 0}
        self.word_sets: list[tuple[int, bool]] = []
        self.members: dict[tuple[int, int], int] = {}
        self.elements: list[tuple[int, int, int]] = []
        self.outputs: list[tuple[int, int, bool]] = []
        self.patterns: list[tuple[object, ...]] = []
        self.by_phrase: dict[tuple[int, int], list[int]] = defaultdict(list)
        self.by_class: dict[tuple[int, int], list[int]] = defaultdict(list)

    def _class_row(self, classes: int) -> int:
        return self.class_rows.setdefault(classes, len(self.class_rows))

    def _phrase_cost(self, written: str) -> float:
        """A phrase that many patterns name is a common one."""
        if self._lengths[self._phrase_ids[written]] > 1:
            return self._uses[written] * _LONGER_PHRASE_COST
        return self._uses[written] if written.isalnum() else _MARK_COST

    def _anchor(self, pattern: Pattern, word_sets: list[int]) -> int:
        """The element by which the fewest false starts are likely to be found."""
        edges = [at for at, element in enumerate(pattern.elements) if element.words == WordSet(EDGE, {})]
        costs = {
            at: self._costs[word_sets[at]] * (_AT_EDGE if at - 1 in edges and not element.words.has_tags else 1)
            for at, element in enumerate(pattern.elements)
            if element.can_anchor
        }
        return min(costs, key=costs.__getitem__)

    def _word_set(self, words: WordSet) -> int:
        identity = id(words.phrases), words.classes
        if identity not in self._set_ids:
            number = self._set_ids[identity] = len(self.word_sets)
            self.word_sets.append((self._class_row(words.classes), words.has_tags))
            cost = float(_CLASS_COST * words.classes.bit_count())
            for written, classes in words.phrases.items():
                phrase = self._phrase_ids[written]
                self.members[number, phrase] = self._class_row(classes)
                cost += self._phrase_cost(written) if classes else 0
            self._costs.append(cost)
        return self._set_ids[identity]

    def _index(self, words: WordSet, group: int) -> None:
        number = len(self.patterns)
        for phrase in {self._phrase_ids[member] for member in words.members()}:
            self.by_phrase[group, phrase].append(number)
        if words.classes:
            for word_class in np.flatnonzero(class_row(words.classes)).tolist():
                self.by_class[group, word_class].append(number)

    def add(self, source: Source) -> None:
        pattern = source.pattern
        settings = source.settings
        word_sets = [self._word_set(element.words) for element in pattern.elements]
        anchor = self._anchor(pattern, word_sets)
        self._index(pattern.elements[anchor].words, source.group)
        fields = {
            "rule": source.rule,
            "elements": len(self.elements),
            "size": len(pattern.elements),
            "anchor": anchor,
            "first": pattern.first,
            "turn": pattern.turn,
            "end": pattern.end,
            "outputs": len(self.outputs),
            "output_count": len(pattern.outputs),
            "unless": self._word_set(source.unless) if source.unless else MISSING,
            "whole_words": settings.whole_words,
            "changes_names": settings.names,
            "may_leave_gap": settings.type in _GAP_TYPES,
            "guard": PATTERN_GUARDS.index(settings.guard),
            "side": SIDES.index(settings.evidence.side),
            "least_old": settings.evidence.old,
            "ratio": settings.evidence.ratio,
            "least_expected": settings.evidence.expected,
        }
        self.patterns.append(tuple(fields.values()))
        for word_set, element in zip(word_sets, pattern.elements, strict=True):
            self.elements.append((word_set, element.fewest, element.most))
        for output in pattern.outputs:
            self.outputs.append((output.action, self._phrase_ids.get(output.phrase.lower(), MISSING), output.is_exact))


def _phrase_uses(sources: Iterable[Source]) -> Counter[str]:
    uses: Counter[str] = Counter()
    for source in sources:
        for element in source.pattern.elements:
            # A phrase that a set leaves out needs a number too, but that is no use of it.
            uses.update({phrase: int(classes > 0) for phrase, classes in element.words.phrases.items()})
        if source.unless:
            uses.update(dict.fromkeys(source.unless.phrases, 0))
    return uses


def _anchored_groups(index: PhraseIndex, anchors: Iterable[tuple[int, int]]) -> np.ndarray:
    masks = np.zeros(len(index.lengths), np.int64)
    for group, phrase in anchors:
        masks[phrase] |= group_bit(group)
    for phrase in np.argsort(index.lengths).tolist():  # Shorter phrases come first, so their masks are complete.
        if index.shorter_starting[phrase] != MISSING:
            masks[phrase] |= masks[index.shorter_starting[phrase]]
    return masks


def _output_writings(lang: Language, pattern: Pattern) -> Iterator[str]:
    """Each output in all WRITINGS. Where the script is the mistake (頭髮, 頭發), it is kept as typed."""
    span = pattern.elements[pattern.first : pattern.end]
    replaced = list(span[0].words.phrases) if len(span) == 1 and len(span[0].words.phrases) == 1 else []
    for output in pattern.outputs:
        writings = lang.writings(output.phrase)
        rights = lang.writings(replaced[0]) if replaced and len(replaced[0]) == len(output.phrase) else ("", "")
        for wrong, right in zip(writings, rights, strict=True):
            yield output.phrase if [wrong] == [right] == replaced else wrong
        yield output.phrase


def compile_patterns(
    lang: Language, sources: Sequence[Source], synonyms: Sequence[Sequence[str]] = ()
) -> IndexedPatterns:
    """The patterns keep their order. There must be at least one."""
    uses = _phrase_uses(sources)
    phrases = list(dict.fromkeys(chain(uses, *synonyms)))
    index, ids = phrase_index(lang, phrases)
    phrase_ids = dict(zip(phrases, ids.tolist(), strict=True))
    builder = _Builder(phrase_ids, index.lengths.tolist(), uses)
    for source in sources:
        builder.add(source)

    lists = [*builder.by_phrase.values(), *builder.by_class.values()]
    by_class = np.full((1 + max(source.group for source in sources), CLASSES), MISSING, np.int32)
    for number, place in enumerate(builder.by_class, len(builder.by_phrase)):
        by_class[place] = number
    synonym_pairs = (permutations([phrase_ids[phrase] for phrase in group], 2) for group in synonyms)
    written = Text.of([writing for source in sources for writing in _output_writings(lang, source.pattern)])
    return index, CompiledPatterns(
        patterns=np.array(builder.patterns, PATTERN),
        rates=np.array([source.settings.rate for source in sources], np.float64),
        elements=np.array(builder.elements, ELEMENT),
        word_sets=np.array(builder.word_sets, WORD_SET),
        members=_pair_table(builder.members),
        classes=np.array([class_row(classes) for classes in builder.class_rows]),
        by_phrase=_pair_table({key: number for number, key in enumerate(builder.by_phrase)}),
        anchored_groups=_anchored_groups(index, builder.by_phrase),
        by_class=by_class,
        needs_tags=(by_class != MISSING).any(axis=1),
        list_offsets=offsets_of(np.array([len(patterns) for patterns in lists], np.int32)),
        listed=np.fromiter(chain(*lists), np.int32),
        outputs=np.array(builder.outputs, OUTPUT),
        synonyms=_pair_table(dict.fromkeys(chain(*synonym_pairs), 1)),
        letters=written.chars,
        letter_offsets=offsets_of(written.ends - written.starts),
    )
