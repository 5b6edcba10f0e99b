"""Notice an output that follows another convention than the gold throughout, such as ASCII commas in Chinese.

The official counts take each such place for a wrong edit, and they stay as they are. This works out what the score
would be without them.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from gecforge.pipelines.languages.protocol import scripts_of
from gecforge.pipelines.metrics.counting import Counted
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.text.unicode import normal_form
from gecforge.schemas.scores import Conventions

Metric = Callable[[list[str], Gold], Counted[Any]]

_UNIT = re.compile(r"\S\s*")  # a character, with the spaces after it
_QUOTES = "\"'“”‘’„‚«»‹›「」『』＂＇"
_NARROW_MARKS = str.maketrans("。｡、､【】—–−", "..,,[]---")  # those that NFKC leaves wide
_FINAL_MARKS = ".!?…。！？．｡"
_FINAL = "final marks"  # the convention of having them or not
_SAMPLE = 200  # sentences, on which a convention is found and tried
_LEAST_SHARE = 0.1  # of the sentences. A system's own slips of one kind are rarer.
_LEAST_GAIN = 1.0  # points


class _Difference(NamedTuple):
    """A unit of an output that is the gold's in all but its convention."""

    place: int
    convention: str
    in_gold: str
    is_undisputed: bool  # whether the source and the reference both have that, so that it cannot be a correction


@cache
def _plain(char: str, lang: str) -> str:
    """One form for a character in every convention."""
    if char in _QUOTES:
        return '"'
    plain = normal_form("NFKC", char.translate(_NARROW_MARKS)).lower()
    scripts = scripts_of(lang)
    return chr(scripts.comparable(np.array([ord(plain)], np.uint32))[0]) if scripts and len(plain) == 1 else plain


def _convention(ours: str, theirs: str) -> str:
    """What two characters with one plain form differ in."""
    if ours == theirs:
        return "spacing"
    if ours in _QUOTES:
        return "quotation marks"
    if not ours.isalnum():
        return "punctuation"
    if ours.lower() == theirs.lower():
        return "capitals"
    return "character width" if normal_form("NFKC", ours) == normal_form("NFKC", theirs) else "script"


def _aligned(units: list[str], text: str, lang: str) -> dict[int, str]:
    """For each unit of an output that this text has too, in any convention: the text's own."""
    theirs = _UNIT.findall(text)
    steps = Indel.editops(*([_plain(unit[0], lang) for unit in side] for side in (units, theirs)))
    return {block.a + at: theirs[block.b + at] for block in steps.as_matching_blocks() for at in range(block.size)}


def _final_marks(text: str) -> str:
    """The marks that end a text, with any spaces before them."""
    return text[len(text.rstrip(_FINAL_MARKS + " ")) :].rstrip()


def _final_differences(output: str, sentence: Labelled) -> Iterator[_Difference]:
    """The final marks that an output has lost or gained, against both the source and every reference."""
    units = _UNIT.findall(output)
    ours = _UNIT.findall(_final_marks(output))
    theirs = list(map(_final_marks, sentence.forms))
    if not ours and all(theirs):
        yield _Difference(len(units), _FINAL, theirs[0], is_undisputed=True)
    elif not any(theirs):
        for place in range(len(units) - len(ours), len(units)):
            yield _Difference(place, _FINAL, "", is_undisputed=True)


def _differences(output: str, sentence: Labelled, lang: str) -> Iterator[_Difference]:
    """A unit that is as in the source, or as in the nearest reference, is no difference."""
    units = _UNIT.findall(output)
    in_source = _aligned(units, sentence.source, lang)
    references = (_aligned(units, reference, lang) for reference in sentence.references)
    in_reference = max(references, key=len, default=in_source)
    for place, theirs in (in_source | in_reference).items():
        ours = units[place]
        if ours not in (in_source.get(place), in_reference.get(place)):
            is_undisputed = in_source.get(place) == in_reference.get(place)
            yield _Difference(place, _convention(ours[0], theirs[0]), theirs, is_undisputed)
    yield from _final_differences(output, sentence)


def _rewritten(output: str, differences: list[_Difference], conventions: Collection[str]) -> str:
    units = [*_UNIT.findall(output), ""]  # The last is the place of a lost final mark.
    for difference in differences:
        if difference.convention in conventions:
            units[difference.place] = difference.in_gold
    return "".join(units).strip()


class _Trial:
    """Some outputs, which can be scored as if they followed some of the gold's conventions."""

    def __init__(self, outputs: list[str], gold: Gold, metric: Metric) -> None:
        self._outputs = outputs
        self._gold = gold
        self._metric = metric
        pairs = zip(outputs, gold.sentences, strict=True)
        self._differences = [list(_differences(output, sentence, gold.lang)) for output, sentence in pairs]

    def widespread(self) -> list[str]:
        """The conventions in which many outputs differ from the gold, the commonest first."""
        in_each = ({each.convention for each in found if each.is_undisputed} for found in self._differences)
        counts = Counter(convention for conventions in in_each for convention in sorted(conventions))
        return [name for name, count in counts.most_common() if count >= _LEAST_SHARE * len(self._outputs)]

    def sentences_with(self, conventions: Collection[str]) -> int:
        return sum(any(each.convention in conventions for each in found) for found in self._differences)

    def following(self, conventions: Collection[str]) -> Counted[Any]:
        pairs = zip(self._outputs, self._differences, strict=True)
        return self._metric([_rewritten(output, found, conventions) for output, found in pairs], self._gold)


def _costly_conventions(sample: _Trial) -> list[str]:
    """Return the conventions that the metric counts. It may pass over one by itself, as its signature then says."""
    names = sample.widespread()
    if not names:
        return []
    signature = sample.following([]).scores.signature
    # No metric passes over final marks, but an output without them may seem to be spaced in another way.
    names = [name for name in names if name == _FINAL or sample.following([name]).scores.signature == signature]
    # Each is left out in turn, since in a score by sentence one convention can hide what another costs.
    with_all = sample.following(names).counts
    return [name for name in names if (sample.following(set(names) - {name}).counts != with_all).any()]


def with_conventions(counted: Counted[Any], outputs: list[str], gold: Gold, metric: Metric) -> Counted[Any]:
    """What a metric counted, with `conventions` filled in if they cost the outputs a point or more."""
    sampled = slice(None, None, len(outputs) // _SAMPLE + 1)
    names = _costly_conventions(_Trial(outputs[sampled], gold.with_only(gold.sentences[sampled]), metric))
    if not names:
        return counted
    whole = _Trial(outputs, gold, metric)
    total = whole.following(names).scores.total
    if total.f05 < counted.scores.total.f05 + _LEAST_GAIN:
        return counted
    conventions = Conventions(names, whole.sentences_with(names), total)
    return counted._replace(scores=counted.scores._replace(conventions=conventions))
