"""Sort what was seen among the rules of noise, and estimate each one's chances."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.generators.catalogue import built_in_substitutions
from gecforge.pipelines.generators.noise.tables import LONGEST_PHRASE, letters_of
from gecforge.pipelines.real_errors.noise.chances import LetterKeys, Table, likeliest, surprise
from gecforge.pipelines.real_errors.noise.letters import fit_letters, letters_written
from gecforge.pipelines.real_errors.noise.observations import Observations, Sighting
from gecforge.pipelines.real_errors.noise.runs import Spelling
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.likeness import plain
from gecforge.schemas import recipe
from gecforge.schemas.recipe import Substitution

Change = tuple[str, str]  # what is right and what was written, in lower case

CAPITAL = "capital"
PUNCTUATION = "punctuation"
_FEWEST = 2  # sightings of anything that gets a rule
_TYPICAL_SITES = 20  # No word counts as met oftener, while the letters are first asked what they explain.
_LEAST_LIFT = 1.5  # how much oftener than by its letters a listed word must be changed
_SIGNIFICANT = 4  # nats; less than letters need, since a word that is listed by chance spoils no other
_LEAST_BUILT_IN = 0.005  # of the misspellings, for a built-in rule to get a rate
_MISREAD_SHARE = 0.25  # of the letters of words that still count as joined or split, rather than as abbreviated


class Rules(NamedTuple):
    """A fitted noise at full strength. Its chances are not yet rounded, so their sums may pass 1 a little."""

    own: list[Substitution]
    rates: dict[str, float]  # of its own rules, and then of built-in ones
    unexplained: set[Sighting]


def _is_in_lower_case(sighting: Sighting) -> bool:
    return sighting.wrong.islower() and not sighting.right.islower()


def _spaces_added(right: str, wrong: str) -> int:
    """Give 0 unless the letters are nearly the same. Lost spaces count as fewer than 0."""
    added = wrong.count(" ") - right.count(" ")
    if not added or not right.replace(" ", "").isalpha():
        return 0
    letters, wrong_letters = (plain(side).replace(" ", "") for side in (right, wrong))
    return added if Levenshtein.distance(letters, wrong_letters) <= _MISREAD_SHARE * len(letters) else 0


def _can_be_written(right: str, wrong: str) -> bool:
    is_short = max(len(right), len(wrong)) <= recipe.LONGEST_PHRASE
    return is_short and (right + wrong).isprintable() and not any(map(str.isdigit, right))


class _Fitting:
    """The changes that no rule has taken yet, and the rules so far."""

    def __init__(self, lang: str, seen: Observations, sightings: Mapping[Sighting, int], tried_share: float) -> None:
        self.seen = seen
        self.tried_share = tried_share
        self.built_in = built_in_substitutions(lang)
        self.own: list[Substitution] = []
        self.rates: dict[str, float] = {}
        self.sites: Counter[str] = Counter()  # of whatever was seen by itself
        self.spellings: Counter[Change] = Counter()
        self.marks: Counter[Change] = Counter()
        for (right, wrong, _, error_type, _), count in sightings.items():
            change = right.lower(), wrong.lower()
            self.sites[change[0]] += count
            if right and change[0] != change[1] and _can_be_written(*change):
                if error_type == PUNCTUATION:
                    self.marks[change] += count
                elif error_type == seen.language.CONFUSED_TYPE and wrong:
                    self.spellings[change] += count
        self._all_changes = self.spellings.keys() | self.marks.keys()

    def _add(self, name: str, rate: float, **keys: Any) -> None:
        self.own.append(Substitution.model_construct(name=name, **keys))
        self.rates[name] = rate

    def _add_action(self, name: str, count: float, sites: int, **keys: Any) -> bool:
        """Returns whether it was seen often enough to be added."""
        if count >= _FEWEST:
            self._add(name, count / (max(sites, 1) * self.tried_share), **keys)
        return count >= _FEWEST

    def add_spaces(self) -> None:
        """Take the joined and the split words."""
        added = {change: _spaces_added(*change) for change in self.spellings}
        words = sum(count * len(right.split()) for right, count in self.sites.items() if right[:1].isalpha())
        others = sum(count for right, count in self.sites.items() if right and not right[0].isalpha())
        gaps = max(words - others, words // 2)  # Each mark or number takes the place of about one.
        for action, sign, sites in (("join", -1, gaps), ("split", 1, words)):
            changes = [change for change, spaces in added.items() if sign * spaces > 0]
            count = sum(abs(added[change]) * self.spellings[change] for change in changes)
            if self._add_action(f"learned-{action}s", count, sites, action=action):
                self._take(changes)

    def add_capitals(self, sightings: Mapping[Sighting, int]) -> None:
        """Sentences lose their first capital oftener than names do, so what is more than theirs has its own rule."""
        met: Counter[bool] = Counter()
        lowered: Counter[bool] = Counter()
        for sighting, count in sightings.items():
            if sighting.right != sighting.right.lower():
                met[sighting.is_name] += count
                lowered[sighting.is_name] += count * _is_in_lower_case(sighting)
        as_names = 0.0  # the other capitals that the rule for names accounts for
        if self._add_action("learned-capitals", lowered[True], met[True], action="lower", type=CAPITAL):
            as_names = lowered[True] * met[False] / met[True]
        if surprise(lowered[False], as_names) > _SIGNIFICANT:
            left = met[False] - round(as_names / self.tried_share)
            keys = {"action": "lower", "type": CAPITAL, "names": False}
            self._add_action("learned-first-capitals", lowered[False] - as_names, left, **keys)

    def _words(self, changes: Mapping[Change, int], most: int) -> Table:
        """List the commonest words and phrases of some changes."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for (right, wrong), count in changes.items():
            if self.seen.may_be_listed(right, wrong):
                counts[right][wrong] = count
        lengths = np.diff(self.seen.language.tokenize(Text.of(list(counts))).offsets).tolist() if counts else []
        keys = [key for key, length in zip(counts, lengths, strict=True) if 1 <= length <= LONGEST_PHRASE]
        keys = sorted(keys, key=lambda key: (-counts[key].total(), key))[:most]
        phrases = self.seen.sites({key for key, length in zip(counts, lengths, strict=True) if length > 1})
        table = {}
        for key in keys:
            # The site that is added keeps what was seen twice in two from being certain.
            sites = max(max(self.sites[key], phrases[key]) * self.tried_share, counts[key].total()) + 1
            table[key] = likeliest({wrong: count / sites for wrong, count in counts[key].items()})
        return {key: chances for key, chances in table.items() if chances}

    def _take_words(self, name: str, changes: Counter[Change], words: Table, **keys: Any) -> None:
        if words:
            self._add(name, 1, words=words, **keys)
        for right, chances in words.items():
            for wrong in chances:
                del changes[right, wrong]

    def add_marks(self, most: int) -> None:
        """Take the lost and the changed marks."""
        self._take_words("learned-marks", self.marks, self._words(self.marks, most), type=PUNCTUATION)

    def _letters(self, changed: Counter[str], most_sites: float) -> Substitution:
        """Fit letters to the changes that are left. `changed` counts all of each word's, also those that are taken."""

        def weight(word: str, count: float) -> float:
            return count * min(most_sites / self.sites[word], 1)

        # Only a share of a word's sites were tried. What that leaves may be below 0, which keeps the sums unbiased.
        spellings = [
            Spelling(word, tuple(word), weight(word, sites * self.tried_share - changed[word]))
            for word, sites in self.sites.items()
            if word.isalpha()
        ]
        for (right, wrong), count in self.spellings.items():
            if right.isalpha() and " " not in wrong and (written := letters_written(right, wrong)):
                spellings.append(Spelling(right, written, weight(right, count)))
        letters, accents = fit_letters(spellings, [letter for rule in self.built_in for letter in rule.accents])
        return Substitution.model_construct(name="learned-letters", letters=letters, accents=accents)

    def _not_by_letters(self, letters: LetterKeys) -> Iterator[tuple[Change, int]]:
        for (right, wrong), count in self.spellings.items():
            expected = self.sites[right] * self.tried_share * letters.chance(right, wrong)
            if count >= _LEAST_LIFT * expected and (count < _FEWEST or surprise(count, expected) > _SIGNIFICANT):
                yield (right, wrong), count

    def add_spellings(self, most: int) -> None:
        """Share the misspellings among listed words, letters and built-in rules.

        A word is listed if the letters of other words do not explain it. What was seen too seldom to be listed shows
        how much the pairs lack, and the built-in rules that can make it get a rate that makes as much.
        """
        changed: Counter[str] = Counter()
        for (right, _), count in self.spellings.items():
            changed[right] += count
        of_words = dict(self._not_by_letters(LetterKeys(letters_of(self._letters(changed, _TYPICAL_SITES)))))
        words = self._words(of_words, most)
        self._take_words("learned-words", self.spellings, words)

        least = max(_FEWEST, _LEAST_BUILT_IN * changed.total())
        taken: Counter[str] = Counter()
        for rule in self.built_in:
            listed = [(right, wrong) for right, wrong in of_words if wrong in rule.words.get(right, ())]
            taken[rule.name] += self._take_at_least(least, listed)
        own = self._letters(changed, np.inf)
        if own.letters or own.accents:
            self._add(own.name, 1, letters=own.letters, accents=own.accents)
            self._take(self._made_by(own))
        made = [(rule.name, self._made_by(rule)) for rule in self.built_in]
        for name, changes in sorted(made, key=lambda each: -len(each[1])):
            taken[name] += self._take_at_least(least, changes)
        for name, count in (+taken).items():
            expected = sum(self._expected(rule, words) for rule in self.built_in if rule.name == name)
            self.rates[name] = count / max(expected, count)

    def _made_by(self, rule: Substitution) -> list[Change]:
        """Find the changes that are left, and that a rule's letters can make."""
        letters = LetterKeys(letters_of(rule))
        return [change for change in self.spellings if letters.table and letters.chance(*change)]

    def _take(self, changes: Iterable[Change]) -> int:
        return sum(self.spellings.pop(change, 0) for change in changes)

    def _take_at_least(self, least: float, changes: list[Change]) -> int:
        """Take all of some changes, or none if they were seen too seldom. Returns the sightings taken."""
        return self._take(changes) if sum(self.spellings[change] for change in changes) >= least else 0

    def _expected(self, rule: Substitution, listed: Table) -> float:
        """Give how many words a rule would change at the rate 1, besides the listed ones."""
        sites = self.seen.sites([phrase for phrase in rule.words if " " in phrase]) | self.sites
        chances = {phrase: sum(results.values()) for phrase, results in rule.words.items()}
        if table := letters_of(rule):
            letters = LetterKeys(table)
            chances = {word: 1 - letters.chance(word, word) for word in self.sites if word.isalpha()} | chances
        return self.tried_share * sum(sites[word] * chance for word, chance in chances.items() if word not in listed)

    def explains(self, sighting: Sighting) -> bool:
        """Whether some rule of the noise makes an edit."""
        change = sighting.right.lower(), sighting.wrong.lower()
        if change[0] == change[1]:
            return _is_in_lower_case(sighting) and any(rule.action == "lower" for rule in self.own)
        return change in self._all_changes and change not in self.spellings and change not in self.marks


def fit_rules(lang: str, seen: Observations, sightings: Mapping[Sighting, int], tried_share: float, most: int) -> Rules:
    """`tried_share` is that of the tokens on which the rules were tried. `most` limits the words that are listed."""
    fitting = _Fitting(lang, seen, sightings, tried_share)
    fitting.add_spaces()
    fitting.add_capitals(sightings)
    fitting.add_marks(most)
    fitting.add_spellings(most)
    unexplained = {sighting for sighting in sightings if sighting.type and not fitting.explains(sighting)}
    return Rules(fitting.own, fitting.rates, unexplained)
