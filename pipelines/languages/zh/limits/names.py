"""Keep a fix from changing a person's name. Chinese has no capitals, so a name is told by how likely it is.

The characters around a fix are cut into words and names in the likeliest way. A cost is a negative log probability: of
a word by jieba's list, and of a name by its surname, the characters of its given name, and the words beside it.
"""

import re
from collections.abc import Iterator
from functools import cache
from math import inf, log
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.checking import Change, Verdict
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, TAGS, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.transliterations import protect_transliterations
from gecforge.pipelines.languages.zh.analysis.words import cut
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.hashing import MISSING
from gecforge.pipelines.text.unicode import HAN, codes

_LISTS = data("limits.toml")["names"]
_MISTAGGED = frozenset(data("words.toml")["common_words"].split())
_FAMOUS = frozenset(_LISTS["famous"].split())
_PERSON_TAG = TAGS.index("nr")
_PREDICATE_TAGS = frozenset(map(TAGS.index, ("v", "d", "p")))  # verbs, adverbs and prepositions
_NAME_DOT = re.compile("[·•・]")
_REACH = 8  # characters on either side of a fix that are cut into words
_LONGEST_WORD = 6
_LONGEST_CUE = 12  # characters
_UNSEEN_USES = 0.3  # in given names, of a character that jieba's names lack
_FAVOURITE_USES = 100  # are added for each character of `given_names`, since jieba's names are those of the past

_NAME_COST = 6.0  # About one word in 400 is a name.
_GIVEN_NAME_COSTS = {1: 1.2, 2: 0.4}  # by its length
_DOUBLING_COST = 3.0  # of the second character of 晶晶
_ADDRESS_COST = 3.0  # of a surname alone, as in 王先生
_USUAL_GIVEN_NAME_COST = 14.0  # Most given names of two characters cost less.
_FAME_COST = 15.0  # is added to a listed name, or any name near it would pass for its typo
_SHORT_FAME_COST = 5.0  # Many that jieba lists with two characters are mere words.
_PREDICATE_GAIN = 1.0
_TYPO_COST = 6.0
_DOUBT = 1.0  # A name that is likelier than a typo by less than this is left to the writer.
_SLACK = 0.3  # A name may cost so much more than the best cut of what was typed.
_SLACK_BESIDE_NAME = 4.5  # And so much where the fix makes a name of it too, or the cues are sure.
# Cues that gain less in all may stand beside any noun. With more, a name is left to the writer even if it costs so much
# more than the best cut, and than a typo.
_PERSON_GAIN = 3.0
_SLACK_OF_PERSON = 2.2
_DOUBT_OF_PERSON = 6.0
_SURE_GAIN = 7.0  # as in 请安荃同学

_Span = tuple[int, int]


class _Name(NamedTuple):
    cost: float  # with the gain taken off
    gain: float  # from the cues beside it


def _cues(table: str, form: str) -> list[tuple[re.Pattern[str], float]]:
    return [(re.compile(form.format("|".join(cue["words"].split()))), cue["gain"]) for cue in _LISTS[table]]


_CUES_BEFORE = _cues("before", "(?:{})$")
_CUES_AFTER = _cues("after", "(?:{})")
_FAMILIAR = tuple(_LISTS["before_surname"].split())
_ADDRESS = re.compile("|".join(_LISTS["after_surname"].split()))


@cache
def _surname_costs() -> dict[str, float]:
    return {name: -log(tier["share"]) for tier in _LISTS["surnames"] for name in tier["names"].split()}


@cache
def _given_name_costs() -> np.ndarray:
    """Give the cost of each character in a given name, from jieba's names of three characters."""
    known = lexicon()
    starts = known.offsets[:-1][(known.tags == _PERSON_TAG) & (np.diff(known.offsets) == 3)]
    surnames = codes("".join(name for name in _surname_costs() if len(name) == 1))
    starts = starts[np.isin(known.chars[starts], surnames)]
    uses = np.bincount(np.append(known.chars[starts + 1], known.chars[starts + 2]), minlength=FIRST_LONG) + _UNSEEN_USES
    uses[codes("".join(_LISTS["given_names"].split()))] += _FAVOURITE_USES
    uses[codes(_LISTS["never_given"])] = _UNSEEN_USES
    return np.log(uses.sum() / uses)


@cache
def _log_total() -> float:
    return log(lexicon().counts.sum())


def _gain_from_cues(sentence: str, start: int, end: int, predicates: set[int]) -> float:
    before = sentence[max(start - _LONGEST_CUE, 0) : start]
    left = max((gain for cue, gain in _CUES_BEFORE if cue.search(before)), default=0)
    right = max((gain for cue, gain in _CUES_AFTER if cue.match(sentence, end)), default=0)
    return left + max(right, _PREDICATE_GAIN * (end in predicates))


def _possible_names(sentence: str, first: int, last: int, predicates: set[int]) -> Iterator[tuple[_Span, _Name]]:
    """Give each surname within a range, with each given name that may follow it."""
    for start in range(first, last):
        for given in range(start + 1, min(start + 2, last) + 1):
            cost = _surname_costs().get(sentence[start:given])
            if cost is None:
                continue
            if _ADDRESS.match(sentence, given) or sentence.endswith(_FAMILIAR, 0, start):
                yield (start, given), _Name(cost + _ADDRESS_COST, _PERSON_GAIN)
            for end in range(given + 1, min(given + len(_GIVEN_NAME_COSTS), last) + 1):
                if not HAN.match(sentence, end - 1):
                    break
                is_doubled = sentence[given:end] == sentence[given] * 2
                cost += _DOUBLING_COST if is_doubled else _given_name_costs().item(ord(sentence[end - 1]))
                gain = _gain_from_cues(sentence, start, end, predicates)
                yield (start, end), _Name(cost + _NAME_COST + _GIVEN_NAME_COSTS[end - given] - gain, gain)


def _listed_words(sentence: str, first: int, last: int) -> Iterator[tuple[_Span, float, int]]:
    """Give each word and each character within a range, with its cost and its tag."""
    spans = [
        (start, end) for start in range(first, last) for end in range(start + 1, min(start + _LONGEST_WORD, last) + 1)
    ]
    ids = ids_of(Text.of([sentence[start:end] for start, end in spans]))
    counts = np.where(ids == MISSING, 0, lexicon().counts[ids]).tolist()
    for (start, end), count, tag in zip(spans, counts, lexicon().tags[ids].tolist(), strict=True):
        if count or end == start + 1:
            yield (start, end), _log_total() - log(max(count, 1)), tag


def _fame_cost(word: str, tag: int) -> float:
    """Judge a listed word that opens with a surname. jieba tags 苏东坡 as a place, so its characters count too."""
    if word in _FAMOUS:
        return _FAME_COST
    if word in _MISTAGGED or word[-1] in _LISTS["never_given"]:
        return 0
    if tag == _PERSON_TAG:
        return _FAME_COST if len(word) > 2 else _SHORT_FAME_COST
    is_usual = len(word) == 3 and _given_name_costs()[codes(word[1:])].sum() < _USUAL_GIVEN_NAME_COST
    return _FAME_COST if is_usual else 0


class _Reading(NamedTuple):
    """What the characters around a range may be. A piece is at the range if it overlaps it, or holds an empty one."""

    cost: float  # of their best cut
    as_name: _Name  # the cost of the best cut with a name at the range, and the gain of that name
    cost_as_word: float  # of the best cut with a word of two characters or more there
    has_famous_name: bool


def _read(sentence: str, start: int, end: int) -> _Reading:
    first = max(start - _REACH, 0)
    last = min(end + _REACH, len(sentence))
    listed = list(_listed_words(sentence, first, last))
    predicates = {span[0] for span, _, tag in listed if tag in _PREDICATE_TAGS}
    names = dict(_possible_names(sentence, first, last, predicates))
    fames = {span: _fame_cost(sentence[slice(*span)], tag) for span, _, tag in listed if span in names}
    famous = {span for span in names if sentence[slice(*span)] in _FAMOUS or fames.get(span) == _FAME_COST}
    words = [(span, cost + fames.get(span, 0)) for span, cost, _ in listed]
    pieces = sorted(words + [(span, name.cost) for span, name in names.items()])
    up_to = {first: 0.0}
    for (left, right), cost in pieces:
        up_to[right] = min(up_to.get(right, inf), up_to[left] + cost)
    on_from = {last: 0.0}
    for (left, right), cost in reversed(pieces):
        on_from[left] = min(on_from.get(left, inf), on_from[right] + cost)
    rests = {(left, right): up_to[left] + on_from[right] for (left, right), _ in pieces if left < end and start < right}
    as_names = (_Name(rests[span] + name.cost, name.gain) for span, name in names.items() if span in rests)
    as_words = (rests[span] + cost for span, cost in words if span in rests and span[1] - span[0] > 1)
    as_name = min(as_names, default=_Name(inf, 0))
    return _Reading(up_to[last], as_name, min(as_words, default=inf), not famous.isdisjoint(rests))


def _is_transliterated(sentence: str, at: int) -> bool:
    """Tell whether a character is in a foreign name. A person's has a dot between its parts, and a place's has none."""
    if not _NAME_DOT.search(sentence, max(at - _REACH, 0), at + _REACH):
        return False
    words = cut(Text.of([sentence]))
    protection = np.zeros(len(words.ids), np.uint8)
    protect_transliterations(words, protection)
    return bool(protection[(words.starts <= at) & (at < words.ends)].any())


def _judge_chinese_name(change: Change) -> Verdict:
    """What was typed is a name, or other words, or a typo."""
    typed = _read(change.sentence, change.start, change.end)
    cost_as_name, gain = typed.as_name
    if cost_as_name == inf:
        return Verdict.ALLOWED
    mended = _read(change.mended, change.start, change.start + len(change.replacement))
    excess = cost_as_name - typed.cost
    lead = mended.cost + _TYPO_COST - cost_as_name
    becomes_name = mended.as_name.cost - mended.cost <= _SLACK
    becomes_word = mended.cost_as_word - mended.cost <= _SLACK
    if mended.has_famous_name and (becomes_name or (excess <= _SLACK_BESIDE_NAME and lead > 0)):
        return Verdict.REFUSED
    if becomes_name and excess <= _SLACK_BESIDE_NAME:
        return Verdict.REFUSED
    if becomes_word and gain < _PERSON_GAIN:
        return Verdict.ALLOWED
    if excess <= _SLACK and lead > _DOUBT:
        return Verdict.REFUSED
    is_likelier = excess <= _SLACK and lead >= 0
    is_cued = gain >= _PERSON_GAIN and excess <= _SLACK_OF_PERSON and lead >= -_DOUBT_OF_PERSON
    is_sure = gain >= (_PERSON_GAIN if lead >= 0 else _SURE_GAIN) and excess <= _SLACK_BESIDE_NAME
    return Verdict.UNSAFE if is_likelier or is_cued or is_sure else Verdict.ALLOWED


def judge(change: Change) -> Verdict:
    """Judge a narrowed change in Simplified characters. A foreign name has many spellings, and as many typos."""
    if change.typed == change.replacement:
        return Verdict.ALLOWED  # Only its script changes.
    is_foreign = all(_is_transliterated(sentence, change.start) for sentence in (change.sentence, change.mended))
    return max(_judge_chinese_name(change), Verdict.UNSAFE if is_foreign else Verdict.ALLOWED)
