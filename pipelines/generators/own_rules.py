"""A recipe's own confusions and patterns: their sources, and how many sites each has."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.patterns.compiling import Source, sources_of
from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.notation import Pattern, confusion_pattern
from gecforge.pipelines.languages.protocol import Language, language
from gecforge.pipelines.languages.rule_files import Rules
from gecforge.pipelines.languages.word_sets import WordSet, phrase_set, plain
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING, looked_up, pair
from gecforge.schemas.recipe import Confusion, EvidenceNeeded, PatternEntry, Recipe

ALWAYS = 1e9  # as a rate: every site is considered, and before those of any weighted rule
# Rough figures for guessing how often a pattern has a site.
_UNITS_IN_SENTENCE = 20
_RAREST_SHARE = 1e-7  # of running text
_IN_LISTED_WORD = 0.1  # the probability that a unit is followed by one with which it spells a word
_ELEMENT_MATCHES = 0.2  # the probability that a further element matches, beside the rarest


class OwnRule(NamedTuple):
    """A `[[confusions]]` or `[[patterns]]` entry."""

    type: str
    name: str  # what its edits carry
    label: str  # what its counts are reported under
    weight: float | None
    coverage: float | None  # its sites in an average sentence, if the recipe's `reach` says


def own_rules(recipe: Recipe) -> list[OwnRule]:
    """The confusions, and then the patterns."""
    usual_type = language(recipe.lang).CONFUSED_TYPE
    rules = [
        OwnRule(entry.type or usual_type, entry.rule, entry.label, entry.weight, None) for entry in recipe.confusions
    ]
    return rules + [OwnRule(entry.type, entry.name, entry.name, entry.weight, entry.reach) for entry in recipe.patterns]


def listed_codes(recipe: Recipe) -> list[str]:
    """The confusions' right phrases that hold a digit or a mark, as COVID-19 does. The guards take them for codes."""
    phrases = [plain(entry.right) for entry in recipe.confusions if not entry.guarded]
    return [phrase for phrase in phrases if not phrase.replace(" ", "").isalpha() and any(map(str.isalnum, phrase))]


def _already_wrong(confusion: Confusion) -> WordSet | None:
    """The wrong phrase, if it holds the right one. Where the text has it, the mistake must not be made again."""
    right = plain(confusion.right).lower()
    wrong = plain(confusion.wrong).lower()
    return phrase_set(wrong) if right in wrong and right != wrong else None


@cache
def _confusion_settings(error_type: str, is_guarded: bool) -> PatternEntry:
    return PatternEntry.model_construct(
        name="confusion",
        type=error_type,
        guard="unattested" if is_guarded else "none",
        evidence=EvidenceNeeded(side="both"),
        names=not is_guarded,
        whole_words=False,
    )


def own_sources(recipe: Recipe, rules: Rules) -> Iterator[Source]:
    """The patterns of `own_rules`, numbered alike, in one group."""
    usual_type = language(recipe.lang).CONFUSED_TYPE
    for number, confusion in enumerate(recipe.confusions):
        settings = _confusion_settings(confusion.type or usual_type, confusion.guarded)
        pattern = confusion_pattern(confusion.right, confusion.wrong)
        yield Source(pattern, settings, _already_wrong(confusion), rule=number, group=0)
    for number, entry in enumerate(rules.entries, len(recipe.confusions)):
        yield from sources_of(entry, rule=number, group=0)


def _phrase_shares(lang: Language, bigrams: Bigrams, phrases: list[str]) -> dict[str, float]:
    """The probability that each phrase starts at a given place, by a bigram model."""
    analysis = lang.analyse(Text.of(phrases)).analysis
    units = analysis.units
    shares = np.maximum(bigrams.shares[units] * (units != bigrams.unknown), _RAREST_SHARE)
    previous = np.roll(units, 1)
    keys = pair(previous, units)
    guess = np.where(looked_up(bigrams.words, keys) == MISSING, shares, _IN_LISTED_WORD)
    probabilities = (np.maximum(looked_up(bigrams.pairs, keys), 0) + guess) / (bigrams.counts[previous] + 1)
    probabilities[~analysis.opens_word] = 1
    starts = analysis.offsets[:-1]
    probabilities[starts] = shares[starts]
    return dict(zip(phrases, np.multiply.reduceat(np.minimum(probabilities, 1), starts).tolist(), strict=True))


def _literal_elements(pattern: Pattern) -> list[list[str]]:
    return [element.words.members() for element in pattern.elements if element.fewest and not element.words.classes]


def estimated_coverages(
    lang: Language, bigrams: Bigrams, rules: Sequence[OwnRule], sources: Sequence[Source]
) -> np.ndarray:
    """For each rule, about how many sites it has in an average sentence."""
    coverages = np.array([rule.coverage or 0.0 for rule in rules])
    unknown = [source for source in sources if rules[source.rule].weight and not rules[source.rule].coverage]
    literals = [_literal_elements(source.pattern) for source in unknown]
    phrases = list({phrase: None for elements in literals for members in elements for phrase in members})
    shares = _phrase_shares(lang, bigrams, phrases) if phrases else {}
    for source, elements in zip(unknown, literals, strict=True):
        rarest = min((sum(shares[phrase] for phrase in members) for members in elements), default=_ELEMENT_MATCHES)
        required = sum(element.fewest > 0 for element in source.pattern.elements)
        coverages[source.rule] += _UNITS_IN_SENTENCE * rarest * _ELEMENT_MATCHES ** (required - 1)
    return np.maximum(coverages, _RAREST_SHARE)
