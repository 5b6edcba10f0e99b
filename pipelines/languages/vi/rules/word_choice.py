"""Word-choice errors from the corpus: a word gives way to another that shares one of its two syllables.

Sino-Vietnamese words come in such families, as "ý thức", "ý nghĩa" and "ý kiến" do, and writers mix them up.
"""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import FITS_NEIGHBOURS, NO_EVIDENCE
from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, IS_WORD, is_word, pairs_with
from gecforge.pipelines.languages.vi.analysis.tagger import words_and_tags
from gecforge.pipelines.languages.vi.rules.catalogue import rule_index
from gecforge.pipelines.languages.vi.rules.guards import Usage, is_attested, seen
from gecforge.pipelines.languages.vi.rules.sites import TRIES, Sites, bounds, chars_of, id_at, is_free
from gecforge.pipelines.languages.vi.rules.writing import replace_syllable
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.changes import Changes, refuse
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.drawing import draw
from gecforge.pipelines.text.hashing import MISSING, looked_up, lookup, mix, pair, table_of, uniform_draw, unpaired

_SHARED_SYLLABLE = rule_index("shared-syllable")
_CONTENT_TAGS = [TAGS.index(tag) for tag in ("N", "V", "A")]
_KNOWN_WORD = 30  # times that the corpus must have a word, for writers to know it
# Another word's absence beside a neighbour counts only if the right word and that neighbour are a collocation: the
# corpus has them together this many times, and this much oftener than chance would put them so.
_COLLOCATION_COUNT = 25
_COLLOCATION_LIFT = 8


class Families(NamedTuple):
    """A family holds the words of one part of speech that have the same syllable in the same place.

    Each word is a member of two: one where its first syllable varies, and one where its second does.
    """

    word_ids: np.ndarray  # pair of keys -> the word's number
    spans: np.ndarray  # [word, the syllable that varies, (its family's first member, the one after its last)]
    syllables: np.ndarray  # for each member, the id of the syllable that varies
    spellings: Text  # by syllable id


def _content_words(usage: Usage) -> tuple[np.ndarray, np.ndarray]:
    """The keys and tags of the listed nouns, verbs and adjectives that the corpus knows."""
    words = pairs_with(IS_WORD)
    words = words[looked_up(usage.bigrams.pairs, words) >= _KNOWN_WORD]
    if not len(words):
        return words, words
    firsts, seconds = (usage.words.spellings.take(ids).to_strings() for ids in unpaired(words))
    segmented, tags = words_and_tags(Text.of(list(map(" ".join, zip(firsts, seconds, strict=True)))))
    tags = tags[segmented.offsets[:-1]]
    is_content_word = (np.diff(segmented.offsets) == 1) & np.isin(tags, _CONTENT_TAGS)
    return words[is_content_word], tags[is_content_word]


def families_of(usage: Usage) -> Families:
    """The families of a corpus's words. Without a corpus there are none."""
    words, tags = _content_words(usage)
    firsts, seconds = unpaired(words)
    varying = np.concatenate([firsts, seconds])
    # A family is numbered by its shared syllable and its tag, with a minus where that syllable comes first.
    families = np.concatenate([seconds * len(TAGS) + tags, -(firsts * len(TAGS) + tags)])
    order = np.argsort(families, kind="stable")
    spans = np.stack([np.searchsorted(families[order], families, side) for side in ("left", "right")], axis=1)
    return Families(
        word_ids=table_of(words, np.arange(len(words))),
        spans=np.ascontiguousarray(spans.reshape(2, len(words), 2).transpose(1, 0, 2)),
        syllables=varying[order],
        spellings=usage.words.spellings,
    )


@helper
def _word_at(sites: Sites, usage: Usage, families: Families, at: int) -> int:
    keys = usage.words.keys
    return lookup(families.word_ids, pair(keys[sites.ids[at]], keys[sites.ids[at + 1]]))


@helper
def _collocation(usage: Usage, left: int, right: int) -> int:
    """The count of two syllables in a row, or 0 if they are no collocation."""
    count = seen(usage, left, right)
    by_chance = usage.bigrams.counts[usage.words.keys[left]] * usage.bigrams.shares[right]
    is_collocation = count >= max(_COLLOCATION_COUNT, _COLLOCATION_LIFT * by_chance)
    return count if is_collocation and min(left, right) >= FIRST_SYLLABLE else 0


@helper
def _swap(sites: Sites, usage: Usage, families: Families, changes: Changes, row: int, first: int, key: int) -> bool:
    """Change one syllable of the word at `first`. The neighbour on that side must show that the new word is wrong."""
    left = id_at(sites, row, first - 1)
    right = id_at(sites, row, first + 2)
    if is_word(usage.words, left, sites.ids[first]) or is_word(usage.words, sites.ids[first + 1], right):
        return False  # The two syllables may belong to other words.
    left_count = _collocation(usage, left, sites.ids[first])
    right_count = _collocation(usage, sites.ids[first + 1], right)
    if not left_count + right_count:
        return refuse(changes, _SHARED_SYLLABLE, NO_EVIDENCE)
    place = int(uniform_draw(key, 0) * (left_count + right_count) >= left_count)  # of the syllable that changes: 0 or 1
    start, end = families.spans[_word_at(sites, usage, families, first), place]
    for attempt in range(TRIES):
        # Drawn evenly, since the commonest words are the likeliest to fit after all.
        new = families.syllables[start + int(uniform_draw(key, 1 + attempt) * (end - start))]
        if not (is_attested(usage, new, right, 0) if place else is_attested(usage, left, new, 0)):
            spelling = chars_of(families.spellings, new)
            replace_syllable(sites, usage, changes, (row, first + place), spelling, _SHARED_SYLLABLE, key)
            return True
    return refuse(changes, _SHARED_SYLLABLE, FITS_NEIGHBOURS)


@kernel
def confuse_words(
    sites: Sites, usage: Usage, families: Families, rows: np.ndarray, keys: np.ndarray, changes: Changes
) -> None:
    """Try a few of each sentence's words."""
    for index in range(len(rows)):
        row = rows[index]
        start, end = bounds(sites, row)
        for at in range(start, end - 1):
            sites.weights[at] = _word_at(sites, usage, families, at) != MISSING
        for attempt in range(TRIES):
            at = draw(sites.weights, start, end - 1, keys[index], attempt)
            if at < 0:
                break
            sites.weights[at] = 0
            site_key = mix(keys[index], TRIES + attempt)
            if is_free(sites, changes, row, at, at + 1) and _swap(sites, usage, families, changes, row, at, site_key):
                break
