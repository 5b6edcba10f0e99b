"""Put a character or a word in place of one that the confusion dictionary links it to."""

from typing import Any, NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import ANOTHER_WORD, FITS, Analysis, Dictionary, Evidence
from gecforge.pipelines.languages.zh.analysis.characters import basic
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, ID_BITS, ids_of, word_id
from gecforge.pipelines.languages.zh.rules.context import Context
from gecforge.pipelines.languages.zh.rules.dictionary import CHARACTER_RULES, LINK_RULES, link_keys, links
from gecforge.pipelines.languages.zh.rules.evidence import RARE_WORD, is_seen
from gecforge.pipelines.languages.zh.rules.heteronyms import SOUND_BITS, USUAL_SOUND, sound_at, word_sounds
from gecforge.pipelines.languages.zh.rules.sites import Word, is_chinese, is_free, word_around
from gecforge.pipelines.text.batch import Text, copy_into, numbers
from gecforge.pipelines.text.changes import Changes, commit, draft, refuse
from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.drawing import draw
from gecforge.pipelines.text.hashing import MISSING, looked_up, lookup, mix, table_of, uniform_draw
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import LONGEST_CONFUSION

_FIRST_WORD_RULE = len(CHARACTER_RULES)
_LOOKALIKE = LINK_RULES.index("lookalike")
_CHARACTER_TRIES = 8  # Most characters have a swap, so it is cheaper to draw one and look than to list them.
_WORD_TRIES = 4


class Swaps(NamedTuple):
    """A group is what one character or word can become by one rule. Rules are numbered as in LINK_RULES."""

    groups: np.ndarray  # a table from `_group_key` to a group
    offsets: np.ndarray  # of each group in the next two
    weights: np.ndarray
    wrongs: Text
    word_sounds: np.ndarray


@helper
def _group_key(rule: Any, sound: Any, word: Any) -> Any:
    """Of numbers in a kernel, or of arrays outside one."""
    return (((rule << SOUND_BITS) | sound) << ID_BITS) | word


def swaps_of(dictionary: Dictionary) -> Swaps:
    """The dictionary's confusions, checked. Only its rows are ever made, and none whose weight is 0."""
    table = dictionary.confusions
    rule_numbers = table_of(Text.of(LINK_RULES).hashes(), np.arange(len(LINK_RULES)))
    rules = looked_up(rule_numbers, Text.from_arrow(table["rule"]).hashes())
    rights = Text.from_arrow(table["syllable"])
    wrongs = Text.from_arrow(table["confusion"])
    weights = numbers(table["weight"])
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
    sounds = np.maximum(looked_up(links().unusual_sounds, link_keys(rules, ids, ids_of(wrongs))), USUAL_SOUND)
    keys = _group_key(rules, sounds, ids)
    usable = np.flatnonzero(weights > 0)
    order = usable[np.argsort(keys[usable], kind="stable")]
    distinct, firsts = np.unique(keys[order], return_index=True)
    groups = table_of(distinct, np.arange(len(distinct)))
    return Swaps(groups, np.append(firsts, len(order)), weights[order], wrongs.take(order), word_sounds())


@helper
def _word_group(swaps: Swaps, rule: int, word: int) -> int:
    return lookup(swaps.groups, _group_key(rule, USUAL_SOUND, word))


@helper
def _character_group(swaps: Swaps, analysis: Analysis, rule: int, word: Word, at: int) -> int:
    sound = USUAL_SOUND if rule == _LOOKALIKE else sound_at(swaps.word_sounds, analysis.units[at], at - word.first)
    return lookup(swaps.groups, _group_key(rule, sound, basic(analysis.keys[at])))


@helper
def _draw_word(swaps: Swaps, analysis: Analysis, rule: int, row: int, key: int) -> int:
    """The first character of a word that has swaps, drawn by their summed weight. MISSING if there is none."""
    total = 0.0
    chosen = MISSING
    for at in range(analysis.offsets[row], analysis.offsets[row + 1]):
        group = _word_group(swaps, rule, analysis.units[at]) if analysis.opens_word[at] else MISSING
        if group != MISSING and not analysis.protection[at]:
            weight = swaps.weights[swaps.offsets[group] : swaps.offsets[group + 1]].sum()
            total += weight
            if uniform_draw(key, at - analysis.offsets[row]) * total < weight:
                chosen = at
    return chosen


@helper
def _fits(evidence: Evidence, word: Word, result: int) -> bool:
    """Beside a particle or a comma any word fits. Beside a full word, one side is evidence enough."""
    fits_left = is_seen(evidence, word.left, result)
    fits_right = is_seen(evidence, result, word.right)
    return (fits_left and (fits_right or word.left >= FIRST_LONG)) or (fits_right and word.right >= FIRST_LONG)


@helper
def _commit_difference(context: Context, changes: Changes, row: int, word: Word, length: int, rule: int) -> bool:
    """Accept a Simplified draft in the sentence's script, less what it shares with the word at either end."""
    _, traditional, _, analysis = context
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
    for at in range(length if analysis.writing[row] else 0):
        letters[at] = traditional[letters[at]] if letters[at] < len(traditional) else letters[at]
    start = analysis.tokens.starts[word.first + head]
    end = analysis.tokens.ends[word.end - 1 - tail]
    if length == end - start == 1 and letters[0] == analysis.tokens.chars[start]:
        return False
    commit(changes, row, start, end, length, rule)
    return True


@helper
def swap(context: Context, swaps: Swaps, rule: int, row: int, row_key: int, changes: Changes) -> bool:
    """Try a few sites of one of LINK_RULES."""
    lexicon, _, evidence, analysis = context
    is_of_words = rule >= _FIRST_WORD_RULE
    start = analysis.offsets[row]
    letters = draft(changes, row)
    for attempt in range(_WORD_TRIES if is_of_words else _CHARACTER_TRIES):
        key = mix(row_key, attempt)
        if is_of_words:
            at = _draw_word(swaps, analysis, rule, row, key)
        else:
            at = start + int(uniform_draw(key, 0) * (analysis.offsets[row + 1] - start))
        if at == MISSING:
            break
        if not is_chinese(analysis, at):
            continue
        word = word_around(analysis, row, at)
        if is_of_words:
            group = _word_group(swaps, rule, analysis.units[at])
        else:
            group = _character_group(swaps, analysis, rule, word, at)
        if group == MISSING or not is_free(analysis, changes, row, word):
            continue
        chosen = draw(swaps.weights, swaps.offsets[group], swaps.offsets[group + 1], key, -1)
        wrong = swaps.wrongs.chars[swaps.wrongs.starts[chosen] : swaps.wrongs.ends[chosen]]
        if is_of_words:
            length = copy_into(wrong, letters, 0)
        else:
            length = copy_into(analysis.keys[word.first : word.end], letters, 0)
            letters[at - word.first] = wrong[0]
        result = word_id(lexicon, letters[:length])
        if not is_of_words and result >= FIRST_LONG and lexicon.counts[result] >= RARE_WORD:
            refuse(changes, rule, ANOTHER_WORD)
        elif _fits(evidence, word, result):
            refuse(changes, rule, FITS)
        elif _commit_difference(context, changes, row, word, length, rule):
            return True
    return False
