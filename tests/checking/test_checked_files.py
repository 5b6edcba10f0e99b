"""`detect` and `correct` on files of each format, with a model that takes everything for a whole sentence."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import WHOLE_SENTENCES, Replacing

import gecforge
from gecforge import GecforgeError
from gecforge.cli import checking as commands

CASES = Path(__file__).parents[3] / "shared/cases"
CHINESE = [("公圆", "selection", "公园"), ("交$", "selection", "车"), ("进渡|记绿", "selection", "进度")]


@pytest.fixture(autouse=True)
def models(monkeypatch):
    """A model's folder is named for its language."""
    proposers = {"vi": Replacing(WHOLE_SENTENCES), "zh": Replacing(CHINESE, "zh")}
    for view in (gecforge.Detector, gecforge.Corrector):
        monkeypatch.setattr(view, "load", lambda lang, view=view, **_: view(proposers[lang]))


def saved(path, text):
    path.write_bytes(text.encode())
    return path


FILES = {
    "a.txt": "Sản suất thêm.\rKính gửi anh Nam,\r\rSản suất thêm.",
    "a.MD": "---\nTitle: giay\n---\n- mục\n\n  ```\n  tờ giay\n  ```\n\n> ```\n> tờ giay\n\nMã:\n\n    tờ giay\n\n"
    "Đoàn đã đến Lào Cai,\nYên Bái để sản suất, xem [[to giay]]\nvà về.\n",
    "a.htm": "<p>Nhà <span\nclass=giay>trường</span>\n<span>đã</span> sản suất.</p><pre>tờ giay</pre>",
    "a.srt": "1\n00:00:01,000 --> 00:00:03,500\nNếu mai sản suất,\n\n2\n00:00:04,000 --> 00:00:06,500\nchúng ta về.\n",
    "a.vtt": "WEBVTT\n\nNOTE tờ giay\n\n00:01.000 --> 00:03.500\n<v giay>nếu mai sản suất,\nchúng ta về.\n",
    "a.ass": "[Script Info]\nTitle: tờ giay\n\n[Events]\nFormat: Layer, Start, End, Style, Text\n"
    "Dialogue: 0,0:00:01.00,0:00:03.00,giay,{\\i1}nếu mai sản suất,\\Nta về\n",
    "a.csv": 'số,câu\r\n12,"đó là sản suất,",ok\r\n',
    "a.tsv": "12\tĐó là sản suất.\tok\n",
    "a.json": '{"tờ giay": ["đang sản suất", 5]}',
    "a.jsonl": '{"tờ giay": "đang sản suất"}\n"mở tệp"\n',
    "a.po": '# tờ giay\nmsgid "tờ giay"\nmsgstr "đang sản suất"\n',
}


@pytest.mark.parametrize("name", FILES)
def test_only_the_prose_of_each_format_is_corrected(name, tmp_path, capsysbinary):
    typed = FILES[name]
    meant = typed.replace("suất", "xuất")
    commands.correct("vi", saved(tmp_path / name, typed))
    assert capsysbinary.readouterr().out.decode() == meant
    (tmp_path / "packed.gz").write_bytes(gzip.compress(typed.encode()))
    commands.correct("vi", tmp_path / "packed.gz", format=Path(name).suffix, json=True)
    assert [json.loads(row)["target"] for row in capsysbinary.readouterr().out.splitlines()] == meant.splitlines()
    assert gecforge.Corrector.load("vi")(typed, format=Path(name).suffix)[0].target == meant


@pytest.mark.skipif(not CASES.exists(), reason="needs ../shared")
@pytest.mark.parametrize(
    "case",
    [
        "abbreviation-stop",
        "ass-fields",
        "emoji-ends-sentence",
        "indented-code",
        "legacy-font-text",
        "line-final-comma",
        "locale-file",
        "subtitle-continuation",
        "wikilink-target",
        "word-html-wrap",
        "wrapped-markdown",
        "zh-file-name",
        "zh-wrapped-line",
    ],
)
def test_a_known_case_loses_only_its_typo(case, capsysbinary):
    _, model, name = json.loads((CASES / case / "case.json").read_text())["args"]
    commands.correct(model.removeprefix("MODEL_").lower(), CASES / case / name)
    meant = (CASES / case / name).read_bytes().decode().replace("chia sẽ", "chia sẻ").replace("公圆", "公园")
    assert capsysbinary.readouterr().out.decode() == meant


def test_no_word_is_moved_out_of_its_link_to_keep_a_line_break():
    typed = '<p>Xem hướng dẫn <a href="a">sử dụng\n</a>.</p>'
    [found] = gecforge.Corrector(Replacing([(r" \.", "punctuation", ".")]))(typed, format="html")
    assert found.target == typed


def test_detect_takes_chinese(tmp_path, capsys):
    commands.detect("zh", saved(tmp_path / "a.txt", "\n我们去公圆。\n"))
    assert capsys.readouterr().out == "\n我们去[公圆 → 公园]。\n"


@pytest.mark.parametrize(
    ("name", "content", "format", "message"),
    [
        ("a.tex", "", None, "a.tex: this is LaTeX.*--format text"),
        ("a.PDF", "", None, "this is PDF"),
        ("a.yml", "", None, "this is YAML"),
        ("a", "PK\3\4", None, "a Word file or another zip archive"),
        ("a.json", "{\n'a': 1}", None, "a.json: .*line 2"),
        ("a.txt", "", "rtf", "unknown format 'rtf'; choose from: text, lines, markdown"),
    ],
)
def test_another_format_is_refused_by_name(name, content, format, message, tmp_path):
    with pytest.raises(GecforgeError, match=message):
        commands.correct("vi", saved(tmp_path / name, content), format=format)


def test_a_corrected_copy_replaces_nothing_unasked(tmp_path):
    typed = saved(tmp_path / "a.txt", "Sản suất thêm.")
    out = tmp_path / "b.txt"
    commands.correct("vi", typed, out=out)
    with pytest.raises(GecforgeError, match="already exists"):
        commands.correct("vi", typed, out=out)
    with pytest.raises(GecforgeError, match="is also an input"):
        commands.correct("vi", typed, out=typed, overwrite=True)
    (tmp_path / "bad.txt").write_bytes(b"\xff\xff")
    with pytest.raises(GecforgeError, match="is not utf-8"):
        commands.correct("vi", tmp_path / "bad.txt", out=out, overwrite=True)
    assert (typed.read_text(), out.read_text()) == ("Sản suất thêm.", "Sản xuất thêm.")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("f >> f", "f: the output goes to this same file; write to another"),
        ("< f >> f", "standard input: the output goes to this same file; write to another"),
        ("f > f", "f: the output goes to this same file, and the shell has emptied it; write to another"),
        ("<&-", "standard input is closed; name a file"),
    ],
)
def test_a_slip_at_the_shell_is_refused(arguments, message, tmp_path):
    saved(tmp_path / "f", "Sản suất thêm.\n")
    command = f"'{Path(sys.executable).with_name('gecforge')}' correct model {arguments}"
    result = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (1, f"gecforge: {message}\n")


def test_out_takes_a_dash_but_no_suffix_that_lies(tmp_path, capsysbinary, monkeypatch):
    monkeypatch.chdir(tmp_path)
    typed = saved(tmp_path / "typed.txt", "Sản suất thêm.")
    commands.correct("vi", typed, out=Path("-"))
    assert capsysbinary.readouterr().out.decode() == "Sản xuất thêm."
    with pytest.raises(GecforgeError, match=r"out\.docx: a corrected file keeps its format"):
        commands.correct("vi", typed, out=tmp_path / "out.docx")
    assert list(tmp_path.iterdir()) == [typed]
