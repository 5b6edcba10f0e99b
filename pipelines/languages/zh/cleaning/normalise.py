"""One form for Chinese text: NFC, Simplified script, nothing invisible, no spaces between characters."""

from collections.abc import Sequence

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import DIGIT, LATIN, basic, codes, kind
from gecforge.pipelines.languages.zh.analysis.scripts import converter, is_traditional
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import INVISIBLE, NEWLINE, SPACE, folding, unescaped

_FOLDED = folding()
_WIDE = np.zeros(0x80, np.uint16)
_WIDE[codes(",;:?!")] = codes("，；：？！")


@helper
def _is_wide(char: int) -> bool:
    return char >= 0x2014 and not kind(char) & (LATIN | DIGIT)


@kernel
def _tidy(
    text: Text, widen: bool, traditional: np.ndarray, result: np.ndarray, offsets: np.ndarray, found: np.ndarray
) -> None:
    length = 0
    for index in range(len(text.starts)):
        gap = previous = 0
        for typed in text.chars[text.starts[index] : text.ends[index]]:
            char = int(_FOLDED[typed]) if typed < 0x10000 else int(typed)
            if char <= SPACE:
                gap = char if char != INVISIBLE and gap != NEWLINE else gap
                continue
            if widen and char < 0x80 and _WIDE[char] and _is_wide(previous):
                char = int(_WIDE[char])
            if gap and previous and (gap == NEWLINE or not (_is_wide(previous) or _is_wide(char))):
                result[length] = gap
                length += 1
            result[length], previous, gap = char, char, 0
            found[index] |= traditional[basic(char)]
            length += 1
        offsets[index + 1] = length


def normalise(documents: Sequence[str], *, widen: bool = False) -> Text:
    """With `widen`, ASCII punctuation after a Chinese character takes its full-width form."""

    def tidied(strings: list[str]) -> tuple[Text, np.ndarray]:
        text = Text.of(strings)
        result, offsets = np.empty_like(text.chars), np.zeros(text.size + 1, np.int32)
        found = np.zeros(text.size, np.bool_)
        _tidy(text, widen, is_traditional(), result, offsets, found)
        return Text.packed(result, offsets), found

    strings = unescaped(documents)
    text, has_traditional = tidied(strings)
    for at in np.flatnonzero(has_traditional).tolist():
        strings[at] = converter("t2s")(strings[at].replace("\0", ""))
    return tidied(strings)[0] if has_traditional.any() else text
