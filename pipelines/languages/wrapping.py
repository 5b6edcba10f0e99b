"""Join the lines of hard-wrapped text again.

A reader first groups a file's lines into documents, by the width that the whole file shows. A cleaner then joins the
lines within each document, by that document's own width.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.pipelines.text.unicode import HAN

# For the lines of a file.
_NARROWEST_FILE = 12  # characters; shorter lines of one length are verse or a list
_WIDEST_FILE = 200
_FULL_IN_FILE = 0.8  # a line that reaches this share of the usual width was broken for lack of room
_NO_ROOM = 0.95  # the same, for a line with the next word added
_FEW_LINES = 20  # in a longer file, wrapping shows in many lines
_WIDEST_CUE = 100  # columns
_PAUSES = tuple(",，、")
_LATIN_LETTERS = re.compile("[A-Za-z]+")
_FIRST_WIDE_CHARACTER = "\u2e80"  # from here on, scripts are written without spaces
_INDENTS = (" ", "\t", "\u3000")

# For the lines of a document.
_WIDEST = 160  # editors and mail programs wrap at 40 to 132 columns
_NARROWEST = 20
FULL = 0.9  # a line that reaches this share of the widest one was ended by the margin
# Two quick tests, which spare most documents the rest.
_OVERLONG_LINE = re.compile(rf"\n.{{{_WIDEST + 2}}}")
_BREAK_WITHOUT_STOP = re.compile(r"\n(?<![\n.!?…。！？”]\n)")
_CLOSED = re.compile(r"[.!?…:;。！？：；][\"'”’»)）」』]{0,3}$")
_HEADING = re.compile(r"\s*[=#]")
_NEW_BLOCK = re.compile(r"\s*(?:$|[=#*•]|[-+–] |\w\) )")  # an empty line, a heading, or an item of a list
# Where a join is in doubt, the line ends with a comma. The splitter then drops what stands on both sides of the break.
_DOUBTFUL_BREAK = ",\n"
_CHINESE_STOP = re.compile("[。！？]")
_CHINESE_PAUSE = re.compile("[，、；,]")
_SHORTEST_OPEN_LINE = 30  # characters. A shorter line before a small letter is rather one of a list.
_NUMBERED_OR_ROW = re.compile(r"\s*(?:\(?\d{1,2}[.)、]\s?[^\d\s.,]|\(?[a-zđ][.)] |\|)|.*\S *\t")


class Joint(Enum):
    """What a line break in a text that is being checked does to its sentence."""

    WRAP = auto()  # Nothing: the margin ended the line.
    SEAM = auto()  # The sentence may or may not go on.
    END = auto()  # The lines do not belong together.


def lacks_stop(line: str) -> bool:
    """Whether its last sentence may go on in the next line. Subtitles show that with an ellipsis."""
    return not ends_sentence(line) or line.endswith(("...", "…"))


def usual_width(lines: Sequence[str]) -> float:
    """The usual length of the longest lines, leaving out the odd one that could not be broken."""
    lengths = sorted(map(len, lines)) or [0]
    longest = lengths[len(lengths) * 95 // 100]
    return median(length for length in lengths if length >= _FULL_IN_FILE * longest)


def is_wrapped(head: Sequence[str]) -> bool:
    """Whether the longest lines break off in the middle of their sentences."""
    lines = [line.strip() for line in head if line.strip()]
    width = usual_width(lines)
    if not _NARROWEST_FILE <= width <= _WIDEST_FILE or not any(map(ends_sentence, lines)):
        return False
    full = [(line, after) for line, after in pairwise(lines) if len(line) >= _FULL_IN_FILE * width]
    breaks = [(line, after) for line, after in full if not ends_sentence(line)]
    if sum(bool(HAN.search(line)) for line in lines) > len(lines) / 2:
        # Chinese has no small letters to show that a sentence goes on, so the lengths must agree closely.
        continued = sum(abs(len(line) - width) <= 0.1 * width for line, _ in breaks)
        return continued >= max(2, 0.5 * len(full), 0.2 * len(lines))
    continued = sum(after[0].islower() for _, after in breaks)
    return continued >= max(1, 0.25 * len(full), 0.05 * len(lines)) and not all(map(str.islower, lines))


def may_break_off(line: str, following: str) -> bool:
    is_full = len(line) >= max(_NARROWEST_FILE, _FULL_IN_FILE * len(following))
    return bool(following) and not ends_sentence(line) and (is_full or line.endswith(_PAUSES))


def has_open_line(head: Sequence[str]) -> bool:
    """Whether a file too short to show its width has a line that may be a heading, or else half a sentence."""
    lines = list(map(str.strip, head))
    if sum(map(bool, lines)) > _FEW_LINES or not any(map(ends_sentence, lines)):
        return False
    return any(may_break_off(*pair) for pair in pairwise(lines))


def is_open_line(line: str) -> bool:
    """A marked heading is closed, and so is a line before a list's item, which ends in a colon or a semicolon."""
    return lacks_stop(line) and not line.endswith(tuple(":;：；")) and not line.startswith(("=", "#"))


def is_ragged(head: Sequence[str]) -> bool:
    """Whether sentences often go on in the next line with no margin to break them, as in captions and verse."""
    lines = [line.strip() for line in head if line.strip()]
    width = usual_width(lines)
    shortest_full = _FULL_IN_FILE * width if is_wrapped(head) else _WIDEST_FILE
    following = [after for line, after in pairwise(lines) if is_open_line(line) and len(line) < shortest_full]
    # Formulas and code start with small letters too, but have no accents.
    if sum(after[0].islower() and not after.isascii() for after in following) >= max(2, 0.05 * len(lines)):
        return True
    # A capital or a Chinese character may also follow a heading. But headings are few, and head longer lines.
    columns = 2 * width if any(map(HAN.search, lines)) else width
    return columns <= _WIDEST_CUE and sum(map(ends_sentence, following)) >= max(2, 0.1 * len(lines))


def continues_paragraph(previous: str, line: str, width: float, is_after_gap: bool) -> bool:
    """Whether `line` belongs to the paragraph whose last line so far is `previous`."""
    text = line.strip()
    is_chinese = HAN.search(previous) is not None
    first_word = text[0] if text[0] >= _FIRST_WIDE_CHARACTER else text.split(maxsplit=1)[0]
    needed_width = len(previous) + 1 + len(first_word)
    if ends_sentence(previous):
        had_no_room = needed_width > width and not line.startswith(_INDENTS)
        return not is_after_gap and (had_no_room or text[0].islower())
    if is_chinese:  # Its lines hold fewer characters if they were cut by their width on the page.
        return needed_width >= _FULL_IN_FILE * width
    return text[0].islower() or (needed_width >= _NO_ROOM * width and not is_after_gap)


def joined_paragraph(lines: Sequence[str], width: float) -> str:
    is_chinese = sum(len(HAN.findall(line)) for line in lines[:3]) > sum(map(len, lines[:3])) / 4
    if not is_chinese:
        return " ".join(lines)
    pieces = [lines[0]]
    for previous, line in pairwise(lines):
        # A full line of Chinese may end anywhere, even in a Latin word.
        parts_latin_words = len(previous) < width and _LATIN_LETTERS.fullmatch(previous[-1] + line[0])
        pieces.append(" " + line if parts_latin_words else line)
    return "".join(pieces)


def _may_join(line: str, following: str) -> bool:
    """Return False beside an empty line or a heading, and before a list's item or an indented paragraph."""
    is_indented = following[:1].isspace() and not line[:1].isspace()
    return bool(line) and not (is_indented or _HEADING.match(line) or _NEW_BLOCK.match(following))


def _joined(lines: list[str], joints: list[str]) -> str:
    return "".join(line + joint for line, joint in zip(lines, [*joints, ""], strict=True))


def _short_lines(document: str) -> list[str]:
    """The lines of a document that could be wrapped; else none."""
    if _OVERLONG_LINE.search(document) or not _BREAK_WITHOUT_STOP.search(document):
        return []
    lines = [line.rstrip() for line in document.splitlines()]
    return lines if max(map(len, lines)) <= _WIDEST else []


def _starts_like_a_sentence(line: str) -> bool:
    """A capitalised word and then a small one. Two capitals in a row are rather a name."""
    first, _, rest = line.lstrip().partition(" ")
    return first.istitle() and rest[:1].islower()


def _first_word(line: str) -> str:
    return line.lstrip().partition(" ")[0]


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether the margin may have ended a line: the next word would have taken it to about the full width."""
    return len(line) + 1 + len(_first_word(following)) > FULL * width


def _looks_wrapped(lines: list[str], width: int) -> bool:
    """Whether most lines that break off before a small letter are full. In verse and headings they are not."""
    are_full = [
        _is_full(line, following, width)
        for line, following in pairwise(lines)
        if _first_word(following)[:1].islower() and not _CLOSED.search(line)
    ]
    return 2 * sum(are_full) > len(are_full)


def _joint_after_full_line(line: str, following: str, *, may_be_heading: bool) -> str:
    """A space where the line goes on in the next, a line break where it does not, and else _DOUBTFUL_BREAK."""
    is_open = not _CLOSED.search(line)
    if not _may_join(line, following):
        # A dash at the start of a line may be a bullet, or a part of the sentence.
        return _DOUBTFUL_BREAK if is_open and following and not _HEADING.match(line) else "\n"
    reads_as_heading = is_open and ". " not in line and _starts_like_a_sentence(following)
    return _DOUBTFUL_BREAK if may_be_heading and reads_as_heading else " "


def unwrap_words(document: str) -> str:
    """Join the wrapped lines of a text that has spaces and capitals. A text that is not wrapped stays as it is."""
    lines = _short_lines(document)
    width = max(map(len, lines), default=0)
    if width < _NARROWEST or not _looks_wrapped(lines, width):
        return document
    has_empty_lines = "" in lines  # Then one of them would part a heading from its text.
    joints: list[str] = []
    for line, following in pairwise(lines):
        opens_paragraph = not joints or joints[-1] == "\n"
        if _is_full(line, following, width):
            joint = _joint_after_full_line(line, following, may_be_heading=opens_paragraph and not has_empty_lines)
        else:
            joint = "\n"
        joints.append(joint)
    return _joined(lines, joints)


def _columns(line: str) -> int:
    """GB 18030 spends two bytes on a wide character and one on a narrow one."""
    return len(line.encode("gb18030", "replace"))


def _joint(line: str, following: str) -> str:
    """Chinese text is wrapped anywhere, even within a number. Between Latin letters, a space may have been lost."""
    ends = line[-1] + following[0]
    return _DOUBTFUL_BREAK if ends.isascii() and ends.isalpha() else ""


def unwrap_characters(document: str) -> str:
    """Join the wrapped lines of a Chinese text.

    It counts as wrapped when lines of prose break off at one width, in characters or in columns.
    """
    lines = _short_lines(document)
    if all(not line or _CLOSED.search(line) for line in lines[:-1]):
        return document
    most_characters = max(map(len, lines))
    most_columns = max(map(_columns, lines))
    joins = [
        (len(line) >= FULL * most_characters or _columns(line) >= FULL * most_columns) and _may_join(line, following)
        for line, following in pairwise(lines)
    ]
    broken = "".join(line for line, join in zip(lines, joins, strict=False) if join and not _CLOSED.search(line))
    is_prose = _CHINESE_STOP.search(broken) or (len(broken) >= _NARROWEST and _CHINESE_PAUSE.search(broken))
    if not is_prose or most_columns < _NARROWEST:
        return document
    joints = [_joint(*pair) if join else "\n" for pair, join in zip(pairwise(lines), joins, strict=True)]
    return _joined(lines, joints)


def _may_go_on(line: str, following: str) -> bool:
    """Like `_may_join`, but an item's hanging indent is read across, and numbers and tables' rows are not."""
    is_row = "\t" in line.strip() or line.endswith("|")
    unindented = following.lstrip() if following.lstrip()[:1].islower() else following
    return _may_join(line, unindented) and not is_row and not _NUMBERED_OR_ROW.match(following)


def _wrapped_breaks(lines: Sequence[str], is_spaced: bool) -> int:
    """Count the full lines that lead up to the last one, if that ends a sentence."""
    if not _CLOSED.search(lines[-1]):
        return 0
    width = max(map(len, lines))
    columns = 0 if is_spaced else max(map(_columns, lines))
    count = 0
    for line, following in reversed(list(pairwise(lines))):
        if is_spaced:
            is_full = _is_full(line, following, width)
        else:
            is_full = len(line) + 1 >= FULL * width or _columns(line) + 2 >= FULL * columns
        if not is_full:
            break
        count += 1
    return count


def _joints_of_words(lines: Sequence[str]) -> list[Joint]:
    """A capital after a full line is a name's if other lines start with a small letter, and else it may be verse."""
    joints = []
    first_wrapped = len(lines) - 1 - _wrapped_breaks(lines, is_spaced=True)
    is_prose = any(line.lstrip()[:1].islower() for line in lines[first_wrapped + 1 :])
    for number, (line, following) in enumerate(pairwise(lines)):
        opening = following.lstrip()[:1]
        if number >= first_wrapped:
            may_be_heading = number == first_wrapped and _starts_like_a_sentence(following)
            joints.append(Joint.SEAM if opening.isupper() and (may_be_heading or not is_prose) else Joint.WRAP)
        else:
            breaks_off = line.endswith(",") or (len(line) >= _SHORTEST_OPEN_LINE and not _CLOSED.search(line))
            joints.append(Joint.SEAM if breaks_off and opening.islower() else Joint.END)
    return joints


def _joints_of_characters(lines: Sequence[str]) -> list[Joint]:
    """Any line is full if the next is shorter, so one alone shows no margin. Then a line of prose only may go on."""
    count = _wrapped_breaks(lines, is_spaced=False)
    count = count if count > 1 else 0
    doubtful = lines[: len(lines) - 1 - count]
    are_prose = (
        len(line) >= _NARROWEST or _CHINESE_PAUSE.search(line) or _CHINESE_STOP.search(line) for line in doubtful
    )
    return [Joint.SEAM if is_prose else Joint.END for is_prose in are_prose] + [Joint.WRAP] * count


def joints_between(lines: Sequence[str], is_spaced: bool) -> list[Joint]:
    """Judge each break between some lines, which have no spaces at their ends."""
    ends = [number for number, pair in enumerate(pairwise(lines), 1) if not _may_go_on(*pair)]
    joints: list[Joint] = []
    for start, end in pairwise([0, *ends, len(lines)]):
        joints += [*(_joints_of_words if is_spaced else _joints_of_characters)(lines[start:end]), Joint.END]
    return joints[:-1]
