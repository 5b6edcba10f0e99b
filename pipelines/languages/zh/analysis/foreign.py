"""Tell Chinese text from that of other languages. Japanese is the hard one, since it shares the characters."""

from functools import cache

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import CLOSER, HAN, KINDS, LATIN, OPENER, OTHER_SCRIPT, STOP
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import BASIC_PLANE

# What a character says of its language. A NEIGHBOUR is of Japanese or Korean, which may hold Chinese characters too.
NOTHING, CHINESE, NEIGHBOUR, ALPHABETIC, _BOUND = range(5)
CHINESE_PER_NEIGHBOUR = 4  # Japanese has kana for far more than a fifth of its characters.
_LETTERS_PER_CHARACTER = 4  # A word of an alphabet has about so many for each character of its Chinese equal.
_KANA_AND_HANGUL = ((0x3041, 0x3096), (0x30A1, 0x30FA), (0xFF66, 0xFF9D), (0xAC00, 0xD7A3))
_ALSO_CHINESE = "衆産説絶録閲鋭温査兎呑"  # printers' forms, which Big5 leaves out
_COMMON_KANJI_ROWS = range(0xB0, 0xD0)  # the first level of JIS X 0208, as EUC-JP numbers its rows


def _japanese_forms() -> list[int]:
    """The common kanji that neither Chinese script has, such as 駅 and 発."""
    cells = (bytes([row, cell]) for row in _COMMON_KANJI_ROWS for cell in range(0xA1, 0xFF))
    kanji = "".join(cell.decode("euc_jp", "ignore") for cell in cells)
    chinese = {char for code in ("gb2312", "cp950") for char in kanji.encode(code, "ignore").decode(code)}
    return [ord(char) for char in set(kanji) - chinese - set(_ALSO_CHINESE)]


@cache
def _script_signs() -> np.ndarray:
    """For each character of the basic plane, what it says of its language."""
    table = np.zeros(BASIC_PLANE, np.uint8)
    table[KINDS == HAN] = CHINESE
    table[(KINDS & (LATIN | OTHER_SCRIPT)) > 0] = ALPHABETIC
    table[(KINDS & (STOP | OPENER | CLOSER)) > 0] = _BOUND
    for first, last in _KANA_AND_HANGUL:
        table[first : last + 1] = NEIGHBOUR
    table[_japanese_forms()] = NEIGHBOUR
    return table


def recognises(sample: str) -> bool:
    """Tell whether it is mostly Chinese characters, with too few kana and Hangul to be Japanese or Korean."""
    counts = np.bincount(_script_signs().take(Text.of([sample]).chars, mode="clip"), minlength=ALPHABETIC + 1)
    outweighs_letters = _LETTERS_PER_CHARACTER * counts[CHINESE] > counts[ALPHABETIC]
    return bool(outweighs_letters and counts[CHINESE] > 2 * CHINESE_PER_NEIGHBOUR * counts[NEIGHBOUR])


@helper
def _sign_of(signs: np.ndarray, tokens: Tokens, at: int) -> int:
    char = tokens.spans.chars[np.uint64(tokens.spans.starts[np.uint64(at)])]
    return signs[np.uint64(min(char, BASIC_PLANE - 1))]


@helper
def _is_foreign_line(signs: np.ndarray, tokens: Tokens, start: int, end: int) -> bool:
    """Words of an alphabet count by the spaces between them, so that an address counts for nothing."""
    chinese = neighbours = spaces = 0
    previous = NOTHING
    for at in range(start, end):
        sign = _sign_of(signs, tokens, at)
        chinese += sign == CHINESE
        neighbours += sign == NEIGHBOUR
        spaces += sign == previous == ALPHABETIC and tokens.spans.starts[at] > tokens.spans.ends[at - 1]
        previous = sign
    return chinese < max(CHINESE_PER_NEIGHBOUR * neighbours, spaces, 1)


@helper
def _mark_passages(signs: np.ndarray, tokens: Tokens, start: int, end: int, is_foreign: np.ndarray) -> None:
    """Mark each sentence, quotation or bracket that holds any Japanese or Korean."""
    first = start
    has_neighbour = False
    for at in range(start, end):
        sign = _sign_of(signs, tokens, at)
        has_neighbour |= sign == NEIGHBOUR
        if sign == _BOUND or at + 1 == end:
            is_foreign[first : at + 1] = has_neighbour
            first = at + 1
            has_neighbour = False


@kernel
def _mark_foreign(signs: np.ndarray, tokens: Tokens, is_foreign: np.ndarray) -> None:
    for row in range(len(tokens.offsets) - 1):
        start = tokens.offsets[row]
        end = tokens.offsets[row + 1]
        has_chinese = has_others = False
        for at in range(start, end):
            sign = _sign_of(signs, tokens, at)
            has_chinese |= sign == CHINESE
            has_others |= (sign == NEIGHBOUR) | (sign == ALPHABETIC)
        if has_chinese and not has_others:
            continue
        if _is_foreign_line(signs, tokens, start, end):
            is_foreign[start:end] = True
        else:
            _mark_passages(signs, tokens, start, end, is_foreign)


def foreign_tokens(tokens: Tokens) -> np.ndarray:
    """For each character, whether its line, sentence, quotation or bracket is in another language."""
    is_foreign = np.zeros(tokens.spans.size, np.bool_)
    _mark_foreign(_script_signs(), tokens, is_foreign)
    return is_foreign
