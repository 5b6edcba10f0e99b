import random
import re
import shutil
import subprocess

import polib
import pytest
from document_checks import WORDS, check_edits, check_round_trip, random_edits, read, replaced, texts

from gecforge.checking.documents.document import Origin
from gecforge.checking.documents.po import Po
from gecforge.schemas.exceptions import GecforgeError

CATALOG = r"""# Bản dịch chia sẽ
msgid ""
msgstr ""
"Language: vi\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=n != 1;\n"

#: main.c:1
#, c-format
msgid "Shared %d file with %-8s (100%%)\n"
msgid_plural "Shared %d files with %-8s (100%%)\n"
msgstr[0] "Đã chia sẽ %d tệp với %-8s (100%%)\n"
msgstr[1] ""
"Đã chia s"
"ẽ %d tệp \"mới\" "
"với %-8s (100%%)\n"

#| msgid "chia sẽ"
msgctxt "menu"
msgid "_Share"
msgstr "Chia _sẽ ngay"

#, python-brace-format
msgid "\nHello {name},\nwelcome"
msgstr "\nChào {name},\nmời vào"

msgid "Untranslated"
msgstr ""

#~ msgid "Old"
#~ msgstr "chia sẽ"
"""


def entry(translation):
    return f'msgid "a"\nmsgstr "{translation}"\n'


def test_only_translations_are_read():
    document = read(Po, CATALOG)
    assert texts(document) == [
        "Đã chia sẽ ￼ tệp với ￼ (100￼)",
        'Đã chia sẽ ￼ tệp "mới" với ￼ (100￼)',
        "Chia sẽ ngay",
        "Chào ￼, mời vào",
    ]
    assert all(passage.is_piece for passage in document.passages)


def test_edits_go_into_the_translations_alone():
    before = polib.pofile(CATALOG)
    for message in before:
        if not message.obsolete:
            message.msgstr = message.msgstr.replace("sẽ", "sẻ")
            message.msgstr_plural = {n: text.replace("sẽ", "sẻ") for n, text in message.msgstr_plural.items()}
    assert str(polib.pofile(replaced(read(Po, CATALOG), "sẽ", "sẻ").decode())) == str(before)


def test_an_empty_msgid_with_a_context_is_no_header():
    assert texts(read(Po, 'msgctxt "a"\nmsgid ""\nmsgstr "chia sẽ"\n')) == ["chia sẽ"]


@pytest.mark.parametrize(
    ("translation", "passages"),
    [
        ("&Mở tệp", ["Mở tệp"]),
        ("打开文件(_O)...", ["打开文件..."]),
        ("Mở t_ệp của R&D", ["Mở ￼ của ￼"]),
        ("Lưu & đóng &amp; thoát", ["Lưu & đóng &amp; thoát"]),
        ("  -a, --all  hiện tất cả\\n", ["-a, --all", "hiện tất cả"]),
        ("%1 có %<PRIu64> byte, %2$lu khối", ["￼ có ￼ byte, ￼ khối"]),
        ("caf\\303\\251 ngon", ["caf￼￼ ngon"]),
    ],
)
def test_accelerators_and_directives_are_no_prose(translation, passages):
    assert texts(read(Po, entry(translation))) == passages


@pytest.mark.parametrize(
    ("translation", "old", "new"),
    [("Chia _sẽ", "sẽ", ""), ("còn % d tệp", "d", "đ"), ("xong\\n", "xong", ""), ("a\\x1b gì", " ", "b")],
)
def test_an_edit_that_would_break_the_message_is_left_with_a_note(translation, old, new):
    document = read(Po, entry(translation))
    assert replaced(document, old, new).decode() == entry(translation)
    assert len(document.notes) == 1


@pytest.mark.parametrize("charset", ["GBK", "Big5", "UTF-8"])
def test_the_charset_of_the_header_is_read_and_written(charset):
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; char"\n"set={charset}\\n"\n\n'
    document = Po.read((header + entry("天汽很好，成功")).encode(charset), Origin())  # In Big5, 功 ends in a backslash.
    assert replaced(document, "汽", "氣") == (header + entry("天氣很好，成功")).encode(charset)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('msgid "a"\nMsgstr "b"\n', "line 2: not a valid PO file; expected msgstr"),
        ('msgid "a"\nmsgstr "b\n', "line 2: not a valid PO file"),
        ('msgid "a"\nmsgstr "b "c" d"\n', "line 2: not a valid PO file"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr "c"\n', r"line 3: .*expected msgstr\[0\]"),
        ('msgid "a"', "line 1: not a valid PO file"),
        ("Một câu thường.\n", "line 1: not a valid PO file; expected msgid"),
        (CATALOG.replace("UTF-8", "VNI"), "the charset 'VNI' is unknown"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused(source, message):
    with pytest.raises(GecforgeError, match=f"^in: {message}"):
        read(Po, source)


def test_with_no_edits_the_bytes_come_back():
    check_round_trip(Po, CATALOG)


def test_a_string_may_be_continued_anywhere():
    characters = re.findall(r"\\.|.", r"Chia _sẽ \"%d\" tệp\nvới {name}, 天汽")
    expected = texts(read(Po, entry("".join(characters))))
    for width in range(1, len(characters)):
        lines = ["".join(characters[at : at + width]) for at in range(0, len(characters), width)]
        assert texts(read(Po, entry('"\n"'.join(["", *lines])))) == expected


def structure(data):
    catalog = polib.pofile(data.decode())
    for message in catalog:
        kept = [re.findall(r"%-?\d?.|\{\w*|[}_\n]", text) for text in (message.msgstr, *message.msgstr_plural.values())]
        message.msgstr, message.msgstr_plural = repr(kept), {}
    return str(catalog)


def test_any_edits_keep_all_but_the_prose():
    counts = [check_edits(Po, CATALOG.encode(), structure, seed) for seed in range(300)]
    applied, asked = map(sum, zip(*counts, strict=True))
    assert applied > asked / 10


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
def test_msgfmt_accepts_any_edits():
    document = read(Po, CATALOG)
    for seed in range(60):
        edits = random_edits(document, random.Random(seed), [*WORDS, *'%{}"\\\n'], share=1)
        command = ["msgfmt", "--check", "--check-accelerators=_", "--output-file=-", "-"]
        result = subprocess.run(command, input=document.written(document.placed(edits)), capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
