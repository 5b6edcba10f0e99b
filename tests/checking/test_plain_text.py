"""Plain text: wrapped lines, blocks of code, and the same result however it arrives."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import TYPOS, WHOLE_SENTENCES, Replacing, corrected

from gecforge.checking.choices import Choices
from gecforge.checking.files import checked_parts
from gecforge.checking.proofreader import Proofreader
from gecforge.pipelines.readers.streaming import Stream

WRONG = "Nhà máy sản suất thêm."
RIGHT = "Nhà máy sản xuất thêm."
PARAGRAPH = (
    "Trong chuyến công tác vừa qua, đoàn đã đến thăm nhà máy sản suất giay ở TP. Lào Cai, Yên Bái và Phú Thọ. "
    "Doanh thu trong quý ba đã tăng 15% so với cùng kỳ, theo `bao cao` của ông Nguyễn Văn An, và sẽ còn tăng."
)
CHINESE = "为了提高群众的生活水平，市政府决定继续加大对公共交通的投入，同时鼓励大家去公圆。这项工作将在年底完成。"


def arriving(blocks, monkeypatch, proposer=None, plain_rules=True):
    """Give the corrected bytes of each part."""
    monkeypatch.setattr(Stream, "blocks", lambda _: iter(filter(None, blocks)))
    parts = checked_parts(
        Proofreader(proposer or Replacing(WHOLE_SENTENCES), choices=Choices(plain_rules=plain_rules)), "piped"
    )
    return (part.document.written(part.findings) for part in parts)


@pytest.mark.parametrize("prefix", ["", "> "])
def test_wrapping_at_any_width_changes_no_finding(prefix):
    meant = corrected(PARAGRAPH).split()
    assert meant != PARAGRAPH.split()
    for width in range(20, 130):
        wrapped = textwrap.fill(PARAGRAPH, width, initial_indent=prefix, subsequent_indent=prefix)
        result = corrected(wrapped)
        assert result.replace("> ", "").split() == meant
        assert result.count("\n" + prefix) == wrapped.count("\n")


def test_a_chinese_word_is_read_whole_across_a_wrap():
    rules = [("(?<=公)圆", "selection", "园"), ("交$", "selection", "车"), ("^通", "selection", "同")]
    for width in range(10, 45):
        lines = [CHINESE[start : start + width] for start in range(0, len(CHINESE), width)]
        wrapped = "\n".join(lines)
        assert corrected(wrapped, rules, "zh") == wrapped.replace("圆", "园")
    unended = CHINESE[:25] + "\n" + CHINESE[25:35]
    assert corrected(unended, rules, "zh") == unended


@pytest.mark.parametrize(
    "block",
    [
        "```python\n{}\n\n```",
        "~~~~ py\n{}\n~~~\n{}\n~~~~",
        "<!-- {}\n{} -->",
        "<div><script>\n{}\n</script></div>",
        "\\begin{{align*}}\n{}\n\\end{{align*}}",
        '<img alt="giay"\n  title="suất">',
        "---\nTitle: {}\n---",
    ],
)
def test_a_closed_block_is_passed_over(block):
    block = block.format(WRONG, WRONG)
    assert corrected(f"{block}\n{WRONG}\n", TYPOS) == f"{block}\n{RIGHT}\n"


@pytest.mark.parametrize(
    "opener", ["~~~~~~~~", "~~~", "```", "<!--", "<code>", "<script>", "$$", "\\[", "---", "Giá $5.", "Gõ <code> vào."]
)
def test_an_opener_that_is_never_closed_hides_nothing(opener):
    assert corrected(f"{opener}\n{WRONG}\n\n{WRONG}", TYPOS) == f"{opener}\n{RIGHT}\n\n{RIGHT}"
    assert corrected(f"{opener} {WRONG}", TYPOS) == f"{opener} {RIGHT}"


def test_neither_dividers_nor_prices_hide_what_lies_between_them():
    for typed in (f"~~~~~~\n{WRONG}\n~~~~~~\n", "Giá là $5, còn nơi sản suất bán 3$ thôi."):
        assert corrected(typed, TYPOS) == typed.replace("suất", "xuất")


_LINES = [
    WRONG,
    "trời mưa",
    "Kính gửi anh Nam,",
    "",
    "```",
    "<!--",
    "-->",
    "---",
    "Title: giay",
    "$$",
    "ở TP.",
    "a\tb.",
]
_LINES += textwrap.wrap(PARAGRAPH, 60)
_FILES = st.lists(st.tuples(st.sampled_from(_LINES), st.sampled_from(["\n", "\r\n", "\r"])).map("".join), max_size=12)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(_FILES, st.sampled_from(["", WRONG]), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.integers(1, 60))
def test_the_result_does_not_depend_on_how_the_bytes_arrive(lines, unended, encoding, size):
    typed = "".join(lines) + unended
    data = typed.encode(encoding)
    blocks = [data[start : start + size] for start in range(0, len(data), size)]
    with pytest.MonkeyPatch.context() as monkeypatch:
        assert b"".join(arriving(blocks, monkeypatch)) == corrected(typed).encode(encoding)
        assert b"".join(arriving(blocks, monkeypatch, Replacing([]), plain_rules=False)) == data


@pytest.mark.parametrize("line", ["", WRONG, "Gõ <code> vào.", "~~~~~~"])
def test_a_line_that_nothing_can_change_is_answered_before_the_next_is_read(line, monkeypatch):
    def blocks():
        yield f"{line}\n".encode()
        pytest.fail("it waited for more")

    assert next(arriving(blocks(), monkeypatch)).decode() == line.replace("suất", "xuất") + "\n"


def test_a_pipe_waits_for_the_line_that_shows_the_script(monkeypatch):
    lines = ["很大的影想。\n", "\n", "這是報導。\n"]
    proposer = Replacing([("想", "selection", "响")], "zh")
    assert b"".join(arriving(map(str.encode, lines), monkeypatch, proposer)).decode() == "".join(lines).replace(
        "想", "響"
    )


def test_lines_stand_alone_if_asked():
    typed = "Hôm nay nhà máy ở ngoại thành có áo\nđỏ và nhiều thứ khác nữa."
    swap = [("áo đỏ", "order", "đỏ áo")]
    assert corrected(typed, swap, format="lines") == typed != corrected(typed, swap)
