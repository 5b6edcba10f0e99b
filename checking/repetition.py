"""Count how often a document repeats the words that a fix would change. A pair that it repeats is probably meant."""

import re
from collections.abc import Iterator

from gecforge.checking.proposals import Fix
from gecforge.checking.sites import Site

_SPACED_WORD = re.compile(r"[\w\u0300-\u036f]+")
_CHARACTER = re.compile(r"\w")
_NEAR = 24  # characters on either side. Where all of them are the same too, the text was copied, with any slip in it.
_MOST_COUNTED = 4


def _phrases(text: str, start: int, end: int, replacement: str, is_spaced: bool) -> Iterator[tuple[int, int]]:
    """Give the range of each pair of neighbouring words that the fix breaks. Without spaces, three characters count."""
    word, size = (_SPACED_WORD, 2) if is_spaced else (_CHARACTER, 3)
    first = max(start - _NEAR, 0)
    last = end + _NEAR
    words = [found.span() for found in word.finditer(text, first, last)]
    mended = text[first:start] + replacement + text[end:last]
    for (phrase_start, _), (_, phrase_end) in zip(words, words[size - 1 :], strict=False):
        if phrase_start < end and start < phrase_end and text[phrase_start:phrase_end] not in mended:
            yield phrase_start, phrase_end


def _other_uses(text: str, start: int, end: int, prose: str, is_spaced: bool) -> int:
    phrase = text[start:end]
    before = text[max(start - _NEAR, 0) : start]
    after = text[end : end + _NEAR]
    uses = 0
    at = prose.find(phrase)
    while at >= 0 and uses < _MOST_COUNTED:
        following = at + len(phrase)
        is_copy = prose.endswith(before, 0, at) and prose.startswith(after, following)
        is_within_words = is_spaced and (prose[at - 1 : at].isalpha() or prose[following : following + 1].isalpha())
        uses += not is_copy and not is_within_words
        at = prose.find(phrase, following)
    return uses


def repetitions(fix: Fix, site: Site, prose: str, *, is_spaced: bool) -> int:
    """Give the count of the commonest phrase in `prose` that the fix would break, not counting its own place."""
    text = site.passage.text
    start, end = site.in_passage(fix.start, fix.end)
    phrases = _phrases(text, start, end, fix.replacement, is_spaced)
    return max((_other_uses(text, *phrase, prose, is_spaced) for phrase in phrases), default=0)
