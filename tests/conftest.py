import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, settings

import gecforge
from gecforge.pipelines.beam import corpus_cache
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.languages.vi.resources import DATA

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
COMMAND = str(Path(sys.executable).with_name("gecforge"))
DOCUMENTS = (DATA / "sample.txt").read_text(encoding="utf-8").splitlines()
SENTENCES = [sentence.rstrip(".") + "." for document in DOCUMENTS for sentence in document.split(". ")]

ZH_TYPES = ("selection", "redundant", "missing", "order")
ZH_DOCUMENTS = (DATA.parents[1] / "zh/data/sample.txt").read_text(encoding="utf-8").splitlines()
ZH_SENTENCES = [own + "。" for document in ZH_DOCUMENTS for own in document.split("。") if own and "“" not in own]
# Of more than 40 syllables, and of more than 80 characters.
LONG_SENTENCES = {
    "vi": "Sau nhiều tháng chuẩn bị, nhóm học sinh của trường đã hoàn thành một chiếc máy lọc nước nhỏ cho bà con vùng "
    "lũ, và các em mong rằng trong năm tới chiếc máy ấy sẽ được đưa về những xã còn thiếu nước sạch ở miền núi.",
    "zh": "经过几个月的准备，这所学校的学生终于为山区的居民做出了一台小型净水器，他们希望在明年夏天到来之前，"
    "能把这台机器送到那些仍然缺少干净饮用水的村庄里去，让更多的孩子喝上放心的水。",
}

# Two test processes share two cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def corpora(tmp_path_factory):
    """In place of the user's own cache of cleaned corpora."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_cache, "_CORPORA", tmp_path_factory.mktemp("corpora"))
        yield corpus_cache._CORPORA


@pytest.fixture(scope="session")
def zh_demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("zh") / "dataset"
    gecforge.build(out=out, lang="zh")
    return out


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "dataset"
    gecforge.build(out=out)
    return out


@pytest.fixture(scope="session")
def news(shared, tmp_path_factory):
    """A build of two million syllables of real text."""
    out = tmp_path_factory.mktemp("news") / "dataset"
    gecforge.build(shared / "vi/text/news-0.jsonl.zst", out=out)
    return out


def run(*arguments, stdin=None, **options):
    command = [COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=300, **options)


def rows_of(folder, split="*"):
    paths = sorted(Path(folder).glob(f"data/{split}-*.parquet"))
    return [row for path in paths for row in pq.read_table(path).to_pylist()]


def with_later_columns(rows):
    """Rows that were stored before there were titles or positions, as they are read today."""
    return [dict.fromkeys(["title", "position", "paragraph"]) | row for row in rows]


def records_of(path):
    return [json.loads(line) for line in pa.input_stream(path).read().splitlines()]


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*/*")}


def tree_of(folder):
    """The bytes of every file below a folder, and None for every folder, by relative path."""
    paths = folder.rglob("*")
    return {path.relative_to(folder).as_posix(): path.read_bytes() if path.is_file() else None for path in paths}


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def recipe(**keys):
    return load_recipe("default", **keys)


def only(kind, *rules, **keys):
    """A recipe that puts one error of one type in every sentence."""
    keys = {"types": {kind: 1}, "clean": 0, "errors_per_sentence": [1], "rules": dict.fromkeys(rules, 1) or None} | keys
    return recipe(**keys)


def check_row(row, types=None):
    """The edits turn the text into the target, each changes something, and the labels say the same."""
    types = types or language("vi").TYPES
    text, pieces, read = row["text"], [], 0
    for edit in row["edits"]:
        assert read <= edit["start"] <= edit["end"] <= len(text)
        assert text[edit["start"] : edit["end"]] != edit["replacement"]
        pieces += [text[read : edit["start"]], edit["replacement"]]
        read = edit["end"]
    assert "".join(pieces) + text[read:] == row["target"]

    assert "".join(row["tokens"]) == "".join(text.split())
    spans, read = [], 0
    for token in row["tokens"]:
        start = text.index(token, read)
        read = start + len(token)
        spans.append((start, read))
    labels = [0] * len(spans)
    for edit in row["edits"]:
        covered = [at for at, (start, end) in enumerate(spans) if start < edit["end"] and edit["start"] < end]
        following = next((at for at, (_, end) in enumerate(spans) if end > edit["start"]), len(spans) - 1)
        for position, at in enumerate(covered or [following]):
            if edit["start"] < edit["end"] or not labels[at]:
                labels[at] = 1 + 2 * types.index(edit["type"]) + (position > 0)
    assert row["labels"] == labels
