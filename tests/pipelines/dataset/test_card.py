import duckdb
import pandas
import polars
from conftest import DOCUMENTS, rows_of, write
from stand_ins.hub import card_faults
from stand_ins.published import load

import gecforge
from gecforge.pipelines.dataset.card import card
from gecforge.pipelines.dataset.licenses import license_fields
from gecforge.schemas.manifest import RuleCounts, Source
from gecforge.storage.dataset import read_manifest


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


def test_the_card_counts_each_rule_and_names_those_that_made_nothing(demo):
    rules = {"tone-dropped": RuleCounts(made=1200, refused=7), "a|b → c": RuleCounts(made=0, refused=3)}
    text = card({"default": read_manifest(demo).model_copy(update={"rules": rules})})
    assert "| tone-dropped | 1,200 | 7 |" in text
    assert "These made nothing:\n\n- a\\|b → c (3 refused)\n" in text


def test_cc0_is_the_hubs_with_or_without_its_version():
    assert license_fields(["CC0", "CC0 1.0"]) == {"license": ["cc0-1.0"]}


def test_licences_that_the_hub_does_not_list_get_a_name(demo):
    sources = [Source(name=None, license=license, rows=1) for license in ("MIT", "Public domain")]
    text = card({"default": read_manifest(demo).model_copy(update={"sources": sources})})
    assert "license_name: mit-and-public-domain\n" in text
    assert card_faults(text) == []
    assert card_faults(text.replace("license_name", "name"))
