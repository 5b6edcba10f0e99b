import csv
import io
import random

import pytest
from document_checks import check_edits, check_round_trip, edit, read, replaced, texts

from gecforge.checking.documents.tables import Csv, Tsv
from gecforge.schemas.exceptions import GecforgeError

ROWS = [
    ["mã", "câu", "ghi chú"],
    ["12", "Cảm ơn bạn đã chia sẽ, hẹn gặp lại.", "=SUM(A1:A2)"],
    ["", 'Anh ấy nói "được; rồi" và\nđi ngay.', "- mục một"],
    ["3,5", " 今天天汽很好。 ", "a = b + c\n\nhai đoạn"],
]


def saved(rows, separator, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(rows)
    return text.getvalue()


def shape_by(**dialect):
    """Give each cell's line breaks, whether it is empty, and whether a spreadsheet might compute it."""

    def shape(data):
        rows = csv.reader(io.StringIO(data.decode(), newline=""), **dialect)
        return [[(cell.count("\n"), not cell, cell.lstrip().startswith(tuple("=+-@"))) for cell in row] for row in rows]

    return shape


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_every_cell_with_words_is_a_piece_unless_it_is_a_formula(separator, quoting):
    document = read(Csv, saved(ROWS, separator, quoting))
    assert texts(document) == [
        *ROWS[0],
        ROWS[1][1],
        'Anh ấy nói "được; rồi" và đi ngay.',
        "- mục một",
        "今天天汽很好。",
        "a = b + c",
        "hai đoạn",
    ]
    assert all(passage.is_piece for passage in document.passages)


@pytest.mark.parametrize(
    ("source", "cells"),
    [
        ("sep=;\na, b;c, d, e\n", ["a, b", "c, d, e"]),
        ('"sep=|"\r\na;b|c\r\n', ["a;b", "c"]),
        ("táo;1,5\ncam;2,5\n", ["táo", "cam"]),
        ('a,"b; c"\n', ["a", "b; c"]),
        ("câu\nmột; hai\nba\n", ["câu", "một; hai", "ba"]),
        ('a, "b, c"\n', ["a", "b, c"]),
        ('ống 5" dài,b\n', ['ống 5" dài', "b"]),
        ("Bảng giá\n\ntên;giá\ntáo, lê;1\n", ["Bảng giá", "tên", "giá", "táo, lê"]),
        ('+A1,@SUM(A1),-B2,"{""a"": ""b""}",c\n', ["c"]),
        ("", []),
    ],
)
def test_cells_are_found_however_the_table_was_saved(source, cells):
    assert texts(read(Csv, source)) == cells


@pytest.mark.parametrize(
    ("source", "new", "expected"),
    [
        ("1,vâng ạ,x\n", ", ạ", '1,"vâng, ạ",x\n'),
        ("1;vâng ạ;x\n", ", ạ", "1;vâng, ạ;x\n"),
        ('1,"vâng ạ",x\n', ', "ạ"', '1,"vâng, ""ạ""",x\n'),
        ('1,5" vâng ạ\n', ", ạ", '1,"5"" vâng, ạ"\n'),
    ],
)
def test_a_cell_gets_quotes_when_an_edit_needs_them(source, new, expected):
    assert replaced(read(Csv, source), " ạ", new) == expected.encode()


@pytest.mark.parametrize("format_class", [Csv, Tsv])
@pytest.mark.parametrize("edits", [[edit(0, 0, "=")], [edit(0, 1, "@")], [edit(0, 2, ""), edit(2, 4, "")]])
def test_no_edit_makes_a_formula(format_class, edits):
    document = read(format_class, "x\na b =c\n")
    assert document.written(document.placed([[], edits])) == b"x\na b =c\n"
    assert len(document.notes) == len(edits)
    assert document.notes[0].startswith("line 2: ")


def test_a_quote_that_is_never_closed_is_refused_with_its_line():
    with pytest.raises(GecforgeError, match=r"in: line 2: broken row .*check its quotes"):
        read(Csv, 'a,b\nc,"d\ne,f\n')


def test_a_csv_file_under_the_name_of_a_tsv_file_is_refused():
    with pytest.raises(GecforgeError, match=r"in: has no tabs, but ';' .*--format csv"):
        read(Tsv, saved(ROWS, ";"))
    assert texts(read(Tsv, "Một, hai.\nBa.\n")) == ["Một, hai.", "Ba."]


def test_quotation_marks_are_text_in_a_tsv_file_that_a_script_wrote():
    document = read(Tsv, '1\t"Chia sẽ" là gì\tok\n2\t"chưa đóng\tok\n')
    assert texts(document) == ['"Chia sẽ" là gì', "ok", '"chưa đóng', "ok"]
    assert replaced(document, "sẽ", "sẻ,").decode() == document.source.replace("sẽ", "sẻ,")


@pytest.mark.parametrize(("format_class", "separator"), [(Csv, ","), (Csv, ";"), (Tsv, "\t")])
def test_with_no_edits_the_bytes_come_back(format_class, separator):
    check_round_trip(format_class, saved(ROWS, separator))


@pytest.mark.parametrize(("format_class", "separator"), [(Csv, ","), (Csv, ";"), (Tsv, "\t")])
def test_any_edits_keep_the_rows_and_cells(format_class, separator):
    rows = [[cell.removeprefix("- ") for cell in row] for row in ROWS]
    data = saved(rows, separator).encode()
    counts = [check_edits(format_class, data, shape_by(delimiter=separator, strict=True), seed) for seed in range(200)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > asked / 2


@pytest.mark.parametrize("quoting", [csv.QUOTE_NONE, csv.QUOTE_MINIMAL])
def test_any_edits_keep_a_tsv_file_whether_or_not_its_reader_minds_quotes(quoting):
    cells = ['"mở đầu', 'kết thúc"', '"cả câu"', 'nói "vâng" rồi', "chia sẽ", '"vâng" ạ']

    def widths(data):
        return [len(row) for row in csv.reader(io.StringIO(data.decode()), delimiter="\t", quoting=quoting)]

    for seed in range(200):
        rng = random.Random(seed)
        data = "".join("\t".join(rng.choices(cells, k=3)) + "\n" for _ in range(2)).encode()
        check_edits(Tsv, data, widths, seed)
