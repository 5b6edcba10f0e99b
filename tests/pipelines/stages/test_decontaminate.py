"""A test set is excluded or refused, and never passed over in silence."""

import csv
import html
import json
import pickle
import textwrap

import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_DOCUMENTS, ZH_SENTENCES, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st
from subtitle_files import SUBTITLES

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.stages.decontaminate import TestSets, read_test_sets
from gecforge.pipelines.text.tally import Tally

HIDDEN = {
    "vi": ["Cả làng sống hòa thuận với nhau.", "Thầy dạy môn vật lý ở TP. Huế đã lâu."],
    "zh": ["妹妹每天在花园里浇水。", "爷爷的棋下得非常好。"],
}
OTHERS = {"vi": [*SENTENCES[:20], "Cả làng sống hòa thuận."], "zh": [*ZH_SENTENCES[:20], "妹妹每天在花园里唱歌。"]}


def found(path, sentences, lang, encoding="utf-8"):
    """The sentences that are excluded, and the report."""
    tests = TestSets.unpacked(pickle.loads(pickle.dumps(read_test_sets(path, language(lang), encoding))).packed())
    tally = Tally()
    is_found = tests.find(language(lang).normalise(sentences), tally)
    report = tests.report(tally)
    return [text for text, is_hit in zip(sentences, is_found, strict=True) if is_hit], (report.found, report.sentences)


def tokens_of(text, lang):
    return text.replace(".", " .").split() if lang == "vi" else list(text)


def conll(text, lang, wrong):
    tokens = tokens_of(text, lang)
    return "".join("xx\tB-order\n" if at in wrong else f"{token}\tO\n" for at, token in enumerate(tokens))


FORMS = {
    "plain.txt": lambda text, lang: text.upper(),
    "tagged.txt": lambda text, lang: " ".join(f"{token}/n" for token in (text.split() if lang == "vi" else text)),
    "json.txt": lambda text, lang: json.dumps({"question": text, "id": "q1"}),
    "ids.txt": lambda text, lang: f"(sid={len(text)})\t{text}",
    "spaced-ids.txt": lambda text, lang: f"doc_{len(text)} {text}",
    "labels.txt": lambda text, lang: f"Câu: {text}" if lang == "vi" else f"正确：{text}",
    "pairs.tsv": lambda text, lang: f"{text[2:]}\t{text}",
    "backwards.csv": lambda text, lang: f"{text},{text[2:]}",
    "plain.m2": lambda text, lang: "S {1}\nA 0 0|||M|||{0}|||REQUIRED|||-NONE-|||0\n".format(
        *" ".join(tokens_of(text, lang)).split(" ", 1)
    ),
    "gold.m2.char": lambda text, lang: "S x {0}\nT0-A0 {0}\nA 0 1|||R|||-NONE-|||REQUIRED|||-NONE-|||0\n".format(
        " ".join(tokens_of(text, lang))
    ),
    "cged.txt": lambda text, lang: f'<DOC><TEXT id="1">{text[2:]}</TEXT><CORRECTION>{text}</CORRECTION></DOC>',
    "tokens.jsonl": lambda text, lang: json.dumps(
        {"tokens": ["xx", *tokens_of(text, lang)[1:]], "labels": [3] + [0] * len(tokens_of(text, lang)[1:])}
    ),
    "right.conll": lambda text, lang: conll(text, lang, ()),
    "wrong.txt": lambda text, lang: conll(text, lang, (0, 4)),
    "treebank.conllu": lambda text, lang: "".join(
        f"{at}\t{token}" + "\t_" * 8 + "\n" for at, token in enumerate(tokens_of(text, lang), 1)
    ),
}


@pytest.mark.parametrize("lang", HIDDEN)
@pytest.mark.parametrize("name", FORMS)
def test_every_format_is_excluded(tmp_path, name, lang):
    path = write(tmp_path / name, [FORMS[name](text, lang) for text in HIDDEN[lang]])
    assert found(path, OTHERS[lang] + HIDDEN[lang], lang) == (HIDDEN[lang], (2, 2))


@pytest.mark.parametrize(
    "lang, lines",
    [
        ("vi", ["Cả làng sống hoà thuận với nhau. Thầy dạy môn vật lí ở TP.Huế đã lâu."]),
        ("vi", ["cả làng sống hòa thuận với nhau . thầy dạy môn vật lý ở tp . huế đã lâu ."]),
        ("vi", ["Cả làng sống_hòa_thuận với nhau ||| Thầy dạy môn vật_lý ở TP. Huế đã lâu"]),
        ("vi", textwrap.wrap(" ".join(HIDDEN["vi"]), 25)),
        ("zh", ["妹妹每天在花园里浇水.爷爷的棋下得非常好."]),
        ("zh", ["妹妹每天在花園裡澆水！爺爺的棋下得非常好"]),
        ("zh", ["妹妹每天在花园", "里浇水。爷爷的", "棋下得非常好。"]),
    ],
)
def test_however_the_lines_are_joined_or_spelt(tmp_path, lang, lines):
    assert found(write(tmp_path / "a.txt", lines), OTHERS[lang] + HIDDEN[lang], lang)[0] == HIDDEN[lang]


def inline(before, after):
    """Put marks around some characters in the middle of a sentence."""
    return lambda text: f"{text[:3]}{before}{text[3:7]}{after}{text[7:]}"


def around(template):
    return lambda text: template.replace("@", text)


DECORATIONS = [
    *map(
        around, ["<p>@</p>", '<seg id="s7">@</seg>', "<br>@<br/>", "<li><b>@</b></li>", '<s text="@"/>', "<!-- @ -->"]
    ),
    *map(around, ["<t><![CDATA[@]]></t>", "&lt;p&gt;@&lt;/p&gt;", "<td>train</td><td>@</td>", "<doc id=3>@</doc>"]),
    *map(around, ["- **@**", "> ## @", "[@](http://a.vn/b)", "| x1 | @ | ok |", "[quote=Lan]@[/quote]", r"\item @"]),
    *map(
        around, ['msgid "@"', "“@” (Lan)", "【例句】@", "[Ví dụ] @", "Câu 12 - @", "第三、@", "b) @", "__label__ok @"]
    ),
    *map(around, ["neg @", "VALUES (7,'@');", "[00:12.30]@", "{10}{25}@", "Lan → @ // tốt"]),
    inline("<b>", "</b>"),
    inline('<a href="http://a.vn/b.htm">', "</a>"),
    inline("[color=red]", "[/color]"),
    inline("[", "](http://a.vn/b_(c))"),
    inline("[[Trang|", "]]"),
    inline(r"{\i1}", r"{\i0}"),
    inline(r"\emph{", "}"),
    inline("", "<sup>ghi chú</sup>"),
    inline("", "[2]"),
    inline("{abc=>", "}"),
    inline("{", "=>abc}"),
    inline("[sai→", "]"),
    inline("[-abc-]{+", "+}"),
    inline("{~~abc~>", "~~}"),
    inline("\x1b[31m", "\x1b[0m"),
    lambda text: "".join(f"&#{ord(char)};" for char in text) + "<br>",
    lambda text: f"<p>{text[:-1]}</p>",
    lambda text: f"{text[2:-1]} => {text[:-1]}",
    lambda text: "key=" + json.dumps(text)[1:-1],
]


def saved(folder, kind, lines):
    """The lines as a file of their own, or as the cells of a table."""
    path = folder / f"test.{kind}"
    if kind == "jsonl":
        return write(path, [json.dumps({"text": line}) for line in lines])
    if kind == "csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("note", "câu"), *(("ok", line) for line in lines)])
        return path
    return write(path, lines)


@pytest.mark.parametrize("lang", HIDDEN)
@pytest.mark.parametrize("kind", ["txt", "jsonl", "csv"])
def test_sentences_are_found_inside_any_decoration(tmp_path, lang, kind):
    for decorate in DECORATIONS:
        lines = list(map(decorate, HIDDEN[lang]))
        assert found(saved(tmp_path, kind, lines), OTHERS[lang] + HIDDEN[lang], lang)[0] == HIDDEN[lang], lines


@pytest.mark.parametrize("lang, sentences", [("vi", SENTENCES[:50]), ("zh", ZH_SENTENCES[:50])])
@pytest.mark.parametrize("name", ["a.txt", "a.xml", "a.html"])
def test_fifty_paragraphs_are_all_found(tmp_path, lang, sentences, name):
    lines = ['<?xml version="1.0"?>'] * (name == "a.xml") + [f"<p>{html.escape(text)}</p>" for text in sentences]
    excluded, (met, total) = found(write(tmp_path / name, lines), sentences + HIDDEN[lang], lang)
    assert excluded == sentences and met == total == 50


@pytest.mark.parametrize("lang", HIDDEN)
def test_a_whole_web_page_is_a_test_set_but_no_corpus(tmp_path, lang):
    style = [f".c{number} {{ margin: 0; }}" for number in range(300)]
    head = ["<!DOCTYPE html>", "<html><head><style>", *style, "</style></head><body>"]
    page = write(tmp_path / "a.htm", [*head, *(f"<p>{text}</p>" for text in HIDDEN[lang]), "</body></html>"])
    assert found(page, OTHERS[lang] + HIDDEN[lang], lang)[0] == HIDDEN[lang]
    with pytest.raises(GecforgeError, match="cannot read this format"):
        gecforge.build(page, out=tmp_path / "out", lang=lang, workers=1)


@pytest.mark.parametrize("lang", HIDDEN)
@pytest.mark.parametrize("kind", SUBTITLES)
def test_a_sentence_that_subtitles_cut_into_cues_is_found(tmp_path, lang, kind):
    cues = [cue for text in HIDDEN[lang] for cue in textwrap.wrap(text, 16 if lang == "vi" else 5)]
    assert found(write(tmp_path / kind, SUBTITLES[kind](cues)), OTHERS[lang] + HIDDEN[lang], lang)[0] == HIDDEN[lang]


@pytest.mark.parametrize(
    "name, lines",
    [
        ("a.csv", ["<p>Sáng nay, trời mưa, ai cũng ở nhà.</p>"]),
        ("a.csv", ["<p>S&aacute;ng nay, trời mưa, ai cũng ở nh&agrave;.</p>"]),
        ("a.txt", ["Hãy sửa lỗi chính tả và ngữ pháp trong câu sau đây: Sáng nay, trời mưa, ai cũng ở nhà."]),
        ("a.txt", ["10 Sáng nay, trời", "20 mưa, ai cũng", "30 ở nhà."]),
    ],
)
def test_a_sentence_is_found_across_cells_and_lines_and_after_a_task(tmp_path, name, lines):
    hidden = ["Sáng nay, trời mưa, ai cũng ở nhà."]
    assert found(write(tmp_path / name, lines), OTHERS["vi"] + hidden, "vi")[0] == hidden


@settings(max_examples=20)
@given(st.lists(st.sampled_from(["\n", " ", "", "\t"]), min_size=8, max_size=8))
def test_any_joining_of_test_sentences(tmp_path, joints):
    hidden = SENTENCES[:8]
    path = write(tmp_path / "a.txt", ["".join(text + joint for text, joint in zip(hidden, joints, strict=True))])
    assert found(path, SENTENCES[:30], "vi")[0] == hidden


def test_a_mostly_labelled_sentence_matches_only_its_own_kind(tmp_path):
    lines = ["Ông\tO", "nôi\tB-syllable", "trồn\tB-syllable", "câi\tB-syllable", ".\tO"]
    corpus = ["Ông nội trồng cây.", "Ông bán bánh mì ở ga."]
    assert found(write(tmp_path / "a.conll", lines), corpus, "vi") == (corpus[:1], (1, 1))


def test_a_sentence_that_holds_a_test_sentence_goes_too(tmp_path):
    corpus = ["爷爷说：“妹妹每天在花园里浇水。”", "爷爷说：“今天不用浇水。”"]
    assert found(write(tmp_path / "a.txt", HIDDEN["zh"]), corpus, "zh") == (corpus[:1], (1, 2))


@pytest.mark.parametrize("dataset, lang", [("demo", "vi"), ("zh_demo", "zh")])
@pytest.mark.parametrize("format", ["m2", "conll", "tsv", "jsonl", "target", None])
def test_our_own_exports_and_datasets(request, tmp_path, dataset, lang, format):
    folder = request.getfixturevalue(dataset)
    path = write(tmp_path / "export", ["".join(gecforge.export(folder, format, "train"))]) if format else folder
    targets = [row["target"] for row in rows_of(folder, "train")]
    excluded, (met, sentences) = found(path, targets + HIDDEN[lang], lang)
    assert excluded == targets
    assert met == sentences or not format


@pytest.mark.parametrize(
    "name, lines, message",
    [
        ("a.txt", [], "no sentences to exclude"),
        ("a.txt", ["<seg></seg>"], "no sentences to exclude"),
        ("a.txt", ["{'text': 'Cả làng sống hòa thuận.'}"], "broken JSON"),
        ("a.txt", ["Cả N", "làng N", "sống V"], "single words"),
        ("a.txt", HIDDEN["zh"], "not Vietnamese"),
        ("a.xlsx", ["PK"], "cannot read this format"),
    ],
)
def test_the_rest_is_refused(tmp_path, name, lines, message):
    with pytest.raises(GecforgeError, match=f"{name}: .*{message}"):
        read_test_sets(write(tmp_path / name, lines), language("vi"))


def test_nothing_in_a_test_sets_folder_is_passed_over(tmp_path, demo):
    write(tmp_path / "tests/dev.ref0", HIDDEN["vi"])
    write(tmp_path / "tests/README.md", ["About these files."])
    (tmp_path / "tests/older").symlink_to(demo)
    hidden = [*HIDDEN["vi"], rows_of(demo)[0]["target"]]
    assert found(tmp_path / "tests", hidden, "vi")[0] == hidden


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_build_from_gbk_says_what_it_found(tmp_path, encoding):
    (tmp_path / "corpus.txt").write_text("\n".join([*ZH_DOCUMENTS[:4], HIDDEN["zh"][0], HIDDEN["zh"][0]]), "gbk")
    (tmp_path / "test.txt").write_text("\n".join(HIDDEN["zh"]), encoding)
    options = {"lang": "zh", "encoding": "gbk", "exclude": tmp_path / "test.txt"}
    manifest = gecforge.build(tmp_path / "corpus.txt", out=tmp_path / "out", **options)
    assert (manifest.excluded.found, manifest.excluded.sentences) == (1, 2)
    assert HIDDEN["zh"][0] not in [row["target"] for row in rows_of(tmp_path / "out")]


def test_finding_nothing_is_said_too(tmp_path):
    test = write(tmp_path / "test.txt", HIDDEN["vi"])
    manifest = gecforge.build(write(tmp_path / "corpus.txt", DOCUMENTS[:3]), out=tmp_path / "out", exclude=test)
    assert (manifest.excluded.found, manifest.excluded.sentences) == (0, 2)


def test_a_public_treebank(shared):
    assert read_test_sets(shared / "vi/ud-vtb-test.conllu.gz", language("vi")).sentences >= 790


def test_a_taggers_file_of_one_line(tmp_path):
    text = HIDDEN["zh"][0]
    path = write(tmp_path / "test.jsonl", [json.dumps({"tokens": list(text), "labels": [0] * len(text)})])
    assert found(path, HIDDEN["zh"], "zh")[0] == [text]
