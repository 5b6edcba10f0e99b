import json
import random
import shutil
import unicodedata
from collections import Counter
from itertools import combinations

import pyarrow.parquet as pq
import pytest
from conftest import DOCUMENTS, SENTENCES, check_row, files_of, only, recipe, rows_of, run, write

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.beam import job
from gecforge.storage.dataset import read_manifest

HALVES = {"validation": {"share": 0.25}, "test": {"share": 0.25}}


def test_the_manifest_tells_the_truth(demo):
    manifest = read_manifest(demo)
    assert (manifest.format_version, manifest.documents, manifest.dropped) == (6, len(DOCUMENTS), {})
    assert sorted(row["target"] for row in rows_of(demo)) == sorted(SENTENCES)
    assert {path.name for path in demo.iterdir()} == {"data", "dictionary", "manifest.json", "README.md", "report.html"}
    for name, split in manifest.splits.items():
        rows = rows_of(demo, name)
        assert (split.rows, split.clean) == (len(rows), sum(not row["edits"] for row in rows))
        assert split.rules == Counter(edit["rule"] for row in rows for edit in row["edits"])
        metadata = json.loads(pq.read_schema(demo / split.shards[0].path).metadata[b"gecforge"])
        assert metadata == {"format_version": 3, "lang": "vi", "labels": manifest.labels}


@pytest.mark.parametrize("built", ["demo", pytest.param("news", marks=pytest.mark.slow)])
def test_every_row_is_exact(request, built):
    rows = rows_of(request.getfixturevalue(built))
    assert len({row["id"] for row in rows}) == len({row["target"] for row in rows}) == len(rows)
    for row in rows:
        check_row(row)


@pytest.mark.slow
def test_no_document_is_in_two_splits(news):
    documents = [{row["document"] for row in rows_of(news, split)} for split in ("train", "validation", "test")]
    assert all(first and second and not first & second for first, second in combinations(documents, 2))


@pytest.mark.slow
def test_workers_order_files_and_partitions_change_nothing(tmp_path, monkeypatch):
    records = [json.dumps({"id": at, "text": text}) for at, text in enumerate(DOCUMENTS + DOCUMENTS[:5])]
    first = gecforge.build(write(tmp_path / "all.jsonl", records), out=tmp_path / "one", workers=1)
    random.Random(0).shuffle(records)
    for part in range(3):
        write(tmp_path / "parts" / f"{part}.jsonl", records[part::3])
    monkeypatch.setattr(job, "_PARTITION_BYTES", 2000)
    gecforge.build(tmp_path / "parts", out=tmp_path / "many", workers=1)
    monkeypatch.setattr(job, "_WIDEST_SHUFFLE", 2)
    gecforge.build(tmp_path / "parts", out=tmp_path / "two-rounds", workers=1)
    assert files_of(tmp_path / "one") == files_of(tmp_path / "two-rounds")
    monkeypatch.setattr(job, "_WIDEST_SHUFFLE", 64)
    second = gecforge.build(tmp_path / "parts", out=tmp_path / "two", workers=2)
    assert files_of(tmp_path / "one") == files_of(tmp_path / "many") == files_of(tmp_path / "two")
    assert first.model_dump(exclude={"inputs"}) == second.model_dump(exclude={"inputs"})
    assert first.dropped["duplicate"].count == 20


def test_a_template_stays_in_one_split(tmp_path):
    stubs = [f"Xã Tân {name} có {count} hộ dân." for name in ("An", "Lập Đông", "Phú") for count in range(20)]
    manifest = gecforge.build(write(tmp_path / "in.txt", stubs), out=tmp_path / "out", recipe=recipe(splits=HALVES))
    assert list(manifest.splits) == ["train"]
    assert 15 < manifest.dropped["template-in-another-split"].count == len(stubs) - manifest.splits["train"].rows


def test_only_training_text_is_counted(tmp_path):
    gecforge.build(out=tmp_path / "out", recipe=recipe(splits=HALVES))
    counts = dict(
        line.split("\t") for line in (tmp_path / "out/dictionary/syllables.tsv").read_text("utf-8").splitlines()
    )
    assert int(counts["và"]) == sum(row["target"].split().count("và") for row in rows_of(tmp_path / "out", "train"))


def test_sizes_are_nested_and_share_their_held_out_rows(tmp_path):
    for size in (30, 60, 200):
        gecforge.build(out=tmp_path / str(size), size=size, recipe=recipe(variants=2))
    small, middle, large = (
        {json.dumps(row) for row in rows_of(tmp_path / size, "train")} for size in ("30", "60", "200")
    )
    assert small < middle < large and list(map(len, (small, middle, large))) == [30, 60, 200]
    assert rows_of(tmp_path / "30", "[tv][ea][sl]*") == rows_of(tmp_path / "200", "[tv][ea][sl]*") != []


def test_too_small_a_corpus_says_by_how_much(demo, tmp_path):
    rows = read_manifest(demo).splits["train"].rows
    with pytest.raises(GecforgeError, match=f"gives {rows} train rows, {1000 - rows} fewer than the 1,000"):
        gecforge.build(out=tmp_path / "out", size=1000)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_papers_sizes_and_mix(shared, tmp_path):
    manifest = gecforge.build(shared / "vi/text", out=tmp_path / "paper", recipe="paper")
    paper = {
        "train": (25000, 10000, [3762, 4461, 4362, 5629, 4946]),
        "validation": (3500, 1500, [410, 505, 545, 668, 615]),
        "test": (2000, 900, [228, 283, 306, 377, 351]),
    }
    for name, (rows, clean, errors) in paper.items():
        split = manifest.splits[name]
        reached = [split.types[kind] for kind in ("conjunction", "preposition", "correlative", "order", "syllable")]
        assert (split.rows, split.clean) == (rows, pytest.approx(clean, rel=0.01))
        assert [n / sum(reached) for n in reached] == pytest.approx([n / sum(errors) for n in errors], abs=0.02)
    assert "tone-dropped" not in manifest.splits["train"].rules


def test_a_newsrooms_phrases_are_made_and_never_stay_in_a_target(tmp_path):
    right = [f"Bác sĩ {name} đã chẩn đoán bệnh cho {count} người." for name in ("An", "Bình") for count in range(2, 9)]
    wrong = ["Bác sĩ chuẩn đoán sai cho bệnh nhân.", "Hai xã đã sát nhập vào năm ngoái."]
    brand = "Cửa hàng Bách hóa Xanh mở cửa từ sáng sớm."
    source = write(tmp_path / "in.txt", [*right, *wrong, brand])
    listed = [{"right": "chẩn đoán", "wrong": "chuẩn đoán"}, {"right": "tham quan", "wrong": "thăm quan"}]
    newsroom = recipe(confusions=listed, protect=["Bách hóa Xanh"], clean=0)
    gecforge.build(source, out=tmp_path / "plain", cache=tmp_path / "cache")
    manifest = gecforge.build(source, out=tmp_path / "out", recipe=newsroom, cache=tmp_path / "cache")
    rows = rows_of(tmp_path / "out")
    assert not {row["target"] for row in rows} & set(wrong) and manifest.dropped["listed-wrong-phrase"].count == 2
    made = sum("chuẩn đoán" in row["text"] for row in rows)
    assert made == manifest.rules["chẩn đoán > chuẩn đoán"].made > 0.8 * (len(rows) - 1)
    assert manifest.rules["tham quan > thăm quan"].made == 0
    assert all("Bách hóa Xanh" in row["text"] for row in rows if row["target"] == brand)
    with pytest.raises(GecforgeError, match="each holds a phrase that is listed as wrong"):
        gecforge.build(write(source, wrong), out=tmp_path / "none", recipe=newsroom)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_a_function_shares_a_build_with_the_rules_and_its_repeats_are_counted(tmp_path, workers):
    def shout(sentences, seeds):
        return [sentence[:-1] + "!" for sentence in sentences]

    shared = recipe(generators={"shout": 0.5}, variants=3, clean=0)
    manifest = gecforge.build(out=tmp_path / "out", recipe=shared, generators={"shout": shout}, workers=workers)
    rows = rows_of(tmp_path / "out")
    assert (
        len({row["text"] for row in rows})
        == len(rows)
        == 3 * len(SENTENCES) - manifest.dropped["repeated-variant"].count
    )
    assert 0.2 * len(rows) < manifest.rules["shout"].made == sum(row["text"].endswith("!") for row in rows)


def test_options_that_contradict_each_other_are_refused(tmp_path):
    for options, message in [
        ({"dask": "tcp://127.0.0.1:1", "beam_options": ["--runner=DataflowRunner"]}, "different runners"),
        ({"dask": "tcp://127.0.0.1:1", "workers": 2}, "--workers is for a local build"),
        ({"size": 0}, "size must be 1 or more"),
        ({"skip_bad": 10_001}, "from 0 to 10,000"),
    ]:
        with pytest.raises(GecforgeError, match=message):
            gecforge.build(out=tmp_path / "out", **options)
    refused = run("build", "--out", tmp_path / "out", "--cache", tmp_path / "cache", "--no-cache")
    assert refused.returncode == 1 and "contradict" in refused.stderr and not list(tmp_path.iterdir())


def test_a_shortfall_is_reported(tmp_path):
    manifest = gecforge.build(out=tmp_path / "out", recipe=only("syllable", types={"correlative": 1, "syllable": 1}))
    assert any(line.startswith("train") and "are correlative" in line for line in manifest.shortfalls)


def test_too_few_errors_in_a_row_are_reported(demo, tmp_path):
    manifest = gecforge.build(out=tmp_path / "out", recipe=only("order", errors_per_sentence=[0] * 9 + [1]))
    assert any("errors in a wrong row, where the recipe asks for 10.00" in line for line in manifest.shortfalls)
    assert not any("errors in a wrong row" in line for line in read_manifest(demo).shortfalls)


def test_no_shard_or_split_is_empty(tmp_path):
    source = write(tmp_path / "in.txt", [" ".join(SENTENCES[:3])])
    manifest = gecforge.build(source, out=tmp_path / "out", shards=8)
    assert [[shard.rows for shard in split.shards] for split in manifest.splits.values()] == [[1, 1, 1]]
    assert len(list((tmp_path / "out/data").iterdir())) == 3


def test_variants_that_repeat_are_dropped_and_counted(tmp_path):
    source = write(tmp_path / "in.txt", ["Con mèo đang ngủ."])
    manifest = gecforge.build(source, out=tmp_path / "out", recipe=only("conjunction", variants=4))
    assert (len(rows_of(tmp_path / "out")), manifest.dropped["repeated-variant"].count) == (1, 3)
    assert manifest.refused == {"no-site": 1}


@pytest.mark.slow
def test_a_dataset_is_replaced_whole_and_only_when_asked(tmp_path):
    out, source = tmp_path / "out", write(tmp_path / "in.txt", DOCUMENTS[:2])
    gecforge.build(out=out, shards=5)
    before = files_of(out)
    with pytest.raises(GecforgeError, match="pass --overwrite"):
        gecforge.build(source, out=out)
    with pytest.raises(GecforgeError, match="too small"):
        gecforge.build(source, out=out, overwrite=True, size=99)
    with pytest.raises(GecforgeError, match="holds the input"):
        gecforge.build(out, out=out, overwrite=True)
    assert files_of(out) == before
    gecforge.build(tmp_path, out=out, overwrite=True)
    assert len(rows_of(out)) == 8 and sorted(path.name for path in tmp_path.iterdir()) == ["in.txt", "out"]


def test_other_files_are_never_replaced(tmp_path):
    notes = write(tmp_path / "out" / "notes.txt", ["mine"])
    with pytest.raises(GecforgeError, match="not a gecforge dataset"):
        gecforge.build(out=notes.parent, overwrite=True)
    assert notes.read_text() == "mine\n"


def test_a_dictionary_can_be_reused_and_edited(demo, tmp_path):
    source = write(tmp_path / "in.txt", ["Nhà máy sản xuất giấy."])
    gecforge.build(source, out=tmp_path / "same", dictionary=demo)
    assert files_of(tmp_path / "same")["syllables.tsv"] == files_of(demo)["syllables.tsv"]
    header = "syllable\tconfusion\trule\tcount\tweight"
    table = write(tmp_path / "own.tsv", [header, "xuất\tsuất\tinitial-regional\t1\t1"])
    gecforge.build(
        source,
        out=tmp_path / "own",
        dictionary=table,
        recipe=only("syllable", "initial-regional", dictionary={"floor": 5, "outside": 0}),
    )
    assert [row["text"] for row in rows_of(tmp_path / "own")] == ["Nhà máy sản suất giấy."]
    with pytest.raises(GecforgeError, match=r"own\.tsv: unknown rule"):
        gecforge.build(source, out=tmp_path / "bad", dictionary=write(table, [header, "xuất\tsuất\tlisp\t1\t1"]))


@pytest.mark.slow
def test_legacy_files_give_the_rows_of_clean_copies(shared, tmp_path):
    for path in (shared / "vi/legacy").iterdir():
        text = path.read_text(encoding="utf-16").replace("Ð", "Đ").replace("&gt;", ">")
        write(tmp_path / "clean" / path.name, unicodedata.normalize("NFC", text).splitlines())
    gecforge.build(shared / "vi/legacy", out=tmp_path / "from-legacy")
    gecforge.build(tmp_path / "clean", out=tmp_path / "from-clean")
    assert len(rows_of(tmp_path / "from-clean")) > 300
    assert rows_of(tmp_path / "from-legacy") == rows_of(tmp_path / "from-clean")


def test_a_later_format_is_refused(demo, tmp_path):
    manifest = shutil.copytree(demo, tmp_path / "later") / "manifest.json"
    manifest.write_text(manifest.read_text("utf-8").replace('"format_version": 6', '"format_version": 99', 1), "utf-8")
    with pytest.raises(GecforgeError, match="from a later gecforge: format_version"):
        gecforge.Corruptor(dictionary=manifest.parent)
