"""Lines that are parts of sentences give no targets."""

import json

import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_SENTENCES, rows_of, write
from subtitle_files import SUBTITLES

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.documents import documents_of
from gecforge.pipelines.readers.files import find_inputs
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.readers.records import chunks_of
from gecforge.pipelines.stages.clean import clean
from gecforge.pipelines.text.tally import Tally

CUES = {
    "vi": [
        *("Chúng tôi đã sống nhiều năm ở", "Hà Nội trước khi chuyển vào đây."),
        *("Hôm qua tôi đã đưa tiền cho", "Minh và em gái của cậu ấy."),
        "Trời hôm nay đẹp quá.",
    ],
    "zh": [
        "我们昨天在门口遇到了",
        "一位多年不见的老朋友。",
        "他说自己很想",
        "回老家看一看父母。",
        "今天的天气真不错。",
    ],
}


def targets(path, lang, **options):
    """The sentences that cleaning keeps, and its counts."""
    reading = ReadOptions(**options)
    [chunk] = chunks_of(find_inputs(path)[0][0], reading)
    table, tally = clean(*documents_of(chunk, reading, lang, Tally()), language(lang), 120)
    return table["sentence"].to_pylist(), tally.counts


@pytest.mark.parametrize("lang", CUES)
@pytest.mark.parametrize("name", SUBTITLES)
def test_subtitles_are_refused(tmp_path, name, lang):
    with pytest.raises(GecforgeError, match=f"{name}: it holds .*, whose cues are parts of sentences"):
        targets(write(tmp_path / name, SUBTITLES[name](CUES[lang])), lang)


def test_a_build_on_subtitles_names_the_format_and_writes_nothing(tmp_path):
    path = write(tmp_path / "in.srt", SUBTITLES["a.srt"](CUES["vi"]))
    with pytest.raises(GecforgeError, match="SRT"):
        gecforge.build(path, out=tmp_path / "out", workers=1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("lang, other", [("vi", SENTENCES[0]), ("zh", ZH_SENTENCES[0])])
def test_a_document_that_is_a_file_of_subtitles_is_dropped(tmp_path, lang, other):
    subtitles = "\n".join(SUBTITLES["a.sbv"](CUES[lang]))
    kept, counts = targets(
        write(tmp_path / "a.jsonl", [json.dumps({"text": text}) for text in (subtitles, other)]), lang
    )
    assert kept == [other]
    assert counts["dropped", "subtitles"] >= len(CUES[lang])


@pytest.mark.parametrize("lang", CUES)
@pytest.mark.parametrize("copies", [1, 30])
def test_cues_without_their_times_give_only_whole_sentences(tmp_path, lang, copies):
    assert targets(write(tmp_path / "a.txt", CUES[lang] * copies), lang)[0] == CUES[lang][-1:] * copies


def test_ragged_lines_are_joined_where_a_small_letter_shows_that_they_go_on(tmp_path):
    lines = [
        "Mẹ tôi",
        "đi chợ từ sáng sớm.",
        "Bà mua cá, mua rau rồi ghé thăm",
        "ông ngoại.",
        "Tôi định về...",
        "Huế vào mùa thu.",
    ]
    kept, _ = targets(write(tmp_path / "a.txt", lines), "vi")
    assert kept == ["Mẹ tôi đi chợ từ sáng sớm.", "Bà mua cá, mua rau rồi ghé thăm ông ngoại."]


def test_a_table_of_scores_is_no_file_of_cues(tmp_path):
    path = write(tmp_path / "a.tsv", ["low\thigh\ttext", *(f"0.25\t0.75\t{text}" for text in SENTENCES[:3])])
    assert targets(path, "vi")[0] == SENTENCES[:3]


def test_prose_with_times_and_rows_with_whole_sentences_are_read(tmp_path):
    write(tmp_path / "in/a.txt", ["10:30 là giờ tàu chạy vào ga.", *DOCUMENTS[:3]])
    write(tmp_path / "in/b.tsv", SUBTITLES["whisper.tsv"](CUES["vi"][-1:]))
    gecforge.build(tmp_path / "in", out=tmp_path / "out", workers=1)
    assert {"10:30 là giờ tàu chạy vào ga.", CUES["vi"][-1]} <= {row["target"] for row in rows_of(tmp_path / "out")}
