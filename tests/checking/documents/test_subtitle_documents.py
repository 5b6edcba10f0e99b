import re

import pysubs2
import pytest
from document_checks import check_edits, check_round_trip, check_wrapping, read, replaced, texts

from gecforge.checking.documents.subtitles import Ass, Srt, WebVtt
from gecforge.schemas.exceptions import GecforgeError

FIELDS = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
FILES = {
    Srt: "1\n00:00:01,000 --> 00:00:02,000\nCUE\n\n2\n00:00:03,000 --> 00:00:04,000 X1:10\nhết rồi\n",
    WebVtt: (
        "WEBVTT tựa\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE ghi\nchú\n\n"
        "mở đầu\n00:01.000 --> 00:02.000 align:start\nCUE\n\n00:00:03.000 --> 00:00:04.000\nhết rồi\n"
    ),
    Ass: (
        f"[Script Info]\nTitle: tựa\nScriptType: v4.00+\n\n[V4+ Styles]\n[Events]\nFormat: {FIELDS}\n"
        "Dialogue: 0,0:00:01.00,0:00:02.00,Default,Lan,0,0,0,,CUE\n"
        "Comment: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,ghi chú\n"
        "Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,hết rồi\n"
    ),
}
RICH_CUES = {
    Srt: '{\\an8}- <i>Tôi đã nói</i> với\n<font color="red">anh rằng</font>\n- Vâng, đúng thế.',
    WebVtt: "<v Lan>Tôi <00:01.500>đã <c.a>nói</c> &amp; với\nanh rằng\n- Vâng, đúng thế.",
    Ass: "{\\i1}Tôi đã{\\i0} nói, với\\Nanh\\hrằng {\\p1}m 0 0 l 1 1{\\p0}\\N- Vâng, đúng thế.",
}


def with_cue(format_class, cue):
    return FILES[format_class].replace("CUE", cue)


def structure(data):
    """Give all that another parser finds, but for the prose."""
    return [
        ({**event.as_dict(), "text": None}, re.findall(r"\{\\[^}]*\}", event.text))
        for event in pysubs2.SSAFile.from_string(data.decode())
    ]


@pytest.mark.parametrize(
    ("format_class", "cue", "expected"),
    [
        (Srt, "<i>Em không biết</i> \n<i>anh ấy đi đâu.</i>", ["Em không biết anh ấy đi đâu."]),
        (Srt, "- Ai đấy?\n<i>- Tôi, người\nquen.</i>", ["Ai đấy?", "Tôi, người quen."]),
        (Srt, "{\\an8}{y:i}a < b {c}\\Nd", ["a < b {c} d"]),
        (Srt, "một\n\nhai\n1975", ["một hai 1975"]),
        (Srt, "-5 độ", ["-5 độ"]),
        (WebVtt, "<v Lan>a &lt; b</v>\n<v.x Minh>c<00:01.500> d", ["a < b", "c d"]),
        (WebVtt, "<ruby>汉<rt>hàn</rt></ruby>字", ["汉字"]),
        (WebVtt, " \na", ["a"]),
        (Ass, "a, b,{\\k20}c{ghi chú}\\Nd\\he", ["a, b,c d\xa0e"]),
        (Ass, "{\\pos(1,2)\\p1}m 0 0 l 1 1{\\p0}a", ["a"]),
        (Ass, "{\\p4}m 0 0 l 1 1", []),
    ],
)
def test_finds_the_prose(format_class, cue, expected):
    document = read(format_class, with_cue(format_class, cue))
    assert texts(document) == [*expected, "hết rồi"]
    assert all(passage.is_piece for passage in document.passages)
    assert not document.notes
    check_round_trip(format_class, document.source)


def test_a_line_that_starts_with_no_small_letter_follows_a_seam():
    assert read(Srt, with_cue(Srt, "a\n<i>b</i>\nC\n汉")).passages[0].seams == [4, 6]
    assert read(Srt, with_cue(Srt, "你好\nhello"), "").passages[0].seams == [2]


def test_ass_takes_its_fields_from_the_format_line():
    assert texts(read(Ass, "[Events]\nFormat: Start, End, Text\nDialogue: 0:00:01.00,0:00:02.00,a, b")) == ["a, b"]


@pytest.mark.parametrize(
    ("format_class", "source", "note"),
    [
        (Srt, "lạc\n\n" + FILES[Srt], "line 1: this text belongs to no cue"),
        (WebVtt, with_cue(WebVtt, "a\n\nlạc"), "line 14: this text belongs to no cue"),
        (WebVtt, with_cue(WebVtt, "a < b"), "line 12: < is never closed"),
        (Ass, with_cue(Ass, "a {\\i1 b"), "line 8: { is never closed"),
        (Ass, "[Events]\nDialogue: 0,a", "line 2: it has fewer than 10 fields"),
    ],
)
def test_tells_of_what_is_not_checked(format_class, source, note):
    (told,) = read(format_class, source).notes
    assert told.startswith(note)


@pytest.mark.parametrize("format_class", FILES)
def test_refuses_other_text(format_class):
    with pytest.raises(GecforgeError, match="in: it is not "):
        read(format_class, "Xin chào.\n")
    assert not read(format_class, "").passages


@pytest.mark.parametrize("format_class", FILES)
def test_writes_edits_back(format_class):
    line_break = "\\N" if format_class is Ass else "\n"
    document = read(format_class, with_cue(format_class, f"chia{line_break}sẽ"))
    assert replaced(document, "chia sẽ", "chia sẻ").decode() == with_cue(format_class, f"chia{line_break}sẻ")


@pytest.mark.parametrize("line_joint", [" ", ""])
@pytest.mark.parametrize("format_class", FILES)
def test_any_edits_keep_the_structure(format_class, line_joint):
    data = with_cue(format_class, RICH_CUES[format_class]).encode()
    check_round_trip(format_class, data.decode(), line_joint)
    counts = [check_edits(format_class, data, structure, seed, line_joint) for seed in range(100)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > asked / 2


@pytest.mark.parametrize("format_class", FILES)
def test_wrapping_changes_no_passage(format_class):
    template = with_cue(format_class, "PARAGRAPH")
    line_break = "\\N" if format_class is Ass else "\r\n"
    check_wrapping(format_class, template, "Tôi đã ở Hà Nội từ năm 1975 đến nay.", line_break)
    check_wrapping(format_class, template, "这里的交通很方便，我们常来。", line_break, "")
