"""What each character is: tables indexed by code point, for the kernels."""

import unicodedata
from string import ascii_lowercase, digits

import numpy as np

from gecforge.pipelines.text.compiled import helper
from gecforge.pipelines.text.unicode import BASIC_PLANE, normal_form
from gecforge.pipelines.text.unicode import codes as codes

TONE_MARKS = ("", "\u0300", "\u0301", "\u0309", "\u0303", "\u0323")  # ngang, huyền, sắc, hỏi, ngã, nặng
VOWELS = "aăâeêioôơuưy"
_TONED = unicodedata.normalize("NFC", "".join(vowel + mark for vowel in VOWELS for mark in TONE_MARKS[1:]))
_ACCENTED = _TONED + "ăâêôơưđ"
_PUNCTUATION = " .,;:!?…()\"'“”‘’«»-–—/%&°+$€£₫²³"

# The bits of `kind`.
WORD = 1 << 0  # a letter, a digit or an underscore
LETTER = 1 << 1  # of any script
DIGIT = 1 << 2
SPACE = 1 << 3
MARK = 1 << 4  # a combining mark
UPPER = 1 << 5
LOWER = 1 << 6
ALPHABET = 1 << 7  # a Vietnamese or English letter
ALPHABET_UPPER = 1 << 8
INITIAL = 1 << 9  # A to Z, or Đ
ACCENTED = 1 << 10  # a Vietnamese letter that English lacks
TONED = 1 << 11  # a vowel with a tone mark
ORDINARY = 1 << 12  # may stand in a clean sentence
HOST = 1 << 13  # may stand in a host name
MAILBOX = 1 << 14  # may stand in an e-mail address
LATIN = 1 << 15  # a letter of any Latin alphabet

CASED_END = 0x2000  # the tables of case and of vowels end here, past the last Vietnamese letter
# The combining marks that Vietnamese uses lie in this range.
_MARKS_START = 0x300
_MARKS_END = 0x324
_VOWEL_MARKS = "\u0302\u0306\u031b"  # those of â, ă and ơ
_HAN_PLANES_START = 0x20000
_HAN_PLANES_END = 0x40000


def _kinds() -> np.ndarray:
    every = np.arange(BASIC_PLANE, dtype=np.uint32).view("U1")
    kinds = (
        np.strings.isalnum(every) * WORD
        + np.strings.isalpha(every) * LETTER
        + np.strings.isdecimal(every) * DIGIT
        + np.strings.isspace(every) * SPACE
        + np.strings.isupper(every) * UPPER
        + np.strings.islower(every) * LOWER
    ).astype(np.uint16)
    for start, end in ((0, 0x250), (0x1E00, 0x1F00)):
        kinds[start:end][kinds[start:end] & LETTER > 0] |= ORDINARY | LATIN
    alphabet = ascii_lowercase + _ACCENTED + "ð"
    for letters, kind in (
        ("_", WORD),
        (alphabet + alphabet.upper(), ALPHABET),
        (alphabet.upper(), ALPHABET_UPPER),
        (ascii_lowercase.upper() + "ĐÐ", INITIAL),
        (_ACCENTED + _ACCENTED.upper(), ACCENTED),
        (_TONED + _TONED.upper(), TONED),
        (digits + _PUNCTUATION, ORDINARY),
        (ascii_lowercase + digits, HOST),
        (ascii_lowercase + ascii_lowercase.upper() + digits + "_.+-", MAILBOX),
    ):
        kinds[codes(letters)] |= kind
    # A combining mark belongs to the letter before it, so decomposed text splits as composed text does.
    kinds[0x300:0x370] = WORD | LETTER | MARK | ALPHABET | ALPHABET_UPPER
    return kinds


def _case_tables() -> tuple[np.ndarray, np.ndarray]:
    lower = np.arange(CASED_END, dtype=np.uint32)
    upper = np.arange(CASED_END, dtype=np.uint32)
    capitals = np.flatnonzero(_KINDS[:CASED_END] & UPPER)
    lower[capitals] = [ord(chr(capital).lower()[0]) for capital in capitals]
    alphabet = ascii_lowercase + _ACCENTED + "ð"
    upper[codes(alphabet)] = codes(alphabet.upper())
    return lower, upper


def _mark_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each vowel's row; the letter that a row and a combining mark make; and each row's decomposed form."""
    vowels = VOWELS + _TONED + (VOWELS + _TONED).upper()
    rows = np.zeros(CASED_END, np.uint8)
    rows[codes(vowels)] = range(1, len(vowels) + 1)
    composed = np.zeros((len(vowels) + 1, _MARKS_END - _MARKS_START), np.uint16)
    parts = np.zeros((len(vowels) + 1, 3), np.uint16)
    for row, vowel in enumerate(vowels, 1):
        pieces = unicodedata.normalize("NFD", vowel)
        parts[row, : len(pieces)] = codes(pieces)
        for mark in "".join(TONE_MARKS) + _VOWEL_MARKS:
            # Typists put the vowel's own mark on either side of the tone.
            for spelling in (vowel + mark, pieces[0] + mark + pieces[1:]):
                if (whole := unicodedata.normalize("NFC", spelling)) in vowels and len(whole) == 1:
                    composed[row, ord(mark) - _MARKS_START] = ord(whole)
    return rows, composed, parts


_KINDS = _kinds()
_LOWER, _UPPER = _case_tables()
_VOWEL_ROWS, _COMPOSED, _PARTS = _mark_tables()


@helper
def kind(char: int) -> int:
    """The bits above that hold for a character."""
    if char < BASIC_PLANE:
        return int(_KINDS[char])
    return WORD | LETTER if _HAN_PLANES_START <= char < _HAN_PLANES_END else 0


@helper
def lower(char: int) -> int:
    """The character in lower case."""
    return _LOWER[char] if char < CASED_END else char


@helper
def upper(char: int) -> int:
    """A Vietnamese or English letter in upper case. Other characters stay."""
    return _UPPER[char] if char < CASED_END else char


@helper
def composed(char: int, mark: int) -> int:
    """The Vietnamese letter that a vowel and a combining mark make, or 0."""
    if _MARKS_START <= mark < _MARKS_END and char < CASED_END:
        return _COMPOSED[_VOWEL_ROWS[char], mark - _MARKS_START]
    return 0


@helper
def part(char: int, index: int) -> int:
    """Code point `index` (0 to 2) of a Vietnamese letter in decomposed form, or 0."""
    if char < CASED_END and _VOWEL_ROWS[char]:
        return _PARTS[_VOWEL_ROWS[char], index]
    return char if index == 0 else 0


@helper
def among(char: int, options: tuple[int, ...]) -> bool:
    """`char in options`, in the form that compiles to plain comparisons."""
    for option in options:
        if char == option:
            return True
    return False


def bare(word: str) -> str:
    """A word as typed without any accent."""
    letters = (char for char in normal_form("NFD", word) if not unicodedata.combining(char))
    return "".join(letters).replace("đ", "d")
