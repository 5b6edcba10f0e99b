"""Runs the examples of the how-tos on rules and on `Corruptor`."""

import re
import shlex
from pathlib import Path

from conftest import write
from typer import Typer
from typer.testing import CliRunner

from gecforge.cli.corrupt import corrupt

HOW_TO = Path(__file__).parents[3] / "docs/how-to"
PAGES = "".join((HOW_TO / name).read_text("utf-8") for name in ("write-rules.md", "corrupt-in-python.md"))


def test_the_examples_do_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    app = Typer()
    app.command()(corrupt)
    commands = 0
    for kind, block in re.findall(r"```(toml|python|console)\n(.*?)```", PAGES, re.DOTALL):
        if named := re.match(r"# (\w+\.\w+)\n", block):
            Path(named[1]).write_text(block, encoding="utf-8")
        elif kind == "python":
            exec(block, {})
        else:
            command, *printed = block.splitlines()
            _, _, sentence, _, _, _, *arguments = shlex.split(command)
            result = CliRunner().invoke(app, [*arguments, str(write(tmp_path / "in.txt", [sentence]))])
            assert result.output.splitlines() == printed
            commands += 1
    assert commands == 3
