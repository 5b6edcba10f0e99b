"""Keys under which the forms of one sentence meet, however it is spaced, cased or punctuated, and in either script."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import language_codes, scripts_of
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import absorb, mix

# How strongly a character parts the text on its two sides.
PAUSE = 1
STOP = 2
NOWHERE = 3

_PLANE = 0x10000  # the tables cover these code points; the last entry stands for all the rest
_FIRST_UNSPACED = 0x2E80  # from here on, each character counts as a word
_LONGEST_RUN = 3  # pieces in a row that get a key, since a stop may also end an abbreviation


class Folding(NamedTuple):
    """By code point."""

    letters: np.ndarray  # the small letter or digit without its accents; 0 for other characters
    accents: np.ndarray  # a number for its accents; 0 for none
    breaks: np.ndarray  # PAUSE, STOP or 0


@cache
def folding() -> Folding:
    """The tables by which text is reduced to its letters."""
    letters = np.zeros(_PLANE, np.uint32)
    accents = np.zeros(_PLANE, np.uint32)
    for code in range(_PLANE):
        decomposed = unicodedata.normalize("NFKD", chr(code)).lower()
        if decomposed[0].isalnum():
            letters[code] = ord(decomposed[0])
            accents[code] = sum(map(ord, decomposed[1:]))
    letters[letters == ord("y")] = ord("i")  # lý and lí are both accepted
    for scripts in filter(None, map(scripts_of, language_codes())):
        letters = scripts.comparable(letters)
    breaks = np.zeros(_PLANE, np.uint8)
    breaks[list(map(ord, ":;：；"))] = PAUSE
    breaks[list(map(ord, ".!?…。．！？\n\t|"))] = STOP
    return Folding(letters, accents, breaks)


class Keys(NamedTuple):
    """The hashes of some texts, and of their pieces."""

    keys: np.ndarray
    owners: np.ndarray  # the index of the text that each is from


class _Runs(NamedTuple):
    """The stretches of a text that are being hashed. Run 0 is the whole text, and the others start at its latest cuts.

    Letters and accents are hashed apart, so that it does not matter which vowel bears a tone: hoà, hòa.
    """

    letter_hashes: np.ndarray
    accent_hashes: np.ndarray
    words: np.ndarray


@helper
def _restart(runs: _Runs, run: int) -> None:
    runs.letter_hashes[run] = 0
    runs.accent_hashes[run] = 0
    runs.words[run] = 0


@helper
def _open_runs(pieces: int) -> int:
    """How many there are after some pieces. Until the first cut, the only run is the whole text."""
    return 1 + min(pieces, _LONGEST_RUN)


@helper
def _take_letter(runs: _Runs, pieces: int, letter: int, accent: int, starts_word: bool) -> None:
    for run in range(_open_runs(pieces)):
        runs.letter_hashes[run] = absorb(runs.letter_hashes[run], letter)
        runs.words[run] += starts_word
        if accent:
            runs.accent_hashes[run] = absorb(runs.accent_hashes[run], accent)


@helper
def _close_piece(runs: _Runs, pieces: int, fewest_words: int, keys: np.ndarray, count: int) -> int:
    """Add the key of each run that ends here to the first `count` of `keys`, and return their new number."""
    first_run = 0 if pieces < _LONGEST_RUN else 1  # Later, the whole text has more pieces than a run may.
    for run in range(first_run, _open_runs(pieces)):
        if runs.words[run] >= fewest_words:
            keys[count] = mix(runs.letter_hashes[run], runs.accent_hashes[run])
            count += 1
    _restart(runs, 1 + pieces % _LONGEST_RUN)  # A new run takes the place of the oldest.
    return count


@kernel
def _fill_keys(text: Text, table: Folding, cut_at: int, fewest_words: int, runs: _Runs, found: Keys) -> int:
    """Write the keys into `found`, and say how many there are. `runs` is scratch space."""
    count = 0
    for index in range(len(text.starts)):
        first_key = count
        _restart(runs, 0)
        pieces = 0
        in_word = False
        has_new_letters = False
        for char in text.chars[text.starts[index] : text.ends[index]]:
            code = min(char, _PLANE - 1)
            letter = table.letters[code] if char < _PLANE else char
            if letter:
                _take_letter(runs, pieces, letter, table.accents[code], letter >= _FIRST_UNSPACED or not in_word)
                has_new_letters = True
            elif has_new_letters and table.breaks[code] >= cut_at:
                count = _close_piece(runs, pieces, fewest_words, found.keys, count)
                pieces += 1
                has_new_letters = False
            in_word = letter > 0
        if has_new_letters and pieces:  # An only piece is the whole text, whose key comes next.
            count = _close_piece(runs, pieces, fewest_words, found.keys, count)
        if runs.words[0] >= fewest_words or (runs.words[0] and cut_at != NOWHERE):
            found.keys[count] = mix(runs.letter_hashes[0], runs.accent_hashes[0])
            count += 1
        found.owners[first_key:count] = index
    return count


def keys_of(text: Text, cut_at: int = NOWHERE, fewest_words: int = 1) -> Keys:
    """The key of each text. Cut at PAUSE or STOP, also those of its pieces that have `fewest_words`.

    Uncut, a text with fewer words has no key. The texts must not overlap.
    """
    table = folding()
    cuts = np.count_nonzero(table.breaks.take(text.chars, mode="clip") >= cut_at)
    room = (cuts + 2 * text.size) * (_LONGEST_RUN + 1)
    found = Keys(np.empty(room, np.int64), np.empty(room, np.int64))
    runs = _Runs(*np.zeros((len(_Runs._fields), _LONGEST_RUN + 1), np.int64))
    count = _fill_keys(text, table, cut_at, fewest_words, runs, found)
    return Keys(found.keys[:count], found.owners[:count])
