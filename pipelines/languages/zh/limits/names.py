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
_PERSON_TAG = TAGS.index("nr")
_NAME_DOT = re.compile("[·•・]")
_CLAUSE_ENDS = "，。；！？,;"
_REACH = 8  # characters on either side of a fix that are cut into words
_LONGEST_WORD = 6
_LONGEST_CUE = 12  # characters
_UNSEEN_USES = 0.3  # in given names, of a character that jieba's names lack
_FAVOURITE_USES = 100  # are added for each character of `given_names`, since jieba's names are those of the past

_NAME_COST = 6.0  # About one word in 400 is a name.
_GIVEN_NAME_COSTS = {1: 1.2, 2: 0.4}  # by its length
_ADDRESS_COST = 3.0  # of a surname alone, as in 王先生
_USUAL_GIVEN_NAME_COST = 14.0  # Most given names of two characters cost less.
# Added to a listed name by its length, or any name near it would pass for its typo. Many short ones are mere words.
_FAME_COSTS = {2: 5.0, 3: 15.0, 4: 15.0}
_TYPO_COST = 6.0
_DOUBT = 1.0  # A name that is likelier than a typo by less than this is left to the writer.
_DOUBT_OF_SUBJECT = 6.0  # So is one that opens a clause, though it is less likely by this much.
# A name may cost so much more than the best cut of what was typed: anywhere, at the start of a clause, and where the
# fix makes a name of it too.
_SLACK = 0.3
_SLACK_OF_SUBJECT = 2.2
_SLACK_BESIDE_NAME = 4.5

_Span = tuple[int, int]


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


def _gain_from_cues(sentence: str, start: int, end: int) -> float:
    before = sentence[max(start - _LONGEST_CUE, 0) : start]
    left = max((gain for cue, gain in _CUES_BEFORE if cue.search(before)), default=0)
    right = max((gain for cue, gain in _CUES_AFTER if cue.match(sentence, end)), default=0)
    return left + right


def _possible_names(sentence: str, first: int, last: int) -> Iterator[tuple[_Span, float]]:
    """Give each surname within a range, with each given name that may follow it, and the cost of the two."""
    for start in range(first, last):
        for given in range(start + 1, min(start + 2, last) + 1):
            cost = _surname_costs().get(sentence[start:given])
            if cost is None:
                continue
            if _ADDRESS.match(sentence, given) or sentence.endswith(_FAMILIAR, 0, start):
                yield (start, given), cost + _ADDRESS_COST
            for end in range(given + 1, min(given + len(_GIVEN_NAME_COSTS), last) + 1):
                if not HAN.match(sentence, end - 1):
                    break
                cost += _given_name_costs().item(ord(sentence[end - 1]))
                gain = _gain_from_cues(sentence, start, end)
                yield (start, end), cost + _NAME_COST + _GIVEN_NAME_COSTS[end - given] - gain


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


def _is_famous(word: str, tag: int) -> bool:
    """Judge a listed word that opens with a surname. jieba tags 苏东坡 as a place, so its characters count too."""
    if tag == _PERSON_TAG:
        return word not in _MISTAGGED
    return len(word) == 3 and _given_name_costs()[codes(word[1:])].sum() < _USUAL_GIVEN_NAME_COST


class _Reading(NamedTuple):
    """What the characters around a range may be."""

    cost: float  # of their best cut
    cost_as_name: float  # of the best in which a name overlaps the range, or holds it if it is empty
    has_famous_name: bool  # whether a listed name of three characters or more does so
    opens_clause: bool  # whether the likeliest name there opens a clause, as a subject would


def _read(sentence: str, start: int, end: int) -> _Reading:
    first = max(start - _REACH, 0)
    last = min(end + _REACH, len(sentence))
    names = dict(_possible_names(sentence, first, last))
    touching = [span for span in names if span[0] < end and start < span[1]]
    pieces = list(names.items())
    has_famous_name = False
    for span, cost, tag in _listed_words(sentence, first, last):
        word = sentence[slice(*span)]
        is_famous = span in names and _is_famous(word, tag)
        has_famous_name |= is_famous and len(word) > 2 and span in touching
        pieces.append((span, cost + is_famous * _FAME_COSTS.get(len(word), 0)))
    pieces.sort()
    up_to = {first: 0.0}
    for (left, right), cost in pieces:
        up_to[right] = min(up_to.get(right, inf), up_to[left] + cost)
    on_from = {last: 0.0}
    for (left, right), cost in reversed(pieces):
        on_from[left] = min(on_from.get(left, inf), on_from[right] + cost)
    as_names = ((up_to[left] + names[left, right] + on_from[right], left) for left, right in touching)
    as_name, name_start = min(as_names, default=(inf, 0))
    return _Reading(up_to[last], as_name, has_famous_name, not name_start or sentence[name_start - 1] in _CLAUSE_ENDS)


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
    if typed.cost_as_name == inf:
        return Verdict.ALLOWED
    mended = _read(change.mended, change.start, change.start + len(change.replacement))
    excess = typed.cost_as_name - typed.cost
    was_name = excess <= (_SLACK_OF_SUBJECT if typed.opens_clause else _SLACK)
    becomes_name = mended.cost_as_name - mended.cost <= _SLACK
    if (mended.has_famous_name and (was_name or becomes_name)) or (becomes_name and excess <= _SLACK_BESIDE_NAME):
        return Verdict.REFUSED
    lead = mended.cost + _TYPO_COST - typed.cost_as_name
    if not was_name or lead < (-_DOUBT_OF_SUBJECT if typed.opens_clause else 0):
        return Verdict.ALLOWED
    return Verdict.REFUSED if lead > _DOUBT else Verdict.UNSAFE


def judge(change: Change) -> Verdict:
    """Judge a narrowed change in Simplified characters. A foreign name has many spellings, and as many typos."""
    if change.typed == change.replacement:
        return Verdict.ALLOWED  # Only its script changes.
    is_foreign = all(_is_transliterated(sentence, change.start) for sentence in (change.sentence, change.mended))
    return max(_judge_chinese_name(change), Verdict.UNSAFE if is_foreign else Verdict.ALLOWED)
