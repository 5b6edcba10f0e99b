"""Find what is not prose in a text: tags, Markdown, LaTeX, code and addresses.

No parser would serve, since a text may mix all of these, or be one line out of a file. Every pattern is possessive or
bounded, so the time is linear.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from gecforge.pipelines.text.unicode import HAN_RANGE


class Role(Enum):
    """What a reader sees of it."""

    NOTHING = auto()  # <b>, **
    BREAK = auto()  # <p>, a block of code
    CHARACTER = auto()  # &ecirc;, &ldquo;
    NAME = auto()  # an address or a formula, which the sentence uses as it would a name
    WORD = auto()  # iPhone, user_id: a name that is one token as it stands


class Markup(NamedTuple):
    start: int
    end: int
    role: Role


LATIN = r"A-Za-z0-9À-ÖØ-öø-ɏḀ-ỿ\u0300-\u036f"  # with digits and combining accents. Chinese has no spaces to go by.
WIDE_MARKS = r"\u3000-\u303f\uff00-\uffef“”‘’«»…—"
_WORD_START = rf"(?<![{LATIN}_])"
_WORD_END = rf"(?![{LATIN}])"
_LINE_START = r"^[ \t\ufeff]{0,40}+"
_EMPTY_LINE = r"^[ \t\r]*+$"

# The rest of an address, without the punctuation after it. Chinese characters belong to it only where a part starts.
_REST = (
    rf"""(?:[^\s<>"`()\[\]{{}}|{WIDE_MARKS}{HAN_RANGE}]|\([^\s()<>]{{0,100}}+\)|(?<=[/\\=_#:])[{HAN_RANGE}]++){{0,2000}}"""
    r"(?<![.,;:!?*~'])"
)
_PART = r"[A-Za-z0-9_-]{1,63}+"  # of a host name or a path
_FILE_ENDINGS = "pdf|docx?|xlsx?|pptx?|txt|md|csv|jpe?g|png|gif|mp[34]|zip|rar|exe|html?"
_ENDINGS = f"com|net|org|edu|gov|info|vn|cn|io|{_FILE_ENDINGS}"
ENTITY_PATTERN = r"&(?:amp;){0,3}(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
_ATTRIBUTES = r"""(?:\s++[A-Za-z_:@][-A-Za-z0-9_:.]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))?+){0,100}+"""
_BLOCK_TAGS = (
    "p|div|br|hr|li|[uod]l|d[td]|h[1-6]|t[dhr]|table|t(?:head|body|foot)|(?:fig)?caption|figure|blockquote|title|html|"
    "head|body|header|footer|main|nav|aside|section|article|option|button|label|item|description|summary"
)
_TEXT_COMMANDS = "text(?:bf|it|sc|sl)|emph|underline"  # of LaTeX, whose argument is prose
_HEADING_COMMANDS = r"(?:sub){0,2}section\*?|chapter\*?|paragraph|title|caption|footnote"
_CODE_ENVIRONMENTS = (
    "equation|align|gather|multline|eqnarray|displaymath|[pbv]?matrix|verbatim|lstlisting|minted|tikzpicture"
)


def _braces(depth: int) -> str:
    inner = f"|{_braces(depth - 1)}" if depth > 1 else ""
    return rf"\{{(?:[^{{}}\n]++{inner})*+\}}"


_BRACES = _braces(6)
_FORMULA = rf"(?:[^$\n{{À-ÖØ-öø-ɏḀ-ỿ{HAN_RANGE}]|{_BRACES})++"  # Its words of prose stand only within braces.


class _Block(NamedTuple):
    """What may run over many lines."""

    opener: str
    closer: str  # `{}` stands for the opener's group. If it matches an empty line first, the block is never closed
    role: Role
    longest: int = 1_000_000  # characters. A pipe waits so long for the closer.


_FENCE = _Block(
    rf"{_LINE_START}(`{{3,}}+(?![^`\n]*+`)|~{{3,}}+(?=[ \t]*+[a-z{{][!-}}]*+[ \t\r]*+$))",
    _LINE_START + "{}[`~]*+",
    Role.BREAK,
)
# Tildes that name no language may open a fence, but are more often a divider. So nothing is taken to close them.
_TILDES = _FENCE._replace(opener=rf"{_LINE_START}(~{{3,}}+)(?![^~\n]*+~)", longest=0)
_FRONT_MATTER = _Block(
    r"\A\ufeff?(---|\+\+\+)[ \t\r]*+(?=\n(?:[A-Za-z][!-9;<>-~]*+ ?[:=]|\Z))", r"^{}[ \t\r]*+$", Role.BREAK, 50_000
)
_COMMENT = _Block("<!--()", "-->", Role.BREAK)
# Its attributes go on in lines that have not been read yet.
_UNFINISHED_TAG = _Block(rf"<[a-z][a-z0-9-]*+(){_ATTRIBUTES}\s*+\Z", rf">|{_EMPTY_LINE}", Role.NOTHING)
_BLOCKS = [
    _COMMENT,
    _Block(rf"<((?i:script|style|pre|svg)){_ATTRIBUTES}\s*+>", r"(?i:</{}\s*+>)", Role.BREAK),
    _Block(rf"<((?i:code|kbd|samp|var|tt|math)){_ATTRIBUTES}\s*+>", r"(?i:</{}\s*+>)", Role.NAME),
    _Block(rf"\\begin\{{((?:{_CODE_ENVIRONMENTS})\*?)\}}", r"\\end\{{}\}", Role.BREAK),
    _Block(r"\$\$()(?!\$)", rf"\$\$|{_EMPTY_LINE}", Role.NAME),
    _Block(r"\\\[()", rf"\\\]|{_EMPTY_LINE}", Role.NAME),
    _UNFINISHED_TAG,
]

# The patterns of each group are tried in order, and only where the group's first pattern says that one may start.
_AT_LINE_START: list[tuple[str, Role | _Block]] = [
    *((block.opener, block) for block in (_FENCE, _TILDES, _FRONT_MATTER)),
    (rf"{_LINE_START}\[[^\[\]\n]{{1,100}}+\]:[ \t]*+(?=\S*[/.#])[!-~]++[ \t\r]*+$", Role.NOTHING),  # [1]: address
    (rf"{_LINE_START}(?:#{{1,6}}+[ \t]|={{2,6}}+|>[> ]*+|[-*+] \[[ xX]\])[ \t]*+", Role.NOTHING),
]
_AT_SIGN: list[tuple[str, Role | _Block]] = [
    *((block.opener, block) for block in _BLOCKS),
    (r"<(?:[a-z]{2,10}://|[\w.+-]{1,64}+@)[^\s<>]++>", Role.NAME),
    (rf"</?(?i:{_BLOCK_TAGS}){_ATTRIBUTES}\s*+/?>|<!\[CDATA\[|\]\]>|<[!?][A-Za-z][^<>]*+>|\|", Role.BREAK),
    (rf"</?[A-Za-z][-A-Za-z0-9_:.]*+{_ATTRIBUTES}\s*+/?>", Role.NOTHING),
    (r"&lt;/?[A-Za-z][ -%'-~]{0,300}+&gt;", Role.NAME),  # a tag that the text speaks of
    (ENTITY_PATTERN, Role.CHARACTER),
    (r"\x1b\[[0-9;]{0,40}+[mK]", Role.NOTHING),  # a terminal's colours
    (r"```[^`\n]++```|``(?:[^`\n]|`(?!`)){1,500}+``|`[^`\n]++`", Role.NAME),
    (r"""\[[a-z][a-z_-]*+ [a-z_-]++=[^\[\]\n]*+\]|\[/?(?:caption|embed|gallery)\]""", Role.BREAK),  # WordPress
    (r"!?\[\[[^\[\]|\n]{1,200}+\]\]", Role.NAME),  # A wiki's link without a label shows its address.
    # The marks around a link's text, a footnote's number, and the tags of forums.
    (r"\[\[(?:[^\[\]|\n]{1,200}+\|)?|\]\]|!?\[(?=[^\[\]\n]{0,500}+\](?:\(|\[(?!\d)))", Role.NOTHING),
    (r"\]\((?:[^()\n]++|\([^()\n]*+\))*+\)|\]\[[^\[\]\n]{0,100}+\]", Role.NOTHING),
    (r"\[\^?\d{1,3}\]|\[\^[\w-]{1,30}\]", Role.NOTHING),
    (r"\[/?(?i:[bius]|url|img|quote|color|size)(?:=[^\[\]\n]{1,500}+)?\]", Role.NOTHING),
    # LaTeX. Prices, as in "$5 to $10" or "$5, or 3$", are no formula.
    (rf"{_WORD_START}\$(?![\s,.]|\d[\d.,]*+[\s/]?[^\W\d]{{2}}){_FORMULA}(?<!\s)\$(?![0-9A-Z{{])", Role.NAME),
    (r"\\\((?:[^\\\n]++|\\[^()\n])*+\\\)", Role.NAME),
    (rf"\\(?:{_HEADING_COMMANDS})\{{|\\(?:begin|end){_BRACES}|\\item\b|\\\\(?!\w)", Role.BREAK),
    (rf"\\(?:{_TEXT_COMMANDS})\{{|\\(?=[%&$#_*])|\}}", Role.NOTHING),
    (rf"\\\\{_PART}\\{_REST}|\\[A-Za-z]++\*?(?:\[[^\[\]\n]*+\]|[_^]?{_BRACES}){{0,10}}+", Role.NAME),
    # A template's fields, a shell's variables and a command's options.
    (rf"\$?(?=\{{(?:[{{%\\]|[ -z]*+\}})){_BRACES}|\$[A-Za-z_][A-Za-z0-9_]*+{_WORD_END}", Role.NAME),
    (rf"{_WORD_START}(?:%(?:\(\w+\)|\d\$|\.?\d)?[sdf]|%[A-Z_]++%|__[A-Za-z0-9]++__|:[a-z_]++:){_WORD_END}", Role.NAME),
    (rf"{_WORD_START}(?<!-)--[a-z][a-z0-9-]*+{_WORD_END}(?:={_REST})?", Role.NAME),
    (rf"{_WORD_START}(?:#[\w\u0300-\u036f]{{1,60}}+#?|@[\w\u0300-\u036f]{{1,40}}+(?:[./-]{_PART}){{0,5}})", Role.NAME),
    (rf"{_WORD_START}(?<![/.%)])(?:~|\.\.?)?/\.?{_PART}{_WORD_END}{_REST}", Role.NAME),
    # Emphasis, and the end of a wiki's heading.
    (rf"(?<=\S)\*++|\*{{1,3}}+(?=\S)|~~|{_WORD_START}_++|(?<!_)_++{_WORD_END}|={{2,6}}+(?=[ \t\r]*+$)", Role.NOTHING),
]
_AT_WORD: list[tuple[str, Role | _Block]] = [
    (rf"(?:[A-Za-z][A-Za-z0-9+]{{1,15}}+://|(?i:www\.|mailto:|tel:(?=[+\d])|doi:(?=\d))){_REST}", Role.NAME),
    (rf"[{LATIN}_.+-]{{1,64}}+@{_PART}(?:\.{_PART}{_WORD_END}){{0,10}}", Role.NAME),
    (rf"""[A-Za-z]:(?:\\(?:[^\\\n<>"|:*?,;{WIDE_MARKS}]{{1,40}}+\\){{0,30}}+|/){_REST}""", Role.NAME),
    # A host, a file or a dotted name. A stop between two sentences has a capital or an accent after it.
    (
        rf"(?:{_PART}[./]){{0,10}}{_PART}\.[a-z][A-Za-z0-9_]++{_WORD_END}(?:\(\)|(?::\d+)?(?:[/?#](?=\w){_REST}|/)?)",
        Role.NAME,
    ),
    (rf"(?:[{LATIN}_-]{{1,63}}+[./]){{1,10}}(?<=\.)(?i:{_ENDINGS}){_WORD_END}(?:/{_REST})?", Role.NAME),
    (rf"(?:localhost|\d{{1,3}}(?:\.\d{{1,3}}){{3}}):\d+(?:/{_REST})?", Role.NAME),
    (rf"(?=[a-z])(?:{_PART}/){{2,10}}+{_PART}{_WORD_END}|{_PART}(?:\(\)|=(?=[A-Za-z0-9]){_REST})", Role.NAME),
    (rf"(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{{7,}}+(?:-[0-9a-f]{{4,12}}+){{0,4}}{_WORD_END}", Role.NAME),  # a hash
    (rf"[{LATIN}]++(?:_++[{LATIN}]++)++", Role.WORD),
    # Shorter words in mixed case, such as kHi, and letters with single digits, such as mu7a, are slips.
    (rf"(?=[A-Za-z]{{5}}|[ie])[A-Z]?[a-z]++[A-Z][A-Za-z0-9]++{_WORD_END}", Role.WORD),
    (rf"[A-Z]++-?\d\d[A-Z0-9]*+{_WORD_END}|v\d++(?:\.\d++)++", Role.WORD),
]
_GROUPS = [
    (r"^", _AT_LINE_START),
    (r"(?=[<&`\[\]|$\\{}%_#@/~*=\x1b]|!\[|--|:[a-z]|\.\.?/)", _AT_SIGN),
    (
        rf"{_WORD_START}(?=[{LATIN}]++[_.@:/(+=-][^ ]|[A-Za-z]*+\d|[A-Z]?[a-z]++[A-Z])(?=[{LATIN}])",
        _AT_WORD,
    ),
]
_MEANINGS = [meaning for _, patterns in _GROUPS for _, meaning in patterns]


@cache
def _compiled() -> re.Pattern[str]:
    """Each pattern is a group that is named for its place in _MEANINGS."""
    numbers = iter(range(len(_MEANINGS)))
    groups = (
        start + "(?:" + "|".join(f"(?P<_{next(numbers)}>{pattern})" for pattern, _ in patterns) + ")"
        for start, patterns in _GROUPS
    )
    return re.compile("|".join(groups), re.MULTILINE)


_OPENS_LINE = re.compile(r"(?:^[ \t]*|>)\Z", re.MULTILINE)
_DEEPEST_INDENT = 80
_FILE_ENDING = re.compile(rf"\.(?i:{_FILE_ENDINGS}){_WORD_END}")
_LONE_ENDING = re.compile(rf"\.(?<![^\s(“\"']\.)(?:[a-z][a-z0-9.]*|[A-Z]{{3,}}){_WORD_END}")
_CHINESE_NAME = re.compile(rf"[{HAN_RANGE}][\w（）()【】-]*+\Z")
_LONGEST_FILE_NAME = 30  # characters


class Unclosed(NamedTuple):
    """The opener of a block that the text does not close."""

    start: int
    closer: re.Pattern[str]


class Scan:
    """The markup of one text. An opener that is never closed is markup itself, and hides nothing."""

    def __init__(self, text: str, *, has_front_matter: bool = True) -> None:
        self.unclosed: Unclosed | None = None  # the first one so far
        self.may_yet_close = False  # whether more text could close one
        self._text = text
        self._has_front_matter = has_front_matter
        self._ahead: dict[re.Pattern[str], re.Match[str] | None] = {}  # the last search for each closer

    def __iter__(self) -> Iterator[Markup]:
        return self.between(0, len(self._text))

    def between(self, at: int, end: int) -> Iterator[Markup]:
        """Give the markup that starts in a range, in order and without overlaps. Only a block may end after it."""
        while at < end and (found := _compiled().search(self._text, at, end)):
            meaning = _MEANINGS[int(str(found.lastgroup)[1:])]
            markup = Markup(*found.span(), meaning) if isinstance(meaning, Role) else self._block(found, meaning)
            at = markup.end
            yield markup

    def _closing(self, closer: re.Pattern[str], at: int) -> re.Match[str] | None:
        """Give the next place where it matches. No part of the text is searched twice."""
        known = self._ahead.get(closer)
        if closer not in self._ahead or (known and known.start() < at):
            self._ahead[closer] = closer.search(self._text, at)
        return self._ahead[closer]

    def _block(self, opener: re.Match[str], block: _Block) -> Markup:
        start, end = opener.span()
        if block is _FRONT_MATTER and not self._has_front_matter:
            return Markup(start, end, Role.BREAK)
        name = opener[(opener.lastindex or 0) + 1]
        closer = re.compile(block.closer.replace("{}", re.escape(name)), re.MULTILINE)
        # Within a sentence, an opener may be only spoken of, so it counts only if it is closed nearby.
        is_meant = (
            block is _COMMENT
            or (block is _UNFINISHED_TAG and '="' in opener[0])
            or _OPENS_LINE.search(self._text, max(start - _DEEPEST_INDENT, 0), start)
        )
        farthest = end + block.longest if is_meant else opener.endpos
        closing = self._closing(closer, end)
        if closing and closing[0].strip() and closing.end() <= farthest:
            return Markup(start, closing.end(), block.role)
        if not is_meant:
            return Markup(start, end, Role.NAME)
        # A search at the very end finds an empty line that is only not there yet.
        if not closing or closing.start() == len(self._text):
            self.unclosed = self.unclosed or Unclosed(start, closer)
            self.may_yet_close |= block is not _UNFINISHED_TAG and len(self._text) < farthest
        return Markup(start, end, block.role)


def markup_in(text: str) -> Iterator[Markup]:
    """Give it in order, and without overlaps."""
    return iter(Scan(text))


def unbounded_file_names(text: str) -> Iterator[tuple[int, int]]:
    """Give the ranges that may be prose in part: an ending alone, as in "a .zip file", and a name in Chinese."""
    yield from (ending.span() for ending in _LONE_ENDING.finditer(text))
    for ending in _FILE_ENDING.finditer(text):
        before = text[max(ending.start() - _LONGEST_FILE_NAME, 0) : ending.start()]
        if name := _CHINESE_NAME.search(before):
            yield ending.start() - len(name[0]), ending.end()
