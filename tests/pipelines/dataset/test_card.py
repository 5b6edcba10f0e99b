import duckdb
import pandas
import polars
import pytest
from conftest import DOCUMENTS, rows_of, write
from stand_ins.hub import card_faults
from stand_ins.published import load

import gecforge
from gecforge.pipelines.dataset.card import card
from gecforge.pipelines.dataset.licenses import by_license, license_fields
from gecforge.pipelines.dataset.manifest import manifest_of
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.manifest import Source
from gecforge.storage.dataset import read_manifest


@pytest.mark.slow
def test_a_build_loads_everywhere_even_when_rebuilt(tmp_path):
    out = tmp_path / "out"
    for documents, shards in ((DOCUMENTS, 3), (DOCUMENTS[::2], 3), (DOCUMENTS[:1], 1)):
        manifest = gecforge.build(write(tmp_path / "in.txt", documents), out=out, shards=shards, overwrite=True)
        loaded = load(out, cache_dir=tmp_path / "cache")
        rows = rows_of(out, "train")
        assert loaded.num_rows == {name: split.rows for name, split in manifest.splits.items()}
        assert loaded["train"].to_list() == rows == list(load(out, streaming=True)["train"])
    assert loaded["train"].features["labels"].feature.names == manifest.labels
    files = str(out / "data/train-*.parquet")
    texts = [row["text"] for row in rows]
    assert list(pandas.read_parquet(next(out.glob("data/train-*")))["text"]) == texts
    assert list(polars.read_parquet(files)["text"]) == texts
    assert [text for (text,) in duckdb.execute("select text from read_parquet(?)", [files]).fetchall()] == texts
    assert "on purpose" in (out / "README.md").read_text("utf-8")


def test_users_names_stay_text(demo):
    sources = [Source(name="a|b <script>", license="[x](y)", rows=1200)]
    text = card({"default": read_manifest(demo).model_copy(update={"sources": sources})})
    assert "| \\[x\\](y) | Not known to be open: ask the owner | a\\|b \\<script\\> | 1,200 |" in text


def test_spellings_of_one_licence_are_one_licence():
    groups = by_license(Source(name=name, license=name, rows=1) for name in ("CC0", "CC0 1.0"))
    assert [(group.name, group.rows) for group in groups] == [("CC0-1.0", 2)]
    assert license_fields(groups) == {"license": ["cc0-1.0"]}


def test_the_licence_of_the_smallest_of_many_sources_is_named():
    tally = Tally()
    for number in range(300):
        tally.add("source", f"blog {number}", "MIT" if number else "CC BY-NC 4.0", count=1 + number)
    groups = by_license(manifest_of("vi", tally).sources)
    assert [(group.name, group.rows) for group in groups] == [("MIT", sum(range(2, 301))), ("CC-BY-NC-4.0", 1)]


def test_licences_that_the_hub_does_not_list_get_a_name(demo):
    sources = [Source(name=None, license=license, rows=1) for license in ("MIT", "Public domain")]
    text = card({"default": read_manifest(demo).model_copy(update={"sources": sources})})
    assert "license_name: mit-and-public-domain\n" in text
    assert card_faults(text) == []
    assert card_faults(text.replace("license_name", "name"))
