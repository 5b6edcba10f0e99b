import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import datasets
import duckdb
import mlcroissant
import numpy as np
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_DOCUMENTS, recipe, rows_of, run, write
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright
from stand_ins.hub import serving

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.dataset.exporting import FORMATS
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.releases.rights import Rights, public_url
from gecforge.pipelines.releases.withholding import restored, withheld
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.m2 import read_m2
from gecforge.schemas.rows import EDIT
from gecforge.storage.dataset import read_manifest

NEWS = DOCUMENTS[20:]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda folder, *name, **options: datasets.load_dataset(
        str(folder), *name, cache_dir=str(tmp_path / "cache"), **options
    )


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Wikipedia, and news with a dropped line and a duplicate."""
    folder = tmp_path_factory.mktemp("mixed")
    wiki = [
        {"id": at, "source": "viwiki", "license": "CC BY-SA 4.0", "text": text}
        for at, text in enumerate(DOCUMENTS[:20])
    ]
    news = [
        {
            "id": f"n{at}",
            "source": "vnexpress",
            "url": f"https://example.org/{at}",
            "license": "All rights reserved",
            "text": text,
        }
        for at, text in enumerate([*NEWS, NEWS[0] + "\nTin riêng của báo"])
    ]
    for name, records in (("wiki", wiki), ("news", news)):
        write(folder / f"in/{name}.jsonl", map(json.dumps, records))
    gecforge.build(folder / "in", out=folder / "built", recipe=recipe(variants=2), shards=2)
    return folder


def everything_in(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return "\n".join(
        str(pq.read_table(own).to_pylist()) if own.suffix == ".parquet" else own.read_text("utf-8") for own in files
    )


def test_a_build_loads_everywhere_even_when_rebuilt(load, tmp_path):
    out = tmp_path / "out"
    for documents, shards in ((DOCUMENTS, 3), (DOCUMENTS[::2], 3), (DOCUMENTS[:1], 1)):
        manifest = gecforge.build(write(tmp_path / "in.txt", documents), out=out, shards=shards, overwrite=True)
        loaded, rows = load(out), rows_of(out, "train")
        assert {name: len(own) for name, own in loaded.items()} == {
            name: own.rows for name, own in manifest.splits.items()
        }
        assert loaded["train"].to_list() == rows == list(load(out, streaming=True)["train"])
    assert loaded["train"].features["labels"].feature.names == manifest.labels
    files, texts = str(out / "data/train-*.parquet"), [row["text"] for row in rows]
    assert (
        list(pandas.read_parquet(next(out.glob("data/train-*")))["text"])
        == texts
        == list(polars.read_parquet(files)["text"])
    )
    assert [text for (text,) in duckdb.execute("select text from read_parquet(?)", [files]).fetchall()] == texts
    assert "on purpose" in (out / "README.md").read_text("utf-8")


def test_news_stays_out_of_a_release_and_comes_back_exactly(mixed, load, tmp_path):
    release = gecforge.publish(mixed / "built", to=tmp_path / "release")
    published, built = everything_in(tmp_path / "release"), rows_of(mixed / "built")
    closed = [row for row in built if row["source"] == "vnexpress"]
    assert "Tin riêng" in everything_in(mixed / "built") and len(closed) > 100
    assert not [
        own
        for row in closed
        for own in (row["text"], row["target"], "Tin riêng", str(mixed), "news.jsonl")
        if own in published
    ]
    assert "https://example.org/3" in published and "CC BY-SA 4.0" in (tmp_path / "release/README.md").read_text(
        "utf-8"
    )
    assert rows_of(tmp_path / "release") == [row for row in built if row not in closed]
    assert len(load(tmp_path / "release")["train"]) == release.configs["default"].splits["train"].rows

    assert (
        gecforge.restore(tmp_path / "release", write(tmp_path / "crawl.txt", NEWS), out=tmp_path / "whole")
        == (len(closed),) * 2
    )
    assert rows_of(tmp_path / "whole") == built
    result = run("restore", tmp_path / "release", write(tmp_path / "crawl.txt", NEWS[1:]), "--out", tmp_path / "part")
    assert f"found {len(closed) - 8} of the {len(closed)} withheld" in result.stdout
    assert rows_of(tmp_path / "part") == [row for row in built if row["target"] not in NEWS[0]]


@given(st.lists(st.sampled_from([*ZH_DOCUMENTS[:5], "", "好"]), min_size=1, max_size=4), st.integers(0, 9))
def test_withholding_can_be_undone(sentences, epoch):
    rows = gecforge.Corruptor("zh")(sentences, epoch)
    again = restored(language("zh"), withheld(rows, np.arange(len(rows))), rows["target"].combine_chunks())
    assert again.to_pylist() == rows.to_pylist()


@pytest.mark.parametrize(
    "source, own, declared, expected",
    [
        ("blog", "cc-by 4.0", [], "cc-by 4.0"),
        ("blog", "CC BY-NC-ND 4.0", [], None),
        ("blog", "not CC BY 4.0", [], None),
        ("wikipedia", None, [], "CC BY-SA 4.0"),
        ("blog", None, ["MIT"], None),
        (None, None, ["MIT"], "MIT"),
        (None, "All rights reserved", ["MIT"], None),
        ("blog", "All rights reserved", ["blog=Our terms"], "Our terms"),
    ],
)
def test_which_text_may_go_out(source, own, declared, expected):
    assert Rights.of(declared, [(source, own), (None, None)]).license(source, own) == expected


def test_no_path_or_token_is_published(tmp_path):
    origin = {
        "id": "/home/me/notes/a.txt",
        "source": "mine",
        "url": "https://me:pw@example.org/a?id=3&access_token=hf_abc",
    }
    gecforge.build(write(tmp_path / "in.jsonl", [json.dumps(origin | {"text": DOCUMENTS[0]})]), out=tmp_path / "built")
    with pytest.raises(GecforgeError, match=r"covers no rows.*the sources: mine"):
        gecforge.publish(tmp_path / "built", to=tmp_path / "release", license="CC BY 4.0")
    gecforge.publish(tmp_path / "built", to=tmp_path / "release", license="mine=CC BY 4.0")
    row = rows_of(tmp_path / "release")[0]
    assert (row["document"], row["url"], row["license"]) == ("a.txt", "https://example.org/a?id=3", "CC BY 4.0")
    assert public_url("file:///home/me/a.txt") is None


def test_several_datasets_are_configs_with_croissant(demo, zh_demo, load, tmp_path):
    result = run("publish", f"vi={demo}", f"zh={zh_demo}", "--to", tmp_path / "release", "--dry-run")
    assert "zh/data/train-00000-of-00001.parquet" in result.stdout and list(tmp_path.iterdir()) == []
    gecforge.publish({"vi": demo, "zh": zh_demo}, to=tmp_path / "release")
    assert load(tmp_path / "release", "zh")["train"].to_list() == rows_of(zh_demo, "train")
    described = mlcroissant.Dataset(tmp_path / "release/croissant.json")
    assert [own["vi-train/text"].decode() for own in described.records("vi-train")] == [
        row["text"] for row in rows_of(demo, "train")
    ]


def test_a_damaged_shard_stops_a_release(demo, tmp_path):
    shard = next(shutil.copytree(demo, tmp_path / "built").glob("data/train-*"))
    stored = bytearray(shard.read_bytes())
    stored[100] ^= 1
    shard.write_bytes(stored)
    with pytest.raises(GecforgeError, match="checksum is not the manifest's"):
        gecforge.publish(tmp_path / "built", to=tmp_path / "release")
    assert not (tmp_path / "release").exists()


def test_an_upload_is_one_private_commit_or_none(mixed, demo, tmp_path):
    with serving() as hub:
        settings = {
            "ENDPOINT": hub.address,
            "TOKEN": "hf_made_up",
            "HOME": str(tmp_path),
            "HUB_DISABLE_XET": "1",
            "HUB_OFFLINE": "0",
        }
        options = {"env": os.environ | {f"HF_{name}": value for name, value in settings.items()}, "cwd": tmp_path}
        hub.room = 2
        failed = run("publish", mixed / "built", "--to", "me/errors", **options)
        assert (failed.returncode, hub.commits, hub.files, hub.private) == (1, 0, {}, True)
        assert "the upload failed" in failed.stderr and "Traceback" not in failed.stderr and hub.blobs
        hub.room = 1000
        assert run("publish", mixed / "built", "--to", "me/errors", **options).returncode == 0
        local = gecforge.publish(mixed / "built", to=tmp_path / "copy")
        assert hub.commits == 1 and hub.files.keys() == local.files.keys()
        assert hub.files["manifest.json"] == (tmp_path / "copy/manifest.json").read_bytes()
        assert not any(b"hf_made_up" in own or bytes(tmp_path.parent) in own for own in hub.files.values())
        assert "pass --overwrite" in run("publish", demo, "--to", "me/errors", **options).stderr
        run("publish", demo, "--to", "hf://me/errors", "--overwrite", **options)
        assert hub.commits == 2 and not any(name.startswith("withheld") for name in hub.files)
        hub.private = False
        assert "is public; pass --public" in run("publish", demo, "--to", "me/errors", "--overwrite", **options).stderr


@pytest.mark.parametrize("built", ["demo", "zh_demo"])
def test_exported_m2_is_scored_here_and_by_errant(request, built, tmp_path):
    folder, gold = request.getfixturevalue(built), tmp_path / "gold.m2"
    gold.write_text(run("export", folder, "--format", "m2").stdout, encoding="utf-8")
    rows = rows_of(folder, "train")
    edits = sum(len(row["edits"]) for row in rows)
    total = gecforge.score([row["target"] for row in rows], gold, segmentation="characters").total
    assert total.f05 > 97 and total.gold >= 0.95 * edits
    compare = [Path(sys.executable).with_name("errant_compare"), "-hyp", gold, "-ref", gold]
    assert f"{edits}\t0\t0\t1.0" in subprocess.run(compare, capture_output=True, text=True).stdout
    gecforge.import_pairs(gold, out=tmp_path / "back", lang=read_manifest(folder).lang)
    assert [row["target"].replace(" ", "") for row in rows_of(tmp_path / "back")] == [
        row["target"].replace(" ", "") for row in rows
    ]


PIECES = st.lists(
    st.sampled_from(["nhà", "máy", " ", "  ", ".", ",", "1", "|", "我们", "公", "园", "e\u0301"]), max_size=8
)


@given(st.sampled_from(["vi", "zh"]), st.lists(st.tuples(PIECES.map("".join), PIECES.map("".join)), min_size=1))
def test_the_edits_of_any_m2_lead_to_the_targets_tokens(lang, pairs):
    spoken, (texts, targets) = language(lang), zip(*pairs, strict=True)
    edits = [[edit._asdict() for edit in own] for own in edits_between(spoken, texts, targets)]
    rows = pa.table({"text": texts, "target": targets, "edits": pa.array(edits, pa.list_(EDIT))})
    written, _ = FORMATS["m2"]
    found = [own.corrected(own.annotations[0]) for own in read_m2(written(spoken, rows).splitlines(), "exported")]
    assert found == [spoken.tokenize(Text.of([target])).spans.to_strings() for target in targets]


def test_the_other_exports(demo, tmp_path):
    rows, labels = rows_of(demo, "train"), read_manifest(demo).labels
    blocks = "".join(gecforge.export(demo, "CoNLL")).split("\n\n")
    assert [line.split("\t") for line in blocks[1].splitlines()] == [
        [own, labels[at]] for own, at in zip(rows[1]["tokens"], rows[1]["labels"], strict=True)
    ]
    assert [json.loads(line)["edits"] for line in "".join(gecforge.export(demo, "jsonl")).splitlines()] == [
        row["edits"] for row in rows
    ]
    pairs = [{"text": start + SENTENCES[0], "target": SENTENCES[0] + " |"} for start in ('=1+"', '"')]
    gecforge.import_pairs(write(tmp_path / "pairs.jsonl", map(json.dumps, pairs)), out=tmp_path / "odd")
    cells = list(csv.reader(io.StringIO("".join(gecforge.export(tmp_path / "odd", "tsv"))), delimiter="\t"))
    assert cells == [[" " + pair["text"], pair["target"]] for pair in pairs]
    gold = write(tmp_path / "odd.m2", gecforge.export(tmp_path / "odd", "m2"))
    assert gecforge.score([pair["target"] for pair in pairs], gold, segmentation="gold").total.recall == 100


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_report_in_a_browser(tmp_path):
    attack = "<script>document.title = 1</script><img src=x>"
    lines = [f"{own[:-1]} của của.\t{own}" for own in SENTENCES[:5]] + [
        f"Nhà máy {attack} xuất sản giấy.\tNhà máy {attack} sản xuất giấy."
    ]
    gecforge.import_pairs(write(tmp_path / "pairs.tsv", lines), out=tmp_path / "out", source=attack)
    with sync_playwright() as driver:
        page, requests = (
            driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(
                viewport={"width": 360, "height": 700}
            ),
            [],
        )
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "out/report.html").as_uri())
        shown = page.locator("#examples li:visible")
        assert shown.count() == 6 and page.evaluate("document.documentElement.scrollWidth") == 360
        page.select_option("#type", "order")
        assert shown.count() == 1 and attack in shown.inner_text() and page.title() == "Vietnamese errors: 6 rows"
        page.select_option("#type", "")
        page.fill("#search", "CỦA CỦA")
        assert (shown.count(), page.inner_text("#shown"), len(requests)) == (5, "5 shown", 1)
    assert "<script>" not in (tmp_path / "out/README.md").read_text("utf-8").replace("\\<", "")
