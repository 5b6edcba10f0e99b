"""Keys under which the forms of one sentence meet, however it is spaced, cased or punctuated."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import kernel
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
    breaks = np.zeros(_PLANE, np.uint8)
    breaks[list(map(ord, ":;：；"))] = PAUSE
    breaks[list(map(ord, ".!?…。．！？\n\t|"))] = STOP
    return Folding(letters, accents, breaks)


class Keys(NamedTuple):
    keys: np.ndarray
    owners: np.ndarray  # the index of the text that each is from


@kernel
def _fill_keys(text: Text, table: Folding, cut_at: int, fewest_words: int, runs: np.ndarray, found: Keys) -> int:
    """Write the keys into `found`, and say how many there are.

    `runs` is scratch space. Its column 0 is for the whole text, and the others for the runs of pieces still open.
    Letters and accents are hashed apart, so that it does not matter which vowel bears a tone: hoà, hòa.
    """
    letter_hashes = runs[0]
    accent_hashes = runs[1]
    words = runs[2]
    count = 0
    for index in range(len(text.starts)):
        runs[:] = 0
        open_runs = 1  # until the first cut, the only run is the whole text
        pieces = 0
        in_word = False
        has_new_letters = False
        for at in range(text.starts[index], text.ends[index] + 1):
            is_end = at == text.ends[index]
            char = 0 if is_end else text.chars[at]
            code = min(char, _PLANE - 1)
            letter = table.letters[code] if char < _PLANE else char
            if letter:
                for run in range(open_runs):
                    letter_hashes[run] = absorb(letter_hashes[run], letter)
                    words[run] += letter >= _FIRST_UNSPACED or not in_word
                    if table.accents[code]:
                        accent_hashes[run] = absorb(accent_hashes[run], table.accents[code])
                has_new_letters = True
            elif has_new_letters and (is_end or table.breaks[code] >= cut_at):
                for run in range(0 if pieces < _LONGEST_RUN else 1, open_runs):
                    if words[run] >= fewest_words:
                        found.keys[count] = mix(letter_hashes[run], accent_hashes[run])
                        found.owners[count] = index
                        count += 1
                runs[:, 1 + pieces % _LONGEST_RUN] = 0  # a new run takes the place of the oldest
                pieces += 1
                open_runs = 1 + min(pieces, _LONGEST_RUN)
                has_new_letters = False
            in_word = letter > 0
        if words[0] >= fewest_words or (words[0] and cut_at != NOWHERE):
            found.keys[count] = mix(letter_hashes[0], accent_hashes[0])
            found.owners[count] = index
            count += 1
    return count


def keys_of(text: Text, cut_at: int = NOWHERE, fewest_words: int = 1) -> Keys:
    """The key of each text. Cut at PAUSE or STOP, also those of its pieces that have `fewest_words`.

    Uncut, a text with fewer words has no key. The texts must not overlap.
    """
    table = folding()
    cuts = np.count_nonzero(table.breaks.take(text.chars, mode="clip") >= cut_at)
    room = (cuts + 2 * text.size) * (_LONGEST_RUN + 1)
    found = Keys(np.empty(room, np.int64), np.empty(room, np.int64))
    count = _fill_keys(text, table, cut_at, fewest_words, np.zeros((3, _LONGEST_RUN + 1), np.int64), found)
    return Keys(found.keys[:count], found.owners[:count])
