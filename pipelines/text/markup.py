"""Find what is not prose in a text: tags, Markdown, LaTeX, code and addresses.

No parser would serve, since a text may mix all of these, or be one line out of a file. Every pattern is possessive or
bounded, so the time is linear.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple


class Role(Enum):
    """What a reader sees of it."""

    NOTHING = auto()  # <b>, **
    BREAK = auto()  # <p>, a block of code
    SPACE = auto()  # a line break within a sentence
    CHARACTER = auto()  # &ecirc;, &ldquo;
    NAME = auto()  # an address or a formula, which the sentence uses as it would a name
    WORD = auto()  # iPhone, user_id: a name that is one token as it stands


class Markup(NamedTuple):
    start: int
    end: int
    role: Role


LATIN = r"A-Za-z0-9À-ÖØ-öø-ɏḀ-ỿ\u0300-\u036f"  # with digits and combining accents. Chinese has no spaces to go by.
HAN = r"\u3400-\u9fff"
WIDE_MARKS = r"\u3000-\u303f\uff00-\uffef“”‘’«»…—"
_WORD_START = rf"(?<![{LATIN}_])"
_WORD_END = rf"(?![{LATIN}])"
_LINE_START = r"^[ \t\ufeff]{0,40}+"
_EMPTY_LINE = r"^[ \t\r]*+$"
_SMALL = "".join(filter(str.islower, map(chr, [*range(0x250), *range(0x1E00, 0x1F00)])))
# A line of some length stops at a word or a comma, and the next starts with a small letter that numbers no list.
_WRAP = rf"(?:(?<=[^\n]{{30}}[{LATIN},])|(?<=[^\n]{{30}}[{LATIN},] ))\r?\n[ \t]*+(?=[{_SMALL}](?![.)] ))"

# The rest of an address, without the punctuation after it. Chinese characters belong to it only where a part starts.
_REST = (
    rf"""(?:[^\s<>"`()\[\]{{}}|{WIDE_MARKS}{HAN}]|\([^\s()<>]{{0,100}}+\)|(?<=[/\\=_#:])[{HAN}]++){{0,2000}}"""
    r"(?<![.,;:!?*~'])"
)
_PART = r"[A-Za-z0-9_-]{1,63}+"  # of a host name or a path
_ENDINGS = "com|net|org|edu|gov|info|vn|cn|io|pdf|docx?|xlsx?|pptx?|txt|csv|jpe?g|png|gif|mp[34]|zip|rar|exe|html?"
ENTITY_PATTERN = r"&(?:amp;){0,3}(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
_FRONT_MATTER_RULE = r"(?:---|\+\+\+)[ \t\r]*+$"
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


class _Block(NamedTuple):
    """What may run over many lines."""

    opener: str
    closer: str  # `{}` stands for the opener's group
    role: Role


_FENCE = _Block(rf"{_LINE_START}(`{{3,}}+(?![^`\n]*+`)|~{{3,}}+(?![^~\n]*+~))", _LINE_START + "{}[`~]*+", Role.BREAK)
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
    (_FENCE.opener, _FENCE),
    (rf"\A\ufeff?{_FRONT_MATTER_RULE}\n[a-z][!-9;<>-~]*+ ?[:=](?:.*+\n){{1,500}}?{_FRONT_MATTER_RULE}", Role.BREAK),
    (rf"{_LINE_START}\[[^\[\]\n]{{1,100}}+\]:[ \t]*+(?=\S*[/.#])[!-~]++[ \t\r]*+$", Role.NOTHING),  # [1]: address
    (rf"{_LINE_START}(?:#{{1,6}}+[ \t]|={{2,6}}+|>[> ]*+|[-*+] \[[ xX]\])[ \t]*+", Role.NOTHING),
]
_AT_SIGN: list[tuple[str, Role | _Block]] = [
    (_WRAP, Role.SPACE),
    *((block.opener, block) for block in _BLOCKS),
    (r"<(?:[a-z]{2,10}://|[\w.+-]{1,64}+@)[^\s<>]++>", Role.NAME),
    (rf"</?(?i:{_BLOCK_TAGS}){_ATTRIBUTES}\s*+/?>|<!\[CDATA\[|\]\]>|<[!?][A-Za-z][^<>]*+>|\|", Role.BREAK),
    (rf"</?[A-Za-z][-A-Za-z0-9_:.]*+{_ATTRIBUTES}\s*+/?>", Role.NOTHING),
    (r"&lt;/?[A-Za-z][ -%'-~]{0,300}+&gt;", Role.NAME),  # a tag that the text speaks of
    (ENTITY_PATTERN, Role.CHARACTER),
    (r"```[^`\n]++```|``(?:[^`\n]|`(?!`)){1,500}+``|`[^`\n]++`", Role.NAME),
    (r"""\[[a-z][a-z_-]*+ [a-z_-]++=[^\[\]\n]*+\]|\[/?(?:caption|embed|gallery)\]""", Role.BREAK),  # WordPress
    # The marks around a link's text, a footnote's number, and the tags of forums.
    (r"\[\[(?:[^\[\]|\n]{1,200}+\|)?|\]\]|!?\[(?=[^\[\]\n]{0,500}+\](?:\(|\[(?!\d)))", Role.NOTHING),
    (r"\]\((?:[^()\n]++|\([^()\n]*+\))*+\)|\]\[[^\[\]\n]{0,100}+\]", Role.NOTHING),
    (r"\[\^?\d{1,3}\]|\[\^[\w-]{1,30}\]", Role.NOTHING),
    (r"\[/?(?i:[bius]|url|img|quote|color|size)(?:=[^\[\]\n]{1,500}+)?\]", Role.NOTHING),
    # LaTeX. Prices, as in "$5 to $10", are no formula.
    (rf"{_WORD_START}\$(?![\s,.]|\d[\d.,]*+[\s/]?[^\W\d]{{2}})[^$\n]++(?<!\s)\$(?![0-9A-Z{{])", Role.NAME),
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
    (r"(?=[\r\n<&`\[\]|$\\{}%_#@/~*=]|!\[|--|:[a-z]|\.\.?/)", _AT_SIGN),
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
_LONGEST_OVERHANG = 500  # characters, by which code or a formula within a sentence may run on into later lines


class _Closing(NamedTuple):
    start: int
    end: int
    far_break: int  # the last line break that lies well before it, or -1


class Scan:
    """The markup of one text. Afterwards, `closer` would end the block that it leaves open."""

    def __init__(self, text: str) -> None:
        self.closer: re.Pattern[str] | None = None
        self._text = text
        self._ahead: dict[re.Pattern[str], _Closing | None] = {}  # the last search for each closer

    def __iter__(self) -> Iterator[Markup]:
        at = 0
        while found := _compiled().search(self._text, at):
            meaning = _MEANINGS[int(str(found.lastgroup)[1:])]
            markup = Markup(*found.span(), meaning) if isinstance(meaning, Role) else self._block(found, meaning)
            at = markup.end
            yield markup

    def _closing(self, closer: re.Pattern[str], at: int) -> _Closing | None:
        """The next place where it matches. No part of the text is searched twice."""
        known = self._ahead.get(closer)
        if closer not in self._ahead or (known and known.start < at):
            found = closer.search(self._text, at)
            self._ahead[closer] = found and _Closing(
                *found.span(), far_break=self._text.rfind("\n", at, max(found.start() - _LONGEST_OVERHANG, 0))
            )
        return self._ahead[closer]

    def _block(self, opener: re.Match[str], block: _Block) -> Markup:
        start, end = opener.span()
        name = opener[(opener.lastindex or 0) + 1]
        closer = re.compile(block.closer.replace("{}", re.escape(name)), re.MULTILINE)
        # Within a sentence, an opener may be only spoken of, and must not hide all that follows.
        is_meant = (
            block in (_FENCE, _COMMENT)
            or (block is _UNFINISHED_TAG and '="' in opener[0])
            or _OPENS_LINE.search(self._text, max(start - _DEEPEST_INDENT, 0), start)
        )
        closing = self._closing(closer, end)
        if closing and (is_meant or block.role is not Role.NAME or closing.far_break < end):
            return Markup(start, closing.end, block.role)
        if is_meant:
            self.closer = closer
            return Markup(start, len(self._text), block.role)
        return Markup(start, end, Role.NAME)


def markup_in(text: str) -> Iterator[Markup]:
    """In order, and without overlaps."""
    return iter(Scan(text))
