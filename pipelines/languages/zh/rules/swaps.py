"""Put a character or a word in place of one that the confusion dictionary links it to."""

from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.languages.bigrams import Bigrams, times_seen
from gecforge.pipelines.languages.protocol import ANOTHER_WORD, FITS_NEIGHBOURS, FREE, SYNONYM, Analysis, Dictionary
from gecforge.pipelines.languages.zh.analysis.characters import basic
from gecforge.pipelines.languages.zh.analysis.heteronyms import SOUND_BITS, USUAL_SOUND, sound_at, word_sounds
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ID_BITS, ids_of, word_id
from gecforge.pipelines.languages.zh.analysis.words import BREAK, pair_key, unit_of
from gecforge.pipelines.languages.zh.rules.bigrams import attraction
from gecforge.pipelines.languages.zh.rules.dictionary import are_chinese
from gecforge.pipelines.languages.zh.rules.links import (
    CHARACTER_RULES,
    COMMONLY_CONFUSED,
    DE_TYPO,
    HOMOPHONE_WORD,
    LINK_RULES,
    NEAR_SYNONYM,
    RARE_WORD,
    SOUND_RULES,
    link_facts,
    link_keys,
)
from gecforge.pipelines.languages.zh.rules.sites import TAGS, Context, Word, is_free, word_around
from gecforge.pipelines.text.batch import Text, copy_into, to_numpy
from gecforge.pipelines.text.changes import Changes, commit, draft, refuse
from gecforge.pipelines.text.compiled import helper, prefetch
from gecforge.pipelines.text.drawing import draw
from gecforge.pipelines.text.hashing import (
    MISSING,
    looked_up,
    lookup,
    mix,
    pair,
    prefetch_key,
    table_of,
    uniform_draw,
    unpaired,
)
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import LONGEST_CONFUSION

_FIRST_WORD_RULE = len(CHARACTER_RULES)
_FIRST_SOUNDLESS_RULE = len(SOUND_RULES)
_SITES_TRIED = 6
_DRAWS_FOR_A_SITE = 24  # Most rules have many sites, so it is cheaper to draw a character and look than to list them.
# A word with a greater share of the text is passed over at times, or a few common words would take most errors.
_COMMON_SHARE = 3e-4
_ATTRIBUTIVE_DE = ord("的")
_ADVERBIAL_DE = ord("地")
_ATTRIBUTIVE_PROBABILITY = 0.02  # 的 has fifty times the sites of 地 and 得, but people mostly err towards it.
_NOUN = TAGS.index("n")
_SURE = 255  # a probability of 1, as a byte holds them
_FULL_WEIGHT = 8.0  # A word whose homophones weigh less in all is passed over at times: few people would type them.
_FITTING_ATTRACTION = 3.0  # on both sides together, from which a word of one character may be right where it is put


class Swaps(NamedTuple):
    """A group is what one character or word can become by one rule. Rules are numbered as in LINK_RULES."""

    groups: np.ndarray  # a table from `_group_key` to the `pair` of a group's start and end in the next three
    weights: np.ndarray
    wrongs: Text
    letters: np.ndarray  # the first of each, which is all that a rule of characters needs
    # Small tables that tell a site from the rest, since most characters that are drawn are none.
    use_probabilities: np.ndarray  # [rule, word]: that a character of this word is used once drawn, in parts of _SURE
    has_swaps: np.ndarray  # [rule, character]. Always true for a rule of words
    word_sounds: np.ndarray
    interchangeable: np.ndarray


@helper
def _group_key(rule: Any, sound: Any, word: Any) -> Any:
    """Return a group's key. It takes numbers in a kernel, and arrays outside one."""
    return (((rule << SOUND_BITS) | sound) << ID_BITS) | word


def _use_probabilities(bigrams: Bigrams, rules: np.ndarray, ids: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`Swaps.use_probabilities`, from the rule, word and weight of each confusion."""
    shares = np.maximum(bigrams.shares, _COMMON_SHARE, dtype=np.float32)
    by_rarity = _SURE * np.sqrt(np.sqrt(_COMMON_SHARE / shares))
    probabilities = np.empty((NEAR_SYNONYM, len(shares)), np.uint8)
    probabilities[:] = by_rarity.astype(np.uint8)
    probabilities[COMMONLY_CONFUSED] = _SURE
    probabilities[DE_TYPO] = 0
    probabilities[DE_TYPO, ids[rules == DE_TYPO]] = _SURE
    probabilities[DE_TYPO, _ATTRIBUTIVE_DE] = _ATTRIBUTIVE_PROBABILITY * _SURE
    totals = np.bincount(ids[rules == HOMOPHONE_WORD], weights[rules == HOMOPHONE_WORD], len(shares))
    probabilities[HOMOPHONE_WORD] = np.ceil(by_rarity * np.minimum(totals / _FULL_WEIGHT, 1))
    return probabilities


def swaps_of(dictionary: Dictionary, bigrams: Bigrams) -> Swaps:
    """The dictionary's confusions, checked. Only its rows are ever made, and none whose weight is 0."""
    table = dictionary.confusions
    rule_ids = table_of(Text.of(LINK_RULES).hashes(), np.arange(len(LINK_RULES)))
    rules = looked_up(rule_ids, Text.from_arrow(table["rule"]).hashes())
    rights = Text.from_arrow(table["syllable"])
    wrongs = Text.from_arrow(table["confusion"])
    weights = to_numpy(table["weight"])
    ids = ids_of(rights)
    lengths = wrongs.ends - wrongs.starts
    are_characters = (lengths == 1) & (rights.ends - rights.starts == 1)
    for is_bad, cause in (
        (rules == MISSING, f"its rule is not one of {', '.join(LINK_RULES)}"),
        (~np.isfinite(weights) | (weights < 0), "its weight is below 0"),
        (
            (rights.ends == rights.starts) | (lengths < 1) | (lengths > LONGEST_CONFUSION),
            "one of the two is empty or too long",
        ),
        ((rules < _FIRST_WORD_RULE) & ~are_characters, "its rule is for single characters"),
        (ids == MISSING, "the first is not one word; list a phrase under a recipe's [[confusions]]"),
        (rights.hashes() == wrongs.hashes(), "the two are the same"),
    ):
        if is_bad.any():
            raise GecforgeError(f"confusions: row {is_bad.argmax() + 1}: {cause}")
    # A row that our own links do not explain is taken to go with the usual reading.
    sounds = np.maximum(looked_up(link_facts().unusual_sounds, link_keys(rules, ids, ids_of(wrongs))), USUAL_SOUND)
    keys = _group_key(rules, sounds, ids)
    # A figure or a Latin letter stands for any run of them, which may be longer than a change can be.
    usable = np.flatnonzero((weights > 0) & are_chinese(ids))
    order = usable[np.argsort(keys[usable], kind="stable")]
    distinct, firsts = np.unique(keys[order], return_index=True)
    ends = np.append(firsts[1:], len(order))[: len(firsts)]
    has_swaps = np.zeros((len(LINK_RULES), FIRST_LONG), np.bool_)
    has_swaps[rules[are_characters], ids[are_characters]] = True
    has_swaps[_FIRST_WORD_RULE:] = True
    return Swaps(
        groups=table_of(distinct, pair(firsts, ends), room=2),
        weights=weights[order].astype(np.float32),
        wrongs=wrongs.take(order),
        letters=wrongs.chars[wrongs.starts[order]],
        use_probabilities=_use_probabilities(bigrams, rules, ids, weights),
        has_swaps=has_swaps,
        word_sounds=word_sounds().table,
        interchangeable=link_facts().interchangeable,
    )


@helper
def _word_group(swaps: Swaps, rule: int, word: int) -> int:
    return lookup(swaps.groups, _group_key(rule, USUAL_SOUND, word))


@helper
def _character_group(swaps: Swaps, analysis: Analysis, rule: int, word: Word, at: int) -> int:
    char = basic(analysis.keys[at])
    prefetch_key(swaps.groups, _group_key(rule, USUAL_SOUND, char))
    is_by_sound = rule < _FIRST_SOUNDLESS_RULE
    sound = sound_at(swaps.word_sounds, analysis.units[at], at - word.first) if is_by_sound else USUAL_SOUND
    return lookup(swaps.groups, _group_key(rule, sound, char))


@helper
def _draw_word(swaps: Swaps, analysis: Analysis, rule: int, row: int, key: int) -> int:
    """The first character of a word that has swaps, drawn by their summed weight. MISSING if there is none."""
    total = 0.0
    chosen = MISSING
    for at in range(analysis.offsets[row], analysis.offsets[row + 1]):
        group = _word_group(swaps, rule, analysis.units[at]) if analysis.opens_word[at] else MISSING
        if group != MISSING and not analysis.protection[at]:
            first, end = unpaired(group)
            weight = swaps.weights[first:end].sum()
            total += weight
            if uniform_draw(key, at - analysis.offsets[row]) * total < weight:
                chosen = at
    return chosen


@helper
def _is_attested(bigrams: Bigrams, word: Word, result: int) -> bool:
    """Beside a particle or a comma any word fits. Beside a full word, one side is evidence enough."""
    is_seen_left = times_seen(bigrams, word.left, unit_of(result)) > 0
    is_seen_right = times_seen(bigrams, unit_of(result), word.right) > 0
    return (is_seen_left and (is_seen_right or word.left >= FIRST_LONG)) or (is_seen_right and word.right >= FIRST_LONG)


@helper
def _commit_difference(context: Context, changes: Changes, row: int, word: Word, length: int, rule: int) -> bool:
    """Accept a draft, less what it shares with the word at either end."""
    analysis = context.analysis
    letters = draft(changes, row)
    old = analysis.keys[word.first : word.end]
    most_shared = min(len(old), length) - 1  # One character of each stays, or the selection would turn into a gap.
    head = 0
    while head < most_shared and old[head] == letters[head]:
        head += 1
    tail = 0
    while head + tail < most_shared and old[len(old) - 1 - tail] == letters[length - 1 - tail]:
        tail += 1
    length = copy_into(letters[head : length - tail], letters, 0)
    start = analysis.tokens.starts[word.first + head]
    end = analysis.tokens.ends[word.end - 1 - tail]
    if length == end - start == 1 and letters[0] == analysis.tokens.chars[start]:
        return False
    commit(changes, row, start, end, length, rule)
    return True


@helper
def _is_attested_character(bigrams: Bigrams, word: Word, result: int) -> bool:
    """One as common as 在 has been seen beside nearly any word, so it must be seen there more than by chance."""
    if not _is_attested(bigrams, word, result):
        return False
    return attraction(bigrams, word.left, result) * attraction(bigrams, result, word.right) >= _FITTING_ATTRACTION


@helper
def _draw_character(swaps: Swaps, analysis: Analysis, rule: int, row: int, key: int) -> int:
    """A character at which a rule may have a site, or MISSING."""
    start = analysis.offsets[row]
    length = analysis.offsets[row + 1] - start
    for attempt in range(_DRAWS_FOR_A_SITE):
        # The whole part of one draw is the place, and its fraction is a second draw.
        drawn = uniform_draw(key, attempt) * length
        at = start + int(drawn)
        is_used = (drawn - int(drawn)) * _SURE < swaps.use_probabilities[rule, analysis.units[at]]
        if is_used & swaps.has_swaps[rule, basic(analysis.keys[at])] & (analysis.protection[at] == FREE):
            return at
    return MISSING


@helper
def _is_plain_particle(analysis: Analysis, word: Word) -> bool:
    """Whether another de is surely wrong here. Counts cannot say, since 的 is seen beside any word."""
    if word.right == BREAK:
        return False
    if analysis.keys[word.first] == _ATTRIBUTIVE_DE:
        return analysis.tags[word.end] == _NOUN
    return analysis.keys[word.first] != _ADVERBIAL_DE or word.left >= FIRST_LONG  # not the noun in 多地 and 等地


@helper
def _guard(context: Context, swaps: Swaps, rule: int, word: Word, letters: np.ndarray, at: int) -> int:
    """Which guard refuses these letters for a word, or MISSING. A rule of characters changed the one at `at`."""
    lexicon, bigrams, analysis = context
    result = word_id(lexicon, letters)
    if result == MISSING:
        return MISSING
    if rule == DE_TYPO:
        return MISSING if _is_plain_particle(analysis, word) else FITS_NEIGHBOURS
    if rule >= _FIRST_WORD_RULE:
        return FITS_NEIGHBOURS if _is_attested(bigrams, word, result) else MISSING
    if result >= FIRST_LONG and lexicon.counts[result] >= RARE_WORD:
        return ANOTHER_WORD
    # 做 and 作 may both be right alone, or in a word that is listed both ways. 工做 is an error.
    if lookup(swaps.interchangeable, pair_key(analysis.keys[at], letters[at - word.first])) != MISSING:
        return SYNONYM
    is_attested = (
        _is_attested(bigrams, word, result) if result >= FIRST_LONG else _is_attested_character(bigrams, word, result)
    )
    return FITS_NEIGHBOURS if is_attested else MISSING


@helper
def _write_stand_in(swaps: Swaps, group: int, key: int, letters: np.ndarray) -> int:
    """Draw one of a word's stand-ins. Returns its length."""
    first, end = unpaired(group)
    chosen = draw(swaps.weights, first, end, key, -1)
    return copy_into(swaps.wrongs.chars[swaps.wrongs.starts[chosen] : swaps.wrongs.ends[chosen]], letters, 0)


@helper
def _stand_in_character(swaps: Swaps, group: int, key: int) -> int:
    first, end = unpaired(group)
    prefetch(swaps.letters[first:])
    return swaps.letters[draw(swaps.weights, first, end, key, -1)]


@helper
def swap(context: Context, swaps: Swaps, rule: int, row: int, row_key: int, changes: Changes) -> bool:
    """Try a few sites of one of LINK_RULES."""
    analysis = context.analysis
    is_of_words = rule >= _FIRST_WORD_RULE
    letters = draft(changes, row)
    for attempt in range(_SITES_TRIED):
        key = mix(row_key, attempt)
        if rule == NEAR_SYNONYM:
            at = _draw_word(swaps, analysis, rule, row, key)
        else:
            at = _draw_character(swaps, analysis, rule, row, key)
        if at == MISSING:
            break
        word = word_around(analysis, row, at)
        if is_of_words:
            group = _word_group(swaps, rule, analysis.units[at])
        else:
            group = _character_group(swaps, analysis, rule, word, at)
        if group == MISSING or not is_free(analysis, changes, row, word):
            continue
        if is_of_words:
            length = _write_stand_in(swaps, group, key, letters)
        else:
            length = copy_into(analysis.keys[word.first : word.end], letters, 0)
            letters[at - word.first] = _stand_in_character(swaps, group, key)
        guard = _guard(context, swaps, rule, word, letters[:length], at)
        if guard != MISSING:
            refuse(changes, rule, guard)
        elif _commit_difference(context, changes, row, word, length, rule):
            return True
    return False
