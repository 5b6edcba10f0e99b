"""The manual: its links, what it covers, and its tutorial."""

import os
import re
from functools import cache
from pathlib import Path

import pytest
from conftest import COMMAND
from installs import ROOT, done
from markdown_it import MarkdownIt
from typer.main import get_command

import gecforge
from gecforge.checking.documents.formats import FORMATS
from gecforge.cli.commands import app

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links_of(page):
    """Give the file and the anchor of each relative link or picture."""
    for token in tokens_of(page):
        for child in token.children or ():
            address = child.attrs.get("href") or child.attrs.get("src")
            if address and "://" not in address:
                file, _, anchor = address.partition("#")
                yield (page.parent / file).resolve() if file else page, anchor


def anchors_of(page):
    """Name the headings as GitHub does."""
    tokens = tokens_of(page)
    headings = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings}


def commands_under(group):
    for command in getattr(group, "commands", {}).values():
        yield command
        yield from commands_under(command)


def test_every_link_and_anchor_resolves():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert not broken


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    assert set(DOCS.rglob("*.md")) - {target for target, _ in links_of(index)} == {index}


def test_every_command_option_and_public_name_is_documented():
    words = {word for page in DOCS.rglob("*.md") for word in re.findall(r"[\w-]+", page.read_text("utf-8"))}
    commands = list(commands_under(get_command(app)))
    options = [each.opts for command in commands for each in command.params if each.param_type_name == "option"]
    assert options and not [spellings for spellings in options if words.isdisjoint(spellings)]
    assert not {*gecforge.__all__, *(command.name for command in commands)} - words


def test_every_format_of_documents_is_documented_with_its_suffixes():
    quoted = set(re.findall(r"`([^`]+)`", (DOCS / "reference/documents.md").read_text("utf-8")))
    assert not {*FORMATS, *(suffix for format in FORMATS.values() for suffix in format.suffixes.split())} - quoted


@pytest.mark.slow
def test_the_tutorial_ends_in_a_corrected_file(tmp_path):
    _install, *steps = (token.content for token in tokens_of(DOCS / "tutorial.md") if token.info == "sh")
    path = os.pathsep.join([str(Path(COMMAND).parent), os.environ["PATH"]])
    done("bash", "-eo", "pipefail", "-c", "".join(steps), cwd=tmp_path, env=os.environ | {"PATH": path})
    note = (tmp_path / "note.md").read_text("utf-8")
    meant = note.replace("truờng", "trường").replace("đuợc", "được").replace("nguời", "người")
    assert note != meant == (tmp_path / "corrected.md").read_text("utf-8")
