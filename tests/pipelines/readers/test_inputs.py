import bz2
import csv
import gzip
import io
import json
import unicodedata

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import DOCUMENTS, rows_of, write
from hypothesis import given
from hypothesis import strategies as st

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.readers import lines
from gecforge.pipelines.readers.lines import lines_of

TEXTS = [*DOCUMENTS[:3], '"Chào anh", cô ấy nói; rồi cô đi.']
PLAIN = "".join(text + "\n" for text in TEXTS)
JSONL = "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in TEXTS)


def table(delimiter=",", header=("n", "text")):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header, *enumerate(TEXTS)])
    return text.getvalue()


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.table({"Text": pa.array(TEXTS, pa.large_string())}), file)
    return file.getvalue()


def built(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    gecforge.build(tmp_path / name, out=tmp_path / "out", **options)
    return rows_of(tmp_path / "out")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    rows = built(tmp_path_factory.mktemp("plain"), "in.txt", PLAIN)
    assert len(rows) == 13
    return rows


FORMS = {
    "bom.txt": PLAIN.encode("utf-8-sig"),
    "utf16.txt": PLAIN.replace("\n", "\r\n\r\n").encode("utf-16"),
    "mac": PLAIN.replace("\n", "\r").rstrip(),
    "nfd.TXT": unicodedata.normalize("NFD", PLAIN),
    "in.txt.gz": gzip.compress(PLAIN.encode()[:501]) + gzip.compress(PLAIN.encode()[501:]),
    "in.jsonl.bz2": bz2.compress(JSONL.encode()[:501]) + bz2.compress(JSONL.encode()[501:]),
    "in.jsonl.zst": pa.compress(JSONL.encode(), "zstd", asbytes=True),
    "capitals.jsonl": "\n" + JSONL.replace('"text"', '"Text"'),
    "in.csv": table(),
    "excel.csv": ("Bài viết 2026\r\n\r\n" + table(";", ("N", " TEXT ")) + ";\r\n").encode("utf-8-sig"),
    "excel.tsv": table("\t").encode("utf-16"),
    "script.tsv": "text\tn\n" + PLAIN.replace("\n", "\t1\n"),
    "in.parquet": parquet(),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, expected, name):
    assert built(tmp_path, name, FORMS[name]) == expected


def test_a_named_encoding_and_column(tmp_path, expected):
    content = table(header=("n", "Nội dung")).encode("utf-16-le")
    assert built(tmp_path, "in.csv", content, encoding="utf-16-le", text_column="nội dung") == expected


def test_origin_comes_from_the_record_or_else_the_options(tmp_path):
    records = [
        {"text": "Con mèo đang ngủ.", "id": 7, "source": "a", "url": "u", "licence": "CC0"},
        {"text": "Tôi đi học sớm."},
    ]
    rows = built(tmp_path, "in.jsonl", "\n".join(map(json.dumps, records)), source="mine", license="MIT")
    origins = sorted((row["source"], row["license"], row["url"], len(row["document"])) for row in rows)
    assert origins == [("a", "CC0", "u", 1), ("mine", "MIT", None, 16)]


def test_folders_and_globs_read_each_data_file_once(tmp_path, expected):
    write(tmp_path / "in/a.txt", TEXTS[:2])
    write(tmp_path / "in/deep/b.txt", TEXTS[2:])
    for name in ("README.txt", ".hidden.txt", "photo.png"):
        write(tmp_path / "in" / name, ["Tệp này không phải dữ liệu."])
    manifest = gecforge.build([tmp_path / "in", f"{tmp_path}/in/**/b.*"], out=tmp_path / "out")
    assert rows_of(tmp_path / "out") == expected
    assert {reason: set(drop.samples) for reason, drop in manifest.dropped.items()} == {
        "not-a-data-file": {"README.txt", "photo.png"}
    }


def test_bad_records_are_set_aside_up_to_a_number(tmp_path):
    good = [json.dumps({"text": text}).encode() for text in DOCUMENTS]
    bad = [b'{"text": "cut', b"[1]", b'{"body": "x"}', b'{"text": 5}', b'{"text": "\xff"}']
    (tmp_path / "in.jsonl").write_bytes(b"\n".join([*good[:2], *bad, *good[2:]]))
    with pytest.raises(GecforgeError, match=r"in\.jsonl: line 7: .* more than the 4 bad records allowed"):
        gecforge.build(tmp_path / "in.jsonl", out=tmp_path / "out", skip_bad=4)
    manifest = gecforge.build(tmp_path / "in.jsonl", out=tmp_path / "out", skip_bad=5)
    aside = list(map(json.loads, (tmp_path / "out/set-aside.jsonl").read_bytes().splitlines()))
    assert [own["line"] for own in aside] == [3, 4, 5, 6, 7] and aside[0]["record"] == '{"text": "cut'
    assert manifest.dropped["bad-record"].count == 5 and len(rows_of(tmp_path / "out")) == 4 * len(DOCUMENTS)


def test_a_file_that_unpacks_without_end_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LEAST_LIMIT", 10 << 20)
    with pa.output_stream(tmp_path / "in.txt.zst") as file:
        file.write(b"Con meo ngu.\n" * 1_000_000)
    stages = []
    with pytest.raises(GecforgeError, match=r"in\.txt\.zst: unpacks to over 200 times"):
        gecforge.build(tmp_path / "in.txt.zst", out=tmp_path / "out", progress=lambda *done: stages.append(done))
    assert stages == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, content, message",
    [
        ("in.txt", "", "the input is empty"),
        ("in.csv", "text\n\n", "the input is empty"),
        ("in.txt", "Mục lục\n", r"no usable Vietnamese sentence \(dropped: fragment 1\)"),
        ("in.txt", "The children walked to school together.\n", "the text is not Vietnamese"),
        ("in.txt", "今天天气很好。\n", "the text is not Vietnamese"),
        ("in.txt", "Xin chao\nTôi đi".encode("cp1258"), "line 2 is not utf-8 text.*--encoding"),
        ("in.txt", "Toi di".encode("utf-16-le"), "line 1 holds NUL bytes.*--encoding"),
        ("in.txt", "a" * 17_000_000, "line 1 is longer than the limit"),
        ("in.jsonl", JSONL + '{"text": "Mèo\n', "line 5: broken JSON"),
        ("in.jsonl", '["Mèo ngủ."]', "line 1: each line must hold one JSON object"),
        ("in.jsonl", '{"text": 5}', "line 1: 'text' holds int"),
        ("in.jsonl", '{"body": "Mèo ngủ."}', r"line 1: no column 'text' \(found: body\).*--text-column"),
        ("in.csv", "id,body\n1,Mèo ngủ.\n", r"no column 'text' \(found: id, body\)"),
        ("in.csv", 'id,text\n1,Mèo.\n2,"Chó\n3,Gà\n', "line 3: broken row"),
        ("in.csv", "id,text\n1,Mèo, chó.\n", r"line 2: broken row \(3 cells where 2"),
        ("in.txt.gz", gzip.compress(PLAIN.encode())[:-30], "truncated or damaged gzip"),
        ("in.txt.bz2", bz2.compress(PLAIN.encode())[:-30], "truncated or damaged bz2"),
        ("in.txt.zst", FORMS["in.jsonl.zst"][:-30], "truncated or damaged zstd"),
        ("in.parquet", parquet()[:-30], "truncated or damaged Parquet"),
        ("in.xlsx", "PK", "cannot read this format"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(GecforgeError, match=f"{name}: {message}") as raised:
        built(tmp_path, name, content)
    assert "while running" not in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_one_foreign_file_among_others_is_named(tmp_path):
    write(tmp_path / "in/vi.txt", TEXTS)
    write(tmp_path / "in/en.txt", ["The children walked to school together."] * 30)
    with pytest.raises(GecforgeError, match=r"en\.txt: the text is not Vietnamese"):
        gecforge.build(tmp_path / "in", out=tmp_path / "out")


@given(
    st.lists(st.text("aếđ😀 ", min_size=1)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 9),
)
def test_lines_survive_any_cut_of_their_bytes(lines, ending, encoding, size):
    data = ending.join(lines).encode(encoding)
    runs = lines_of((data[at : at + size] for at in range(0, len(data), size)), "test", "utf-8")
    assert [pair for run in runs for pair in enumerate(run.text[:-1].split("\n"), run.first)] == list(
        enumerate(lines, 1)
    )
