"""Cut sentences into syllables, numbers and punctuation, at the places where underthesea's models expect cuts."""

import numpy as np

from gecforge.pipelines.languages.vi.analysis.letters import (
    ALPHABET,
    ALPHABET_UPPER,
    DIGIT,
    HOST,
    INITIAL,
    LETTER,
    MAILBOX,
    SPACE,
    WORD,
    among,
    codes,
    kind,
)
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel

# Each helper below takes a place in a sentence, and returns where its kind of token ends, or NONE.
NONE = -1
ANY = 1 << 30  # no limit on a run's length
LONGEST_HOST = 100  # also keeps the look-ahead from making a line without spaces quadratic
LONGEST_TOP_DOMAIN = 13
DOT = ord(".")
COMMA = ord(",")
HYPHEN = ord("-")
SLASH = ord("/")
COLON = ord(":")
AT = ord("@")
_BLANK = ord(" ")
_SYLLABLE_WINDOW = 8  # the seven letters of "nghiêng", and what follows them


def _rows(*strings: str) -> np.ndarray:
    """Strings as rows of code points, padded with zeros."""
    return np.array([codes(string.ljust(8, "\0")) for string in strings], np.uint32)


_FIXED_FIRST = _rows("v.v...", "v.v.", "v.v", "=>", "==>", "->", ">>", "°C", "°F", "<3")
_FIXED_LATER = _rows("Tp.", "Mr.", "Mrs.", "Ms.", "Dr.", "ThS.", "Th.S", "Th.s", "e-mail", "NĐ-CP")
_SCHEMES = _rows("http:", "https:", "ftp:", "ftps:")
_JOINERS = tuple(codes(".-'’&:@+"))
_APOSTROPHES = tuple(codes("'’"))
_OUTSIDE_URL = tuple(codes("()<>{}[]"))
_NOT_LAST_IN_URL = tuple(codes("`!;:'\".,?«»“”‘’"))


@helper
def _run(chars: np.ndarray, at: int, wanted: int, most: int) -> int:
    """A run of at most `most` characters of the kinds `wanted`. It may be empty."""
    end = min(len(chars), at + most)
    while at < end and kind(chars[at]) & wanted:
        at += 1
    return at


@helper
def _word_run(chars: np.ndarray, start: int) -> int:
    """A run of WORD. Always reading as far as a syllable can reach spares a mispredicted branch at each one's end."""
    if start + _SYLLABLE_WINDOW > len(chars):
        return _run(chars, start, WORD, ANY)
    end = start
    is_inside = True
    for offset in range(_SYLLABLE_WINDOW):
        is_inside &= (kind(chars[np.uint64(start + offset)]) & WORD) > 0
        end += is_inside
    return _run(chars, end, WORD, ANY) if is_inside else end


@helper
def _repeats(chars: np.ndarray, at: int, char: int) -> int:
    """A run of one character. It may be empty."""
    while at < len(chars) and chars[at] == char:
        at += 1
    return at


@helper
def _is(chars: np.ndarray, at: int, char: int) -> bool:
    return 0 <= at < len(chars) and chars[at] == char


@helper
def _joined(chars: np.ndarray, at: int, joint: int, wanted: int, least: int, most: int) -> int:
    """The end of `joint` and then a run of `wanted`. NONE passes through, so that calls chain."""
    if not _is(chars, at, joint):
        return NONE
    end = _run(chars, at + 1, wanted, most)
    return end if end - at > least else NONE


@helper
def _groups(chars: np.ndarray, at: int, joint: int, wanted: int) -> int:
    """The end of one or more `_joined` runs."""
    end = NONE
    at = _joined(chars, at, joint, wanted, 1, ANY)
    while at != NONE:
        end = at
        at = _joined(chars, end, joint, wanted, 1, ANY)
    return end


@helper
def _fixed(chars: np.ndarray, start: int, strings: np.ndarray) -> int:
    """The first of `strings` that stands here."""
    for row in range(len(strings)):
        length = 0
        while strings[row, length] and _is(chars, start + length, strings[row, length]):
            length += 1
        if not strings[row, length]:
            return start + length
    return NONE


@helper
def _path(chars: np.ndarray, start: int) -> int:
    """The rest of a URL, without the punctuation that follows it."""
    at = start
    end = NONE
    while at < len(chars) and not kind(chars[at]) & SPACE and not among(chars[at], _OUTSIDE_URL):
        at += 1
        if at - start > 1 and not among(chars[at - 1], _NOT_LAST_IN_URL):
            end = at
    return end


@helper
def _host(chars: np.ndarray, start: int) -> int:
    """A host name: runs joined by dots and hyphens, up to the last that could be a top-level domain."""
    host = NONE
    at = _run(chars, start, HOST, LONGEST_HOST)
    while start < at < min(len(chars), start + LONGEST_HOST) and (chars[at] == DOT or chars[at] == HYPHEN):
        end = _run(chars, at + 1, HOST, LONGEST_HOST)
        if end == at + 1:
            break
        ends_word = _run(chars, end, WORD, 1) == end and not _is(chars, end, AT)
        is_domain = end - at > 2 and _run(chars, at + 1, LETTER, LONGEST_TOP_DOMAIN) == end
        if chars[at] == DOT and ends_word and is_domain:
            host = end
        at = end
    return host


@helper
def _email(chars: np.ndarray, start: int) -> int:
    mailbox = _run(chars, start, MAILBOX, LONGEST_HOST)
    end = _joined(chars, mailbox, AT, MAILBOX, 1, LONGEST_HOST)
    for at in range(mailbox + 2, end - 1):
        if chars[at] == DOT:
            return end
    return NONE


@helper
def _address(chars: np.ndarray, start: int) -> int:
    """A URL, a host name or an e-mail address."""
    scheme = _fixed(chars, start, _SCHEMES)
    if scheme != NONE and _path(chars, scheme) != NONE:
        return _path(chars, scheme)
    host = _host(chars, start)
    if _is(chars, host, SLASH):
        return max(host + 1, _path(chars, host + 1))
    if host != NONE and not _is(chars, start - 1, AT):
        return host
    return _email(chars, start)


@helper
def _date(chars: np.ndarray, first: int, width: int) -> int:
    """A date, a fraction, a range or a time, whose first `width` digits end at `first`."""
    if width == 4:
        return _joined(chars, _joined(chars, first, SLASH, DIGIT, 1, 2), SLASH, DIGIT, 1, 2)
    if width > 2:
        return NONE
    for joint in (SLASH, HYPHEN, DOT):
        end = _joined(chars, _joined(chars, first, joint, DIGIT, 1, 2), joint, DIGIT, 1, ANY)
        if end == NONE and joint != DOT:
            end = _joined(chars, first, joint, DIGIT, 1, 4)
        if end != NONE:
            return end
    return _joined(chars, _joined(chars, first, COLON, DIGIT, 2, 2), COLON, DIGIT, 2, 2) if width == 2 else NONE


@helper
def _number(chars: np.ndarray, start: int) -> int:
    """What starts with a digit: 2.500,5, 3x4, 29A1-123, a date, a telephone number, 24h.com."""
    first = _run(chars, start, DIGIT, ANY)
    capitals = first
    while capitals < len(chars) and ord("A") <= chars[capitals] <= ord("Z"):
        capitals += 1
    code = _run(chars, capitals, DIGIT, ANY) if capitals > first else NONE  # 4K, 29A1
    end = max(_joined(chars, first, ord("x"), DIGIT, 1, ANY), _joined(chars, code, HYPHEN, DIGIT, 1, ANY))
    if end == NONE:
        end = _address(chars, start)
    if end == NONE and first - start > 1:  # a telephone number
        end = _joined(chars, _joined(chars, first, HYPHEN, DIGIT, 3, ANY), HYPHEN, DIGIT, 3, ANY)
    if end == NONE:
        end = max(code, _date(chars, first, first - start))
    if end != NONE:
        return end
    dotted = _groups(chars, first, DOT, DIGIT)
    decimals = _joined(chars, dotted, COMMA, DIGIT, 1, ANY)
    return max(
        first, dotted, decimals, _groups(chars, first, COMMA, DIGIT), _joined(chars, first, ord("_"), DIGIT, 1, ANY)
    )


@helper
def _abbreviation(chars: np.ndarray, start: int) -> int:
    """R&D, T.Ư, TP.HCM, H'Mông, an initial with its stop, or a listed title."""
    initials = _run(chars, start, INITIAL, ANY)
    capitals = _run(chars, start, ALPHABET_UPPER, ANY)
    letters = _run(chars, start, ALPHABET, ANY)
    end = _joined(chars, initials, ord("&"), INITIAL, 1, ANY)
    if initials > start and end != NONE:
        return end
    if chars[start] == ord("T") and _is(chars, start + 1, DOT) and _is(chars, start + 2, ord("Ư")):
        return start + 3
    end = _groups(chars, capitals, DOT, ALPHABET)
    if capitals > start and end != NONE:
        return end + _is(chars, end, DOT)
    for apostrophe in _APOSTROPHES:
        end = _joined(chars, letters, apostrophe, ALPHABET, 1, ANY)
        if letters > start and end != NONE:
            return end
    if initials > start and _is(chars, initials, DOT) and initials + 1 < len(chars):
        return initials + 1
    return _fixed(chars, start, _FIXED_LATER)


@helper
def _word(chars: np.ndarray, start: int) -> int:
    """What starts with a letter: a syllable, an abbreviation, an address, or words joined by hyphens."""
    plain = _word_run(chars, start)
    if plain == len(chars) or chars[plain] == _BLANK or not among(chars[plain], _JOINERS):
        return plain
    end = _fixed(chars, start, _FIXED_FIRST)
    if end == NONE:
        end = _abbreviation(chars, start)
    if end == NONE:
        end = _address(chars, start)
    if end != NONE:
        return end
    end = at = plain
    if chars[plain] == HYPHEN and not (start and kind(chars[start - 1]) & WORD):
        while at < len(chars) and (kind(chars[at]) & WORD or chars[at] == HYPHEN or chars[at] == ord("+")):
            at += 1
            if kind(chars[at - 1]) & WORD:
                end = at
    return end


@helper
def _symbol(chars: np.ndarray, start: int) -> int:
    """One sign, or an arrow, a smile, or a run of dots, hyphens or colons."""
    char = chars[start]
    end = _fixed(chars, start, _FIXED_FIRST)
    if end != NONE:
        return end
    if char == COLON or char == ord("="):  # :) and =))
        smile = _repeats(chars, start + 1, ord(")"))
        if smile - start > (1 if char == COLON else 2):
            return smile
    return _repeats(chars, start, char) if among(char, (DOT, HYPHEN, COLON)) else start + 1


@kernel
def _cut(text: Text, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> None:
    count = 0
    for sentence in range(len(text.starts)):
        base = text.starts[sentence]
        chars = text.chars[base : text.ends[sentence]]
        at = 0
        while at < len(chars):
            first = kind(chars[np.uint64(at)])
            if first & SPACE:
                at += 1
                continue
            starts[count] = base + at
            if first & DIGIT:
                at = _number(chars, at)
            else:
                at = _word(chars, at) if first & WORD else _symbol(chars, at)
            ends[count] = base + at
            count += 1
        offsets[sentence + 1] = count


def tokenize(sentences: Text) -> Tokens:
    """The tokens of each sentence, as spans of the same characters."""
    starts, ends = np.empty((2, sentences.total_length), np.int32)
    offsets = np.zeros(sentences.size + 1, np.int32)
    _cut(sentences, starts, ends, offsets)
    return Tokens(Text(sentences.chars, starts[: offsets[-1]], ends[: offsets[-1]]), offsets)
