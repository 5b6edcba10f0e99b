"""Make an error where one of a rule's patterns matches."""

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import basic
from gecforge.pipelines.languages.zh.analysis.lexicon import Lexicon, followed, word_id
from gecforge.pipelines.languages.zh.rules.patterns import (
    BITS,
    BLEND,
    BLENDS,
    HALF,
    REPLACE,
    REPLACE_LAST,
    REVERSE,
    SWAP,
    TWICE,
    Patterns,
)
from gecforge.pipelines.languages.zh.rules.sites import (
    ANOTHER_WORD,
    FITS,
    PROTECTED,
    STANDS_ALONE,
    Sites,
    commit_trimmed,
    is_free,
    is_seen,
    refuse,
)
from gecforge.pipelines.text.changes import LONGEST_CHANGE, Changes, draft
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.hashing import MISSING, chance, mix

_FREE = 3000  # A character that the lexicon counts so often is a word by itself.


@helper
def _find_openings(known: Patterns, rule: int, sites: Sites, opening: int, closing: int, rests: np.ndarray) -> int:
    """Run all of a rule's patterns backwards at once, without the caps on repeats. Returns those that may match.

    `rests[i]` holds the patterns whose elements from `i` on fit the words that follow.
    """
    manners, fitting, found = known.manners[rule], -1, 0
    for element in range(len(manners) - 1, -1, -1):
        fitting &= manners[element, 0]
        rests[element] = fitting
    for at in range(closing - 1, opening - 1, -1):
        accepting, fitting, later = known.accepting[rule, sites.kinds[at]], -1, -1
        for back in range(len(manners)):
            place = np.uint64(len(manners) - 1 - back)
            own = rests[place]
            fitting = accepting[place] & (later | own & manners[place, 1]) | fitting & manners[place, 0]
            rests[place], later = fitting, own
        sites.openings[at] = fitting
        found |= fitting
    return found


@helper
def _matches(known: Patterns, pattern: int, kinds: np.ndarray, start: int, end: int, places: np.ndarray) -> bool:
    """Whether a pattern matches from a word on; element `i` then has the words `places[i]` to `places[i + 1]`.

    A repeat takes as few words as it can.
    """
    elements, last = known.elements[pattern], known.shapes[pattern, 0]
    element, places[0], places[1] = 0, start, start
    is_retry = False
    while 0 <= element < last:
        taken, at = places[element + 1] - places[element], places[element + 1]
        if is_retry or taken < elements[element, 1]:
            is_retry = not (
                taken < elements[element, 2] and at < end and known.members[elements[element, 0], kinds[at]]
            )
            if is_retry:
                element -= 1
            else:
                places[element + 1] += 1
        else:
            element += 1
            places[element + 1] = places[element]
    return element == last


@helper
def _put(letters: np.ndarray, length: int, chars: np.ndarray) -> int:
    for at in range(len(chars)):
        letters[length + at] = chars[at]
    return length + len(chars)


@helper
def _change(
    lexicon: Lexicon,
    known: Patterns,
    neighbours: np.ndarray,
    sites: Sites,
    site: tuple[int, int, int, int],
    rule: int,
    keeps: int,
    row: int,
    key: int,
    changes: Changes,
) -> bool:
    pattern, first, turn, end = site
    words, letters = sites.words, draft(changes, row)
    start = words.starts[first]
    span = words.chars[start : words.starts[end]]
    outputs = known.by_pattern[pattern + 1] - known.by_pattern[pattern]
    output = known.by_pattern[pattern] + int(chance(key, 0) * outputs)
    action, string = known.actions[output], known.chars[known.offsets[output] : known.offsets[output + 1]]
    left, right, guarded = words.ids[first - 1], words.ids[end], sites.is_protected
    is_protected = (guarded[first - 1] and guarded[first]) or (guarded[end - 1] and guarded[end])
    for at in range(first, end):
        is_protected |= guarded[at] and (action != SWAP or (at == turn and guarded[at - 1]))
    if is_protected:
        return refuse(changes, PROTECTED)

    if action in (REPLACE, REPLACE_LAST):
        length = _put(letters, _put(letters, 0, span[: (len(span) - 1) * (action == REPLACE_LAST)]), string)
    elif action in (SWAP, REVERSE):
        middle = words.starts[turn] - start if action == SWAP else 1
        length = _put(letters, _put(letters, 0, span[middle:]), span[:middle])
    elif action == TWICE:
        length = _put(letters, _put(letters, 0, span), span)
    elif action == HALF:
        length, letters[0] = 1, span[int(chance(key, 1) < 0.35)]
        half = basic(letters[0])
        is_like_whole = lexicon.tags[half] == lexicon.tags[words.ids[first]] and lexicon.counts[half] >= _FREE
        if known.is_whole[half] or is_like_whole or span[0] == span[1]:
            return refuse(changes, STANDS_ALONE)
    else:
        length = _put(letters, 0, span) + 1
        letters[length - 1] = known.blends[basic(span[-1]), int(chance(key, 1) ** 2 * BLENDS)]
        if not letters[length - 1]:
            return False

    is_same = length == len(span)
    for at in range(length * is_same):
        is_same &= letters[at] == span[at]
    if is_same:
        return False
    result, following = word_id(lexicon, letters[:length]), words.chars[words.starts[end] : words.ends[end]]
    if action in (REVERSE, BLEND) and result != MISSING:
        return refuse(changes, ANOTHER_WORD)
    if action in (HALF, BLEND) or not length:
        before = basic(letters[length - 1]) if length else left
        if len(following) and followed(lexicon, before, following) != MISSING:
            return refuse(changes, ANOTHER_WORD)
    if known.shapes[pattern, 4]:
        if action == SWAP:
            fits = is_seen(neighbours, words.ids[end - 1], words.ids[first])
        elif length:
            fits = is_seen(neighbours, left, result) and is_seen(neighbours, result, right)
        else:
            fits = is_seen(neighbours, left, right)
        if fits:
            return refuse(changes, FITS)
    commit_trimmed(words.chars, changes, row, start, start + len(span), length, rule, keeps)
    return True


@helper
def apply_patterns(
    lexicon: Lexicon,
    known: Patterns,
    neighbours: np.ndarray,
    sites: Sites,
    places: np.ndarray,
    rule: int,
    keeps: int,
    row: int,
    key: int,
    changes: Changes,
) -> bool:
    """Try a few of the matches, drawn evenly from all of them."""
    words, count, kept = sites.words, 0, len(places) - 1
    opening, closing = words.offsets[row], words.offsets[row + 1]
    found = _find_openings(known, rule, sites, opening, closing, places[kept])
    for pattern in range(known.by_rule[rule], known.by_rule[rule + 1]):
        bit, shape = 1 << (pattern - known.by_rule[rule]) % BITS, known.shapes[pattern]
        for at in range(opening, closing if found & bit else opening):
            if not (sites.openings[at] & bit and _matches(known, pattern, sites.kinds, at, closing, places[kept])):
                continue
            first, turn, end = places[kept, shape[1]], places[kept, shape[2]], places[kept, shape[3]]
            if first <= opening or end >= closing or 2 * (words.starts[end] - words.starts[first]) > LONGEST_CHANGE:
                continue
            if is_free(words, changes, row, first, end):
                count += 1
                slot = int(chance(key, count) * count)
                if slot < kept:
                    for field in range(4 * (count <= kept)):
                        places[count - 1, field] = places[slot, field]
                    places[slot, 0], places[slot, 1], places[slot, 2], places[slot, 3] = pattern, first, turn, end
    for slot in range(min(count, kept)):
        site = places[slot, 0], places[slot, 1], places[slot, 2], places[slot, 3]
        if _change(lexicon, known, neighbours, sites, site, rule, keeps, row, mix(key, -slot), changes):
            return True
    return False
