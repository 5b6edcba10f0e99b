"""Clean text reaches the build whole, whatever its file looks like."""

import json
import lzma
import os
import textwrap

import pytest
from conftest import DOCUMENTS, ZH_DOCUMENTS, rows_of, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.languages.protocol import KEPT, language
from gecforge.pipelines.readers.documents import documents_of, origin_of
from gecforge.pipelines.readers.files import find_inputs
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.readers.records import Chunk, chunks_of
from gecforge.pipelines.text.tally import Tally

VI = DOCUMENTS[:6]
ZH = ZH_DOCUMENTS[:6]


def documents(path, **options):
    """The texts and their ids, read as on a cluster."""
    reading = ReadOptions(**options)
    texts, ids = [], []
    for file in find_inputs(path)[0]:
        for chunk in chunks_of(file, reading):
            found, origins = documents_of(Chunk.unpacked(file, chunk.packed()), reading, "vi", Tally())
            texts += found
            ids += origins[1].to_strings()
    return texts, ids


def by_characters(text, width):
    return [text[at : at + width] for at in range(0, len(text), width)]


@pytest.mark.parametrize("gap", [[], [""]], ids=["no-gap", "gap"])
@pytest.mark.parametrize(
    "texts, wrap, width",
    [(VI, textwrap.wrap, 40), (VI, textwrap.wrap, 80), (ZH, by_characters, 20), (ZH, by_characters, 40)],
    ids=["vi-40", "vi-80", "zh-40", "zh-80"],
)
def test_wrapped_paragraphs_are_joined(tmp_path, texts, wrap, width, gap):
    found, _ = documents(write(tmp_path / "a.txt", [line for text in texts for line in wrap(text, width) + gap]))
    if gap:
        assert found == texts
    else:  # A paragraph that fills its last line cannot be told from the next, but no sentence is cut.
        assert "".join(found).replace(" ", "") == "".join(texts).replace(" ", "")
        assert all(text.endswith(tuple(".。！？”")) for text in found)


def test_wrapped_text_is_told_among_short_lines(tmp_path):
    listed = [f"Xã số {number}" for number in range(15)]
    assert documents(write(tmp_path / "a.txt", [*textwrap.wrap(VI[0], 72), *listed]))[0] == [VI[0], *listed]


def test_a_heading_is_not_joined_to_wrapped_text(tmp_path):
    lines = ["Chợ nổi", *textwrap.wrap(VI[0], 60), "", "Mùa gặt", *textwrap.wrap(VI[1], 60)]
    assert documents(write(tmp_path / "a.txt", lines))[0] == ["Chợ nổi", VI[0], "Mùa gặt", VI[1]]


@pytest.mark.parametrize(
    "lines",
    [
        ["Chợ nổi miền Tây sông nước", VI[0], "Mùa gặt ở quê tôi năm ấy", VI[1]],
        ["今天的天气非常适合出门散步", "我们一家人打算去郊外的农场", "弟弟最喜欢那里的小羊和小马"],
        ["2020 là một năm khó khăn.", "Chợ vẫn họp đều."],
        ["<br>Chợ họp sớm.", "Chợ tan muộn."],
        ["{Ghi chú} Chợ họp sớm.", "[1] Chợ tan muộn."],
    ],
)
def test_other_lines_stay_as_they_are(tmp_path, lines):
    assert documents(write(tmp_path / "a.txt", lines))[0] == lines


@pytest.mark.parametrize("texts", [VI, ZH], ids=["vi", "zh"])
@pytest.mark.parametrize(
    "name, header, form",
    [
        ("a.txt", [], "{n}\t{text}"),
        ("a.tsv", [], "{n}\tvie\t{text}"),
        ("a.txt", ["ID\tText"], "{n}\t{text}"),
        ("a.txt", [], "{n}. {text}"),
        ("a.txt", [], "{n}|{text}"),
        ("a.tsv", [], '{n},"{text}"'),
        ("wiki_00", [], '{{"id": "{n}", "title": "T", "text": "{text}"}}'),
        (
            "wiki_00",
            [],
            '<doc id="{n}" url="https://example.org/{n}" title="A &quot;B&quot;">\nA "B"\n\n{text}\n\n</doc>',
        ),
        ("a.csv", ["id,text,target"], '{n},"{text}",tin tức'),
        ("a.csv", ["id,text,target"], '{n},"x{text}","{text}"'),
    ],
)
def test_ids_and_labels_stay_out_of_the_text(tmp_path, name, header, form, texts):
    lines = header + [form.format(n=n, text=text) for n, text in enumerate(texts, 53)]
    assert documents(write(tmp_path / name, lines)) == (texts, [str(n) for n in range(53, 59)])


def test_excels_unicode_text_and_xz(tmp_path):
    table = "id\ttext\r\n" + "".join(f'{n}\t"{text}"\r\n' for n, text in enumerate(VI))
    (tmp_path / "a.txt").write_bytes(table.encode("utf-16"))
    packed = lzma.compress(table.encode()[:301]) + lzma.compress(table.encode()[301:])
    (tmp_path / "b.txt.xz").write_bytes(packed)
    assert documents(tmp_path)[0] == VI + VI
    (tmp_path / "b.txt.xz").write_bytes(packed[:-40])
    with pytest.raises(GecforgeError, match=r"b\.txt\.xz: truncated or damaged xz"):
        documents(tmp_path)


def test_whole_json_and_treebanks(tmp_path):
    assert documents(write(tmp_path / "a.json", [json.dumps(VI, indent=1)]))[0] == VI
    assert documents(write(tmp_path / "b.json", [json.dumps([{"Text": text} for text in VI])]))[0] == VI
    rest = "\t_" * 7
    words = [f"1\tMèo{rest}\t_", f"2\tngủ{rest}\tSpaceAfter=No", f"3\t.{rest}\t_"]
    assert documents(write(tmp_path / "c.txt", ["# text = Chó sủa.", *words, "", *words]))[0] == [
        "Chó sủa.",
        "Mèo ngủ.",
    ]


@pytest.mark.parametrize(
    "name, lines, message, option",
    [
        ("a.txt", [f"{VI[0]}\t{VI[1]}"], "columns 1 and 2 hold text.*--text-column", {"text_column": 2}),
        ("a.txt", ["stt\tNội dung", f"1\t{VI[1]}"], "found: stt, Nội dung.*--text-column", {"text_column": "nội dung"}),
        ("a.txt", [f"{n} {VI[1]}" for n in (7, 19, 12)], "--format numbered", {"format": "numbered"}),
        ("a.csv", ["Vâng, tôi về.", VI[1]], "--format text", {"format": "text"}),
        (
            "a.txt",
            ["S Tôi hoc .", "A 1 2|||R|||học|||REQUIRED|||-NONE-|||0", VI[1]],
            "not clean text",
            {"format": "text"},
        ),
        ("a.jsonl", [json.dumps({"text": VI[1], "mistakes": []})], "not clean", {"text_column": "text"}),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(tmp_path, name, lines, message, option):
    path = write(tmp_path / name, lines)
    with pytest.raises(GecforgeError, match=f"{name}: .*{message}"):
        documents(path)
    assert documents(path, **option)[0][-1] == VI[1]


def test_a_cut_off_article_is_refused(tmp_path):
    with pytest.raises(GecforgeError, match="wiki_00: line 1: this <doc> is never closed"):
        documents(write(tmp_path / "wiki_00", ['<doc id="1" url="u" title="T">', "T", "", VI[0]]))


def test_an_earlier_dataset_gives_its_targets(tmp_path, demo):
    targets = sorted(row["target"] for row in rows_of(demo))
    assert sorted(documents(demo)[0]) == sorted(documents(demo / "data")[0]) == targets
    exported = write(tmp_path / "rows.jsonl", ["".join(gecforge.export(demo, "jsonl", "train"))])
    assert documents(exported)[0] == [row["target"] for row in rows_of(demo, "train")]
    gecforge.build(demo, out=tmp_path / "out")
    assert {row["target"] for row in rows_of(tmp_path / "out")} == set(targets)


def test_file_names_that_are_not_utf8(tmp_path):
    name = os.fsdecode("语料.txt".encode("gbk"))
    write(tmp_path / "in" / name, VI)
    write(tmp_path / "in" / (name + ".png"), [])
    test = write(tmp_path / name, [VI[0]])
    manifest = gecforge.build(tmp_path / "in", out=tmp_path / "out", exclude=test)
    assert [file.name for file in manifest.inputs] == [r"\xd3\xef\xc1\xcf.txt"]
    pairs = write(tmp_path / ("p" + name), ["Tôi đi hoc.\tTôi đi học."])
    assert gecforge.import_pairs(pairs, out=tmp_path / "pairs").splits["train"].rows == 1


def kept(path, lang):
    cleaned = language(lang).clean(documents(path)[0])
    return cleaned.sentences.take(cleaned.reasons == KEPT).to_strings()


@pytest.mark.parametrize(
    "lang, lines, sentences",
    [
        ("vi", ["Chiều nay bà tới thăm người bạn cũ tên là", "Lê Văn Nam ở cuối làng."], []),
        ("zh", ["回家以后她给我们做了一顿丰盛的", "晚饭，大家都很开心。"], []),
        ("zh", ["虽然下了雨，", "但是我们还是去了学校。", "大家在教室里看书。"], ["大家在教室里看书。"]),
    ],
)
def test_a_file_too_short_to_show_its_wrapping_gives_no_half_sentence(tmp_path, lang, lines, sentences):
    assert kept(write(tmp_path / "a.txt", lines), lang) == sentences


@pytest.mark.parametrize(
    "lang, heading, sentence",
    [("vi", "Lịch sử hình thành.", "Xã nằm ở phía bắc con sông."), ("zh", "经济发展情况.", "居民大多以种茶为生。")],
)
def test_wikiextractors_headings_are_not_sentences(tmp_path, lang, heading, sentence):
    path = write(tmp_path / "wiki_00", ['<doc id="1" url="" title="A">', "A", "", heading, sentence, "</doc>"])
    assert kept(path, lang) == [sentence]


def test_a_missing_value_from_pandas_is_no_origin():
    assert origin_of({"url": float("nan"), "id": 7}, None, None) == ["", "7", "", "", ""]
