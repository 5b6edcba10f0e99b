"""A refused command leaves every output and work folder as it was, byte for byte."""

import re
import shlex
import shutil
import socket
from pathlib import Path
from typing import NamedTuple

import pytest
import typer.main
from conftest import DOCUMENTS, ZH_DOCUMENTS, tree_of, write
from hypothesis import example, given, settings
from hypothesis import strategies as st
from small_models import PAIRS
from stand_ins.sites import express_article

import gecforge
from gecforge.cli.commands import app
from gecforge.cli.main import _run
from gecforge.pipelines.beam import corpus_cache, runners
from gecforge.storage.staging import Draft

pytest_plugins = ["small_models"]


class Writer(NamedTuple):
    """A command that writes. Arguments are added at its end, where they replace earlier ones; IN/ is the inputs."""

    arguments: str  # with which it succeeds
    mistakes: list[str]  # each of which is refused
    changes: tuple[str, ...] = ()  # which are valid, and ask for another result


OUT = "--out results/new/out"
READING = ["--format jsonl", "--format nothing", "--encoding nothing", "--encoding ascii", "IN/absent.txt"]
TRAINING = ["--config absent.toml", "--config IN/broken.toml", "--minutes -1", "IN/absent", "--out IN/text.txt"]
TABLES = ["IN/absent", "--skip nothing", "--out IN/text.txt"]
DETECTION = [*TABLES, "IN/zh", "--gold IN/gold.m2"]
WRITERS = {
    "crawl": Writer(
        f"vnexpress --from-files IN/article.html {OUT}",
        ["--limit 3", "--since yesterday", "--lang zh", "--home nowhere", "--out IN/text.txt", "IN/absent.html"],
    ),
    "build": Writer(
        f"IN/text.txt {OUT} --shards 2",
        [
            *READING,
            *("IN/table.csv --text-column nothing", "IN/chinese.txt", "IN/broken.jsonl", "--lang zh", "--lang fr"),
            *("--recipe absent.toml", "--recipe IN/broken.toml", "--size 0", "--size 1000000", "--out IN/text.txt"),
            *("--dictionary IN/absent", "--exclude IN/absent.m2", "--backtranslate IN/absent", "--cache IN/text.txt"),
            *("--generator bad=IN/generators.py:fail", "--generator bad=IN/absent.py:f", "--cache caches/a --no-cache"),
            *("--generator bad=IN/generators.py:reverse", "--generator bad=IN/generators.py:leave"),
            "--proofread IN/absent",
            *("--dask DEAF", "--dask DEAF --workers 2", "-- --runner=DaskRunner", "-- --runner=DataflowRunner"),
            *("-- --regoin=x", "-- --runner=Nothing", "-- --direct_num_workers=two", "-- seed=3"),
        ],
        ("--seed 3", "--shards 3", "--source mine", "--cache caches/named/here"),
    ),
    "import": Writer(
        f"IN/pairs.tsv {OUT}",
        [*READING, "--split dev", "--validation 500", "--target-column 9", "--lang zh", "--exclude IN/absent.m2"],
        ("--changed-only",),
    ),
    "learn": Writer(f"IN/pairs.tsv {OUT}", [*READING, "--confusions -1", "--target-column 9", "--lang fr", "--out IN"]),
    "correct": Writer(
        f"{shlex.quote(str(Path(__file__).parent / 'stored/4/checker'))} IN/text.txt {OUT}",
        ["--out IN", "--out IN/text.txt", "--format absent", "--encoding klingon"],
    ),
    "publish": Writer(
        "IN/vi --to results/new/out",
        ["IN/absent", "--public", "--erase-history", "--license nobody=MIT", "--to IN/text.txt"],
    ),
    "restore": Writer(f"IN/release IN/text.txt {OUT}", [*READING, "IN/broken.jsonl", "--out IN/release"]),
    "train detector": Writer(f"IN/vi {OUT} --config IN/bilstm.toml", [*TRAINING, "IN/zh"], ("--seed 3", "--minutes 1")),
    "train corrector": Writer(
        f"IN/zh {OUT} --config IN/transformer.toml",
        [*TRAINING, "IN/vi", "--encoder IN/absent", "--start-from IN/absent"],
        ("--seed 3", "--minutes 1"),
    ),
    "experiment recipes": Writer(
        f"IN/text.txt {OUT} --recipe default --gold IN/pairs.tsv --config IN/bilstm.toml --rows 100",
        [
            *("--recipe absent.toml", "--gold IN/absent.tsv", "--false-alarms 5", "--corpus-format jsonl"),
            *("--config IN/no-encoder.toml", "--type-column 9", "IN/chinese.txt", "IN/absent.txt"),
        ],
        ("--seeds 2",),
    ),
    "experiment comparison": Writer(
        f"IN/vi {OUT} --baseline IN/bilstm.toml --skip mBERT --skip IDCNN --skip MHAL",
        [*DETECTION, "--baseline IN/broken.toml", "--glove IN/absent.txt", "--glove IN/narrow-vectors.txt"],
    ),
    "experiment ablation": Writer(
        f"IN/vi {OUT} --config IN/encoder.toml --skip LSTM --skip features",
        [*DETECTION, "--config IN/bilstm.toml", "--config IN/no-encoder.toml"],
    ),
    "experiment scaling": Writer(
        f"IN/vi IN/vi {OUT} --baseline IN/bilstm.toml --config IN/encoder.toml --skip MHAL",
        [*DETECTION, "--config IN/no-encoder.toml"],
    ),
    "experiment correction": Writer(
        f"IN/zh {OUT} --gold IN/gold.m2 --baseline IN/transformer.toml --skip BERT",
        [*TABLES, "IN/vi", "--gold IN/absent.m2", "--baseline IN/broken.toml"],
    ),
}
ONLY_PRINT = {"cluster", "corrupt", "show", "score", "evaluate", "detect", "export"}


def commands_in(group, above=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_in(command, (*above, name))
        else:
            yield " ".join((*above, name)), command


OPTIONS = {
    name: sorted(flag for parameter in command.params for flag in parameter.opts if flag.startswith("--"))
    for name, command in commands_in(typer.main.get_command(app))
}


def test_every_command_that_writes_is_tried():
    assert OPTIONS.keys() == WRITERS.keys() | ONLY_PRINT
    assert {name for name, flags in OPTIONS.items() if {"--out", "--to", "--overwrite"} & {*flags}} == WRITERS.keys()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("inputs")
    training = ["[training]", "epochs = 1", "batch = 64", "rate = 1e-2"]
    network = ["format_version = 1", "[network]", "width = 16"]
    for name, lines in {
        "text.txt": DOCUMENTS,
        "chinese.txt": ZH_DOCUMENTS,
        "table.csv": ["id,text", "1,Hôm nay tôi đi học ở trường làng."],
        "broken.jsonl": ["{text"],
        "broken.toml": ["[types"],
        "article.html": [express_article(0)],
        "generators.py": [
            "import sys",
            "def fail(sentences, seeds): raise ValueError('no')",
            "def reverse(sentences, seeds): return sentences[::-1]",
            "def leave(sentences, seeds): sys.exit()",
        ],
        "pairs.tsv": [
            "Hôm nay tôi đi hoc ở trường làng.\tHôm nay tôi đi học ở trường làng.",
            "Nhà may của anh sản xuất giấy trắng.\tNhà máy của anh sản xuất giấy trắng.",
        ],
        "zh.tsv": map("\t".join, PAIRS),
        "gold.m2": ["S 我们 去 公圆 。", "A 2 3|||S|||公园|||REQUIRED|||-NONE-|||0"],
        "narrow-vectors.txt": ["tôi 0.1 0.2 0.3"],
        "bilstm.toml": [*network, "hidden = 16", *training],
        "encoder.toml": [*network, "hidden = 16", f"encoder = '{small.encoder}'", *training],
        "no-encoder.toml": [*network, "hidden = 16", f"encoder = '{folder}/absent'", *training],
        "transformer.toml": [*network, "kind = 'transformer'", "heads = 2", "depth = 1", *training],
    }.items():
        write(folder / name, lines)
    gecforge.build(folder / "text.txt", out=folder / "vi", source="mine")
    gecforge.import_pairs(folder / "zh.tsv", out=folder / "zh", lang="zh", validation=2)
    gecforge.publish(folder / "vi", to=folder / "release")
    return folder


@pytest.fixture
def gecforge_says(inputs, tmp_path, monkeypatch):
    """Runs a command in this process, and gives its exit status or message."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(corpus_cache, "_CORPORA", tmp_path / "caches/corpora")
    monkeypatch.setattr(corpus_cache, "_SMALLEST_KEPT", 0)
    monkeypatch.setattr(runners, "_CONNECT_SECONDS", 0.2)

    def run(name, *additions):
        for_beam = [addition.removeprefix("-- ") for addition in additions if addition.startswith("-- ")]
        ours = [addition for addition in additions if not addition.startswith("-- ")]
        line = " ".join([name, WRITERS[name].arguments, *ours, *(["--", *for_beam] if for_beam else [])])
        line = re.sub(r"\bIN\b", str(inputs), line).replace("DEAF", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(SystemExit) as ended:
            _run(shlex.split(line))
        return ended.value.code

    with socket.socket() as deaf:  # It holds a port, and never listens.
        deaf.bind(("127.0.0.1", 0))
        yield run


def saved_states(run, name, tmp_path, monkeypatch):
    """Copies of `results` before a run, as a kill just before its first result is in place leaves it, and after it."""
    results = tmp_path / "results"
    results.mkdir()
    states = {"nothing": shutil.copytree(results, tmp_path / "nothing")}
    commit = Draft.commit

    def copy_first(draft):
        if "stopped" not in states:
            states["stopped"] = shutil.copytree(results, tmp_path / "stopped")
        commit(draft)

    with monkeypatch.context() as patch:
        patch.setattr(Draft, "commit", copy_first)
        assert not run(name)
    states["finished"] = shutil.copytree(results, tmp_path / "finished")
    # A crawl only adds to its folder, and a recipe or a corrected text is one file, so none has work to save.
    assert ("stopped" in states) == (name not in ("crawl", "learn", "correct"))
    return states


def mistypings(name):
    """One of the command's options, less a letter."""
    flags = [flag[:at] + flag[at + 1 :] for flag in OPTIONS[name] for at in range(2, len(flag))]
    return st.sampled_from([flag for flag in flags if flag not in OPTIONS[name]])


@pytest.mark.slow
@pytest.mark.parametrize("name", WRITERS)
def test_a_refused_command_changes_nothing(name, gecforge_says, inputs, tmp_path, monkeypatch):
    writer, results, caches = WRITERS[name], tmp_path / "results", tmp_path / "caches"
    states = saved_states(gecforge_says, name, tmp_path, monkeypatch)
    inputs_before = tree_of(inputs)

    def check(state, changes, mistakes):
        shutil.rmtree(results)
        shutil.copytree(states[state], results)
        if state == "nothing":
            shutil.rmtree(caches, ignore_errors=True)
        cached = tree_of(caches)
        overwrite = ["--overwrite"] if state == "finished" and "--overwrite" in OPTIONS[name] else []
        status = gecforge_says(name, *overwrite, *changes, *mistakes)
        assert status == 2 or (status and status.startswith("gecforge: ") and "\n" not in status)
        assert tree_of(results) == tree_of(states[state])
        # A corpus that was cleaned to its end serves the corrected command, so that alone may join the cache.
        whole = [index.parent for index in caches.rglob("corpus.json")]
        assert cached.items() <= tree_of(caches).items() and caches.exists() == bool(whole)
        for added in (caches / path for path in tree_of(caches).keys() - cached.keys()):
            assert any(added.is_relative_to(corpus) or corpus.is_relative_to(added) for corpus in whole)

    changes = st.lists(st.sampled_from(writer.changes), max_size=2) if writer.changes else st.just([])
    mistakes = st.lists(st.sampled_from(writer.mistakes), min_size=1, max_size=2, unique=True)
    refused = mistakes | mistakes.flatmap(lambda some: mistypings(name).map(lambda flag: [*some[1:], flag]))
    prop = given(st.sampled_from(sorted(states)), changes, refused)(check)
    for state in states:
        for mistake in writer.mistakes:
            prop = example(state, [], [mistake])(prop)
    settings(max_examples=20)(prop)()
    assert {path: data for path, data in tree_of(inputs).items() if "__pycache__" not in path} == {
        path: data for path, data in inputs_before.items() if "__pycache__" not in path
    }
