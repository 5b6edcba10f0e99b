"""Every labelled format gives the same sentences, and what is not certain is refused."""

import gzip
import json
import lzma

import pytest
from conftest import SENTENCES, write
from hypothesis import given
from hypothesis import strategies as st

from gecforge import GecforgeError
from gecforge.pipelines.readers.formats import FORMATS
from gecforge.pipelines.readers.labelled import read_labelled
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.schemas.build_options import FORMAT_NAMES

VI = [("Mẹ tôi đi chơ sớm.", ["Mẹ tôi đi chợ sớm."]), ("Trời mưa, tôi ở nha.", ["Trời mưa, tôi ở nhà."])]
ZH = [("妹妹在花圆里浇水。", ["妹妹在花园里浇水。"]), ("他跑的很快。", ["他跑得很快。"])]
SEVERAL = [("请你把窗关。", ["请你把窗关上。", "请你关窗。"]), ("外面下雪了。", ["外面下雪了。"]), ("了书的跑在。", [])]
RUNS = [text.split()[start:] for text in SENTENCES for start in range(3) if len(text.split()) > 8]


def read(tmp_path, name, lines, lang=None, **options):
    path = write(tmp_path / name, lines.split("\n") if isinstance(lines, str) else lines)
    return [(each.source, each.references) for each in read_labelled(path, ReadOptions(**options), lang=lang)]


def rows(form, pairs):
    return [form.format(wrong=wrong, right=right, n=n) for n, (wrong, [right]) in enumerate(pairs, 1)]


@pytest.mark.parametrize("pairs", [VI, ZH], ids=["vi", "zh"])
@pytest.mark.parametrize(
    "name, header, form",
    [
        ("a.tsv", [], "{wrong}\t{right}"),
        ("a.txt", ["Bài tập tuần 3", ""], "{wrong}\t{right}"),
        ("a.tsv", ["Câu đúng\tCâu sai"], "{right}\t{wrong}"),
        ("a.tsv", ["错误句子\t正确句子"], "{wrong}\t{right}"),
        ("a.tsv", ["error\tcorrection"], "{wrong}\t{right}"),
        ("a.csv", ["correct_text,error_text"], '"{right}","{wrong}"'),
        ("a.txt", ["wrong;right"], "{wrong};{right}"),
        ("a.tsv", ["\tid\ttext\ttarget"], "{n}\t7{n}\t{wrong}\t{right}"),
        ("a.csv", [",n,text,target"], '{n},0,"{wrong}","{right}"'),
        ("a.tsv", ["\t0\t1"], "{n}\t{wrong}\t{right}"),
        ("a.tsv", [], "{n}\t9{n}\t{wrong}\t{right}"),
        ("a.tsv", [], "{wrong}\t{right}\tgiáo viên đã xem lại rồi"),
        ("a.tsv", [], "{wrong}\t{right}\tspelling\t{n}"),
        ("a.para", [], "doc-{n}\t{wrong}\t{right}"),
        ("a.csv", [], '"{wrong}","{right}"'),
        ("a.csv", ["text,target"], '"{wrong}","[\'{right}\']"'),
        ("a.txt", [], '{{"src": "{wrong}", "tgt": ["{right}"]}}'),
        ("a.xml", [], '<DOC>\n<TEXT id="{n}">\n{wrong}\n</TEXT>\n<CORRECTION>\n{right}\n</CORRECTION>\n</DOC>'),
        (
            "a.sgml",
            [],
            '<DOC><SENTENCE id="B1-{n}">{wrong}</SENTENCE>\n<MISTAKE start_off="3" end_off="3">\n'
            "<TYPE>Selection</TYPE><CORRECTION>{right}</CORRECTION></MISTAKE></DOC>",
        ),
    ],
)
def test_layouts_of_pairs(tmp_path, name, header, form, pairs):
    assert read(tmp_path, name, header + rows(form, pairs)) == pairs


@pytest.mark.parametrize(
    "header, pairs",
    [
        ("Bản sửa\tBản gốc", VI),
        ("Câu sau khi cô giáo sửa\tCâu học sinh viết", VI),
        ("sentence1\tsentence2", VI),
        ("修改后\t修改前", ZH),
        ("clean\tnoisy", ZH),
        ("chuẩn\tlỗi", [("hoc", ["học"]), ("chơ", ["chợ"])]),
    ],
)
def test_an_unknown_header_is_never_a_pair(tmp_path, header, pairs):
    lines = [header, *rows("{right}\t{wrong}", pairs)]
    for options, cause in (({}, "no columns"), ({"text_column": "2", "target_column": "1"}, "line 1 may be a header")):
        with pytest.raises(GecforgeError, match=rf"a\.tsv: {cause} .*--text-column.*--target-column.*--no-header"):
            read(tmp_path, "a.tsv", lines, **options)
    right, wrong = header.split("\t")
    assert read(tmp_path, "a.tsv", lines, text_column=wrong.upper(), target_column=right) == pairs


@pytest.mark.parametrize("spoil", [str.maketrans("àáạờớ", "aaaơơ"), str.maketrans("sln", "xnl")])
def test_a_table_the_wrong_way_round_is_refused(tmp_path, spoil):
    pairs = [(" ".join([*words[:3], words[3].translate(spoil), *words[4:]]), [" ".join(words)]) for words in RUNS]
    assert read(tmp_path, "a.tsv", rows("{wrong}\t{right}", pairs))[0] == pairs[0]
    with pytest.raises(GecforgeError, match=r"column 2 reads like the wrong side.*--text-column"):
        read(tmp_path, "a.tsv", rows("{right}\t{wrong}", pairs))
    assert read(tmp_path, "a.tsv", rows("{right}\t{wrong}", pairs), text_column=2)[0] == pairs[0]


def test_columns_by_number(tmp_path):
    assert read(tmp_path, "a.tsv", rows("{right}\tx\t{wrong}", VI), text_column=3, target_column=1) == VI
    assert read(tmp_path, "a.tsv", rows("{right}\t{wrong}", VI), text_column=2) == VI
    assert (
        read(tmp_path, "a.tsv", ["text\ttarget", *rows("{right}\t{wrong}", VI)], text_column=2, target_column=1) == VI
    )
    short = [("đi chơi", ["đi ra chơi"]), *VI]
    assert read(tmp_path, "a.tsv", rows("{wrong}\t{right}", short), no_header=True) == short


@pytest.mark.parametrize(
    "name, content",
    [
        (
            "dev.txt",
            "1\t请你把窗关。\t请你把窗关上。\t请你关窗。\n2\t外面下雪了。\t没有错误\n3\t了书的跑在。\t无法标注",
        ),
        ("a.train", "1\t2\t请你把窗关。\t请你把窗关上。\t请你关窗。\n2\t0\t外面下雪了。\n3\t1\t了书的跑在。\t无法标注"),
        (
            "a.tsv",
            "请你把窗关。\t请你把窗关上。\n请你把窗关。\t请你关窗。\n外面下雪了。\t没有错误。\n了书的跑在。\t无法标注",
        ),
        (
            "a.csv",
            "source,target1,target2\n请你把窗关。,请你把窗关上。,请你关窗。\n外面下雪了。,没有错误,\n了书的跑在。,,",
        ),
        ("a.json", json.dumps([{"source": source, "references": listed} for source, listed in SEVERAL], indent=1)),
        (
            "a.m2.char",
            "S 请 你 把 窗 关 。\nT0-A0 请 你 把 窗 关 上 。\nA 5 5|||M|||上|||REQUIRED|||-NONE-|||0\n"
            "T1-A0 请 你 关 窗 。\nA 2 5|||S|||关 窗|||REQUIRED|||-NONE-|||1\n"
            "T1-A1 请 你 关 窗 。\nA 2 3|||S|||关|||REQUIRED|||-NONE-|||1\n"
            "A 4 5|||R|||-NONE-|||REQUIRED|||-NONE-|||1\n\n"
            "S 外 面 下 雪 了 。\nT0 没有错误\nA -1 -1|||noop|||-NONE-|||REQUIRED|||-NONE-|||0\n\n"
            "S 了 书 的 跑 在 。\nT0 无法标注\nA -1 -1|||NA|||-NONE-|||REQUIRED|||-NONE-|||0",
        ),
        (
            "fcgec.json",
            json.dumps(
                {
                    "a1": {
                        "sentence": "请你把窗关。",
                        "error_flag": 1,
                        "operation": json.dumps(
                            [
                                {"Insert": [{"pos": 4, "tag": "INS_1", "label": "上"}]},
                                {"Switch": [0, 1, 2, 4, 3, 5], "Delete": [2]},
                            ]
                        ),
                    },
                    "b2": {"sentence": "外面下雪了。", "error_flag": 0, "operation": "[]"},
                    "c3": {"sentence": "了书的跑在。", "error_flag": 1, "operation": "[]"},
                }
            ),
        ),
        (
            "yaclc.jsonl",
            "\n".join(
                json.dumps({"sentence_text": source, "sentence_annos": [{"correction": each} for each in listed]})
                for source, listed in SEVERAL
            ),
        ),
    ],
    ids=lambda value: value[:12],
)
def test_several_references_and_markers(tmp_path, name, content):
    assert read(tmp_path, name, content, lang="zh") == SEVERAL


def test_cherrant_alignments_are_kept_apart(tmp_path):
    edit = "|||REQUIRED|||-NONE-|||0"
    lines = ["S 我 有 2 0 本 本 书", "T0-A0 我 有 2 0 本 书", f"A 4 5|||R|||-NONE-{edit}"]
    lines += ["T0-A1 我 有 2 0 本 书", f"A 5 6|||R|||{edit}"]
    [sentence] = read_labelled(write(tmp_path / "gold", lines))
    assert sentence.references == ["我有20本书"]
    assert [[edit.start for edit in edits] for edits in sentence.annotated.alignments] == [[4], [5]]
    assert [[edit.start for edit in edits] for edits in sentence.annotated.annotations] == [[4, 5]]


def test_fcgec_modifications_offer_choices(tmp_path):
    operation = [{"Modify": [{"pos": 3, "tag": "MOD_2+DEL_1", "label": ["高", "大"]}]}]
    record = {"7": {"sentence": "这座楼很长啊。", "operation": json.dumps(operation)}}
    assert read(tmp_path, "a.json", json.dumps(record, indent=2)) == [
        ("这座楼很长啊。", ["这座楼高啊。", "这座楼大啊。"])
    ]


RECORDS = [{"original_text": wrong, "wrong_ids": [1], "correct_text": right} for wrong, [right] in ZH]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"x": RECORDS[0], "y": RECORDS[1]},
        {"version": 1, "data": RECORDS},
        {name: {"0": RECORDS[0][name], "1": RECORDS[1][name]} for name in RECORDS[0]},
        {name: [record[name] for record in RECORDS] for name in ("original_text", "correct_text")},
    ],
)
def test_whole_json_documents(tmp_path, document, indent):
    assert read(tmp_path, "a.json", json.dumps(document, indent=indent, ensure_ascii=False)) == ZH


def test_offsets_into_an_article(tmp_path):
    text = "Ông sống ở TP. Huế từ nhõ. Nhà ông gần sông.\nBà bán hoa ngoài chơ."
    mistakes = [
        {"text": "nhõ", "start_offset": str(text.index("nhõ")), "suggest": ["nhỏ"]},
        {"text": "chơ", "start_offset": text.index("chơ"), "suggest": ["chợ", "phố"]},
    ]
    assert read(tmp_path, "a.json", json.dumps({"text": text, "mistakes": mistakes})) == [
        ("Ông sống ở TP. Huế từ nhõ.", ["Ông sống ở TP. Huế từ nhỏ."]),
        ("Nhà ông gần sông.", ["Nhà ông gần sông."]),
        ("Bà bán hoa ngoài chơ.", ["Bà bán hoa ngoài chợ.", "Bà bán hoa ngoài phố."]),
    ]
    with pytest.raises(GecforgeError, match=r"line 1: broken annotation .* at offset 22, not 'nhõ'"):
        read(tmp_path, "a.json", json.dumps({"text": "A" + text, "mistakes": mistakes}))


@pytest.mark.parametrize("between, right, wrong", [("\t", "O", "B-syllable"), (" ", "c", "i")])
def test_conll_has_tokens_and_labels(tmp_path, between, right, wrong):
    cells = [("Tôi", right), ("hoc", wrong), (), ("#", right), ("vui", right)]
    first, second = read_labelled(write(tmp_path / "a.txt", [between.join(row) for row in cells] + [""]))
    assert (first.tokens, first.labels, first.references) == (["Tôi", "hoc"], [right, wrong], [])
    assert second.references == ["# vui"]


def test_line_aligned_files(tmp_path):
    parallel = ReadOptions(format="parallel")
    wrong = write(tmp_path / "z.src", [source for source, _ in SEVERAL] + [""])
    (tmp_path / "a.xz").write_bytes(lzma.compress("请你把窗关上。\r\n没有错误\r\n无法标注".encode()))
    (tmp_path / "b.gz").write_bytes(gzip.compress("请你关窗。\n\n\n".encode("utf-16")))
    found = read_labelled([wrong, tmp_path / "a.xz", tmp_path / "b.gz"], parallel)
    assert [(each.source, each.references) for each in found] == SEVERAL
    with pytest.raises(GecforgeError, match=r"short: ends before line 2, but .*z\.src goes on"):
        list(read_labelled([wrong, write(tmp_path / "short", ["请你关窗。"])], parallel))
    with pytest.raises(GecforgeError, match="name each file"):
        list(read_labelled(tmp_path, parallel))


def test_files_that_slip_out_of_step_are_refused(tmp_path):
    right = SENTENCES[:120]
    paths = [write(tmp_path / "src", right), write(tmp_path / "tgt", right[:70] + right[71:] + right[:1])]
    with pytest.raises(GecforgeError, match=r"src: line 1\d\d: .* share almost nothing"):
        list(read_labelled(paths, ReadOptions(format="parallel")))


@pytest.mark.parametrize("closing", ['Gà gay to."\tGà gáy to.', 'Gà gay to.\tGà gáy to."'])
@pytest.mark.parametrize("header", [[], ["text\ttarget"]])
def test_quotation_marks_that_pair_up_across_lines_are_text(tmp_path, header, closing):
    lines = ['"Mèo ngu say.\tMèo ngủ say.', *rows("{wrong}\t{right}", VI), closing]
    assert [[wrong, *right] for wrong, right in read(tmp_path, "a.tsv", header + lines)] == [
        line.split("\t") for line in lines
    ]


@pytest.mark.parametrize("inside", ["\t", "\n"])
def test_a_quoted_cell_may_hold_a_tab_or_a_line_break(tmp_path, inside):
    lines = [f'1\t"Bà ngu{inside}say."\tBà ngủ say.\tBà ngủ ngon.', *rows("{n}\t{wrong}\t{right}", VI)]
    assert read(tmp_path, "a.tsv", lines) == [(f"Bà ngu{inside}say.", ["Bà ngủ say.", "Bà ngủ ngon."]), *VI]


def test_a_spreadsheets_quoting_is_undone(tmp_path):
    lines = ["text\ttarget", '"Anh noi ""chào"".\nRồi đi."\t"Anh nói ""chào"".\nRồi đi."']
    assert read(tmp_path, "a.tsv", lines) == [('Anh noi "chào".\nRồi đi.', ['Anh nói "chào".\nRồi đi.'])]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.txt", "1\t妹妹在花园里浇水。", "the first column holds ids, and there are no corrections"),
        ("a.tsv", "s-1\tMẹ tôi đi chợ.\ns-2\tTrời mưa to.", "the first column holds ids"),
        ("a.csv", "Trời mưa, tôi ở nhà.\nMẹ về, cả nhà ăn cơm.", "share almost nothing"),
        ("a.csv", "下雪了,我们不出门。\n天亮了,妹妹去上学。", "share almost nothing"),
        (
            "a.csv",
            "Mẹ đi chơ.,Mẹ đi chợ.\nBà ngu.,Bà ngủ.\nTrời mưa, tôi ở nha.,Trời mưa, tôi ở nhà.",
            "line 3: broken row",
        ),
        ("a.tsv", "source\ttarget\n妹妹在浇水。\tEm gái đang tưới cây.", "in 1 of 1 pairs, the two sides share almost"),
        ("a.txt", "Mẹ tôi đi chợ.", "--format parallel"),
        ("a.tsv", "1\t\tMẹ tôi đi chợ.\tMẹ đi chợ.", "column 2 is empty"),
        ("a.json", '[{"text": "a"},\n{"text": ]', "line 2: broken JSON"),
        ("a.json", '[{"a": "x", "b": "y"}]', r"record 1: no columns .* \(found: a, b\).*--text-column"),
        ("a.txt", '<seg id="1">Mẹ tôi đi chợ.</seg>', "markup of an unknown kind"),
        ("a.xml", '<DOC><TEXT id="1">Mẹ đi chơ.</TEXT><CORRECTION>Mẹ đi', "truncated"),
        ("a.m2", "S Two dog .\nA 1 2|||N|||dogs|||REQUIRED|||-NONE-|||0", "not Vietnamese"),
        ("a.tsv", "He go.\tHe can go.", "not Vietnamese"),
        ("a.tsv", "他跑的很快。\t他跑得很快。", "not Vietnamese"),
    ],
)
def test_what_is_not_pairs_is_refused(tmp_path, name, content, message):
    with pytest.raises(GecforgeError, match=f"{name}: .*{message}"):
        read(tmp_path, name, content, lang="vi")


@pytest.mark.parametrize(
    "options, message",
    [
        ({"format": "excel"}, "unknown format 'excel'; choose from: text, "),
        ({"text_column": "a", "target_column": "A"}, "both name 'a'"),
        ({"format": "text", "text_column": "body"}, "text has no columns"),
        ({"format": "Paragraphs", "text_column": 2}, "paragraphs has no columns"),
        ({"text_column": 0}, "numbered from 1"),
        ({"text_column": "a", "no_header": True}, "give its number"),
        ({"target_column": 5}, "no column 5; it has 2"),
        ({"format": "m2", "text_column": "a"}, "read as M2, it has no column 'a'"),
        ({"format": "jsonl", "no_header": True}, "--no-header is for tables"),
        ({"format": "m2"}, "line 1: not M2"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(GecforgeError, match=message):
        read(tmp_path, "a.tsv", rows("{wrong}\t{right}", VI), **options)


@given(st.lists(st.text('ab ,;"|', max_size=4), min_size=1, max_size=4))
def test_a_scripts_tsv_is_read_as_typed(tmp_path, extras):
    pairs = [(f'Bà nói "đi chơ" {extra} rồi.', [f'Bà nói "đi chợ" {extra} rồi.']) for extra in dict.fromkeys(extras)]
    assert read(tmp_path, "a.tsv", rows("{wrong}\t{right}", pairs)) == pairs


def test_the_help_names_every_format():
    assert FORMAT_NAMES.split(", ") == list(FORMATS)


@pytest.mark.slow
@pytest.mark.parametrize(
    "pattern, records",
    [
        ("vi/errors/vsec-fit.*", 2336),
        ("vi/errors/vsec-test.*", 2335),
        ("vi/errors/viwiki-fit.*", 54),
        ("vi/errors/grammar.tsv", 330),
        ("zh/pairs/*", 13490),
        ("zh/yaclc-*", 1839),
        ("zh/spelling/cscd-*", 5000),
        ("zh/spelling/*_test.tsv", 2707),
        ("zh/cherrant/*", 4 * 2000),
        ("zh/nlpcc2018/gold.01", 2000),
        ("zh/nlpcc2018/sample.train", 73),
        ("zh/m2/gold1997.*", 1997),
    ],
)
def test_public_files_have_their_published_counts(shared, pattern, records):
    assert sum(each.records for each in read_labelled(sorted(shared.glob(pattern)), lang=pattern[:2])) == records


def test_cherrants_references_are_those_of_the_word_level_gold(shared):
    by_word = read_labelled(shared / "zh/nlpcc2018/gold.01")
    by_character = read_labelled(shared / "zh/cherrant/nlpcc2018.ref.m2.char.gz")
    same = sum(first.references == second.references for first, second in zip(by_word, by_character, strict=True))
    assert same > 1900


@pytest.mark.parametrize("marker", ["无错误", "（没有语病）", "Không có lỗi."])
def test_other_ways_to_say_that_a_sentence_is_right(tmp_path, marker):
    assert read(tmp_path, "a.tsv", [f"外面下雪了。\t{marker}"]) == [("外面下雪了。", ["外面下雪了。"])]


def test_a_sentence_that_reads_like_a_marker_is_still_corrected(tmp_path):
    assert read(tmp_path, "a.tsv", ["没有措误。\t没有错误。"]) == [("没有措误。", ["没有错误。"])]


@pytest.mark.parametrize(
    "name, lines",
    [
        ("a.tsv", ["1\t请你把窗关。\t请你把窗关上。|||请你关窗。"]),
        ("a.csv", ["source,ref0,ref1", "请你把窗关。,请你把窗关上。,请你关窗。"]),
        ("a.json", [json.dumps({"columns": ["text", "target"], "index": [0], "data": SEVERAL[:1]})]),
    ],
)
def test_more_layouts_of_several_references(tmp_path, name, lines):
    assert read(tmp_path, name, lines) == SEVERAL[:1]


def test_spelling_mistakes_by_location(tmp_path):
    mistake = '<MISTAKE id="{}" location="{}">\n<WRONG>{}</WRONG>\n<CORRECTION>{}</CORRECTION>\n</MISTAKE>'
    texts = ["在家吃平菓，明天在来。", "外面下雪了。", "他跑的很快。"]
    lines = [
        '<ESSAY title="周末">\n<TEXT>',
        *(f'<PASSAGE id="p{number}">{text}</PASSAGE>' for number, text in enumerate(texts)),
        "</TEXT>",
        mistake.format("p0", 4, "平菓", "苹菓"),
        mistake.format("p0", 5, "平菓", "平果"),
        mistake.format("p0", 9, "在来", "再"),
        mistake.format("p2", 1, "跑的", "跑得"),
        "</ESSAY>",
    ]
    assert read(tmp_path, "a.sgml", lines) == list(
        zip(texts, [["在家吃苹果，明天再来。"], [texts[1]], []], strict=True)
    )
    by_tag = "<MISTAKE>\n<LOCATION>3</LOCATION>\n<WRONG>的</WRONG>\n<CORRECTION>得</CORRECTION>\n</MISTAKE>"
    assert read(tmp_path, "b.sgml", f"<SENTENCE>\n<TEXT>他跑的很快。</TEXT>\n{by_tag}\n</SENTENCE>") == ZH[1:]
