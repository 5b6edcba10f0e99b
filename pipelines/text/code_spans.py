"""Find the addresses, file names, fields, tags, code and formulas in a batch of sentences.

A checker must not pass over prose, so `markup.py` takes as little as it can. An error can always go elsewhere, so the
doubtful cases count here too: Chinese has no spaces to show where 请打开年度报告.docx stops being prose.
"""

import re
from collections import deque
from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.markup import LATIN, WIDE_MARKS, Role, Scan
from gecforge.pipelines.text.unicode import COMMON_HAN, HAN_RANGE, RARE_HAN, codes

_DOMAINS = "com|net|org|edu|gov|info|io|cn|vn|tw|hk"
_CHINESE_DOMAINS = "中国|中國|公司|网络|網絡|网址|香港|台湾|台灣"
_EXTENSION = rf"\.(?:[a-z][a-z0-9]{{0,4}}|PDF|DOCX?|XLSX?|PPTX?|TXT|JPE?G|PNG|ZIP)(?![{LATIN}@]|\.[a-z])"
_ENCLOSED = re.compile(
    r"\{[^{}\n]*+\}|<[^<>\s][^<>\n]*+>|\[\[[^\[\]\n]*+\]\]"  # a field, a tag or a wiki's link
    r"|(?<!\d)%(?:\w++%|[^\W\d][\w\u0300-\u036f ]{0,40}+(?<![\d ])%|\([^()\n]*+\)[a-z])"  # a shell's or Python's field
    r"|\$(?![\s\d])[^$\n]++\$|\]\([^()\n]*+\)"  # a formula, or the target of a link
    r"""|(?<=[A-Za-z_])\((?=[^()\n]*["'])[^()\n]*+\)|= ?(?:"[^"\n]*+"|'[^'\n]*+')"""  # a string in a line of code
    rf"|(?:[A-Za-z]:\\|(?<!\S)[~.]?/)\w[\w\u0300-\u036f /\\-]{{0,200}}+{_EXTENSION}"  # a path with spaces in it
)
# Nothing shows where the last name of such a path ends, so it takes a few more words.
_PATH_TO_FOLDER = re.compile(
    rf"(?:(?<![A-Za-z])[A-Za-z]:\\|(?<!\S)(?:\\\\|~/|/home/|/Users/))(?:[\w\u0300-\u036f -]{{1,60}}+[\\/])*+"
    rf"(?:(?:[^\W{HAN_RANGE}]|[\u0300-\u036f-])++ ?){{1,3}}(?<! )"
)
# A path from no root looks like a list, such as 桌子/椅子/柜子, so it takes only a word or two at either end.
_SLASHED_NAMES = re.compile(
    rf"(?:[{HAN_RANGE}]{{1,2}}|[^/{HAN_RANGE}]{{0,60}}+)(?:/[^/]++){{1,20}}/(?=[^\W\d])(?:[{HAN_RANGE}]{{1,4}}|[^{HAN_RANGE}]++)"
)
_UNBROKEN_RUN = re.compile(rf"""(?:[^\s<>"'`,;{WIDE_MARKS}]|[（）【】])++""")
# Where an address or a path plainly starts.
_ROOT = re.compile(
    r"(?<![A-Za-z])(?:[A-Za-z]{2,16}://|www\.|[A-Za-z]:[\\/]|[~.]/|/(?:home|usr|etc|var|opt|tmp|mnt|Users)/)"
)
# What shows that a run holds a name of some kind, but not where that starts.
_SIGN_OF_NAME = re.compile(
    rf"(?!(?<=[{LATIN}])\.(?:{_DOMAINS})(?![a-z]))(?<=[\w)）】]){_EXTENSION}"  # a file
    rf"|[{HAN_RANGE}](?:[._-][{LATIN}]++)?@|@[{HAN_RANGE}]++\."  # an e-mail address
    rf"|[^\W\d]\.(?:{_CHINESE_DOMAINS})"  # a site
    r"|^/[^\W\d]|\\\w|\w_\w|\w\(\)|\w=|\$[^\W\d]"  # a path, or a name in code
)
_PROSE_AFTER_EXTENSION = re.compile(rf"{_EXTENSION}(?=[{HAN_RANGE}][^./\\_@=]*+$)")
_MAY_OPEN_BLOCK = re.compile(r"```|~~~|<|\\|\$\$")
_PAGE_OF_SITE = re.compile("://[^/]*+/")

_ALWAYS, _STOP, _SLASH, _OPENS_FIELD, _BRACKET = range(1, 6)
_LAST_ASCII = 0x7F
_FIRST_WIDE = 0x2E80  # Chinese characters and their punctuation start here.


def _signs() -> np.ndarray:
    """The kind of sign that each ASCII character may be, or 0."""
    table = np.zeros(_LAST_ASCII + 1, np.uint8)
    for sign, members in {_ALWAYS: "<{[`$\\@#_=*", _STOP: ".", _SLASH: "/", _OPENS_FIELD: "%&", _BRACKET: "("}.items():
        table[codes(members)] = sign
    return table


_SIGNS = _signs()


@helper
def _is_letter(char: int) -> bool:
    return ord("a") <= char | 0x20 <= ord("z") or 0xC0 <= char < 0x2000 or RARE_HAN[0] <= char <= COMMON_HAN[1]


@helper
def _has_earlier_slash(chars: np.ndarray, at: int) -> bool:
    """Whether the slash at `at` opens a run without spaces, or is not the first in it."""
    earlier = at - 1
    while earlier >= 0 and chars[earlier] != ord(" "):
        if chars[earlier] == ord("/") or chars[earlier] == ord("~") or chars[earlier] == ord("."):
            return True
        earlier -= 1
    return earlier == at - 1


@helper
def _is_sign(chars: np.ndarray, at: int, sign: int) -> bool:
    """Whether a character is not used as in prose, which has many a 5%, 2/9, đồng/kg and TP.HCM."""
    before = chars[max(at - 1, 0)]
    after = chars[at + 1]
    if sign == _STOP:
        is_in_chinese = max(before, after) >= _FIRST_WIDE and _is_letter(after) and not ord("0") <= before <= ord("9")
        return ord("a") <= after <= ord("z") or is_in_chinese
    if sign == _SLASH:
        return after == ord("/") or (_is_letter(after) and (before >= _FIRST_WIDE or _has_earlier_slash(chars, at)))
    if sign == _OPENS_FIELD:
        return not ord("0") <= before <= ord("9") and (_is_letter(after) or after == ord("("))
    if sign == _BRACKET:
        return _is_letter(before) and (after == ord(")") or after == ord('"') or after == ord("'"))
    return True


@kernel
def _find_suspects(sentences: Text, is_suspect: np.ndarray) -> None:
    """The cheap test that passes most sentences by."""
    for row in range(len(is_suspect)):
        chars = sentences.chars[sentences.starts[row] : sentences.ends[row]]
        for at in range(len(chars) - 1):
            sign = _SIGNS[np.uint64(min(chars[np.uint64(at)], _LAST_ASCII))]
            if sign and _is_sign(chars, at, sign):
                is_suspect[row] = True
                break


def _names_in_runs(sentence: str) -> Iterator[tuple[int, int]]:
    """Each name takes all of its run that could belong to it."""
    for found in _UNBROKEN_RUN.finditer(sentence):
        run = found[0]
        if run.isalpha():
            continue
        root = _ROOT.search(run)
        if root or _SIGN_OF_NAME.search(run):
            ending = None if _PAGE_OF_SITE.search(run) else _PROSE_AFTER_EXTENSION.search(run)
            yield found.start() + (root.start() if root else 0), found.start() + (ending.end() if ending else len(run))
        else:
            yield from (names.span() for names in _SLASHED_NAMES.finditer(sentence, *found.span()))


def _spans_in(sentence: str) -> Iterator[tuple[int, int]]:
    scan = Scan(sentence)
    yield from ((markup.start, markup.end) for markup in scan if markup.role is not Role.WORD)
    if scan.unclosed:
        yield scan.unclosed.start, len(sentence)
    for pattern in (_ENCLOSED, _PATH_TO_FOLDER):
        yield from (found.span() for found in pattern.finditer(sentence))
    yield from _names_in_runs(_ENCLOSED.sub(lambda found: " " * len(found[0]), sentence))


def code_spans(sentences: Text) -> Text:
    """What is prose in no language, as spans of the sentences' own characters. They may overlap."""
    is_suspect = np.zeros(sentences.size, np.bool_)
    _find_suspects(sentences, is_suspect)
    if not is_suspect.any():
        return sentences.take(is_suspect)
    suspects = sentences.take(is_suspect)
    spans = [
        (base + start, base + end)
        for base, sentence in zip(suspects.starts.tolist(), suspects.to_strings(), strict=True)
        for start, end in _spans_in(sentence)
    ]
    return Text(sentences.chars, *np.array(spans, np.int32).reshape(-1, 2).T.copy())


class CodeBlocks:
    """Follows fenced code, scripts, comments and formulas through a text that comes some lines at a time."""

    def __init__(self) -> None:
        self._closer: re.Pattern[str] | None = None

    def continues_block(self, line: str) -> bool:
        """Whether the next line starts inside a block that an earlier line opened."""
        closer = self._closer
        if closer:
            closed = closer.search(line)
            if not closed:
                return True
            self._closer = None
            line = line[closed.end() :]
        if _MAY_OPEN_BLOCK.search(line):
            scan = Scan(line)
            deque(scan, maxlen=0)
            self._closer = scan.unclosed.closer if scan.unclosed else None
        return closer is not None
