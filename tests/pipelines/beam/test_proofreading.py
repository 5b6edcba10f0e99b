"""`build --proofread` and the transform `Proofread`, with a model whose findings are written out."""

import json
import random
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from conftest import SENTENCES, check_row, rows_of, tree_of, write
from scripted import Replacing

import gecforge
from gecforge import GecforgeError
from gecforge.checking.detector import Detector
from gecforge.pipelines.metrics.gold import read_gold
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.schemas.recipe import Splits
from gecforge.storage.dataset import read_manifest

STORED = Path(__file__).parents[2] / "stored"
RULES = [
    ("(?<=rất )vùi", "syllable", "vui"),
    ("đnag", "syllable", "đang"),
    ("(?<=sản )suất", "syllable", "xuất"),
    ("so(?= những)", "missing", "so với"),
    ("(?<=con )mèo", "house-style", "miu"),
    ("(?<=đã )tạnh", "word-choice", "ngớt"),
]
FOUND = {
    "Cả lớp rất vùi khi được đi chơi xa.": "Cả lớp rất vui khi được đi chơi xa.",
    "Bà con đnag gặt lúa ngoài đồng.": "Bà con đang gặt lúa ngoài đồng.",  # which the cleaner drops
    "Nhà máy này sản suất giấy và bút.": "Nhà máy này sản xuất giấy và bút.",  # a listed wrong phrase
    "Giá gạo thấp hơn so những năm trước.": "Giá gạo thấp hơn so với những năm trước.",
    "Bé ôm con mèo vào lòng.": "Bé ôm con miu vào lòng.",
}
UNSURE = "Em rất vùi vì trời đã tạnh mưa."
STILL_WRONG = "Các em đnag chonj sách trong thư viện."
HEADING = "Người dân đnag chờ tin"
RIGHT = [sentence for sentence in SENTENCES if "đã tạnh" not in sentence and "con mèo" not in sentence][:30]
read = []  # every document that a model was given


class _Unsure(Replacing):
    def propose(self, prepared):
        return [each._replace(is_safe=each.type != "word-choice") for each in super().propose(prepared)]


@dataclass
class Scripted:
    """It passes over a document that starts with `trusted`, as a model may where a word is repeated."""

    rules: list = field(default_factory=lambda: RULES)
    lang: str = "vi"
    checksum: str = "one"
    trusted: str = "\0"
    folder = Path("/models/private")
    signature = "0123456789abcdef"
    types = ("house-style",)
    most_workers = 1

    def load(self):
        detector = Detector(_Unsure(self.rules, self.lang))

        def check(documents):
            read.extend(documents)
            found = detector(documents, format="lines")
            return [[] if text.startswith(self.trusted) else own for text, own in zip(documents, found, strict=True)]

        return check


def records():
    texts = [" ".join([RIGHT[0], *FOUND, UNSURE, STILL_WRONG]) + f"\n{HEADING}", *RIGHT[1:], next(iter(FOUND))]
    return [{"id": f"d{at}", "text": text, "source": "news", "license": "CC0 1.0"} for at, text in enumerate(texts)]


def pairs_of(rows):
    return sorted((row["text"], row["target"]) for row in rows)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write(tmp_path_factory.mktemp("corpus") / "in.jsonl", map(json.dumps, records()))


@pytest.fixture(scope="module")
def built(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("proofread") / "out"
    gecforge.build(corpus, out=out, proofread=Scripted())
    return out


def test_marked_sentences_are_no_targets_and_are_counted_by_reason(built):
    assert {row["target"] for row in rows_of(built)} == set(RIGHT)
    manifest = read_manifest(built)
    assert {reason: drop.count for reason, drop in manifest.dropped.items()} == {
        "found-error": 3,
        "suspected-error": 1,
        "misspelled": 2,
        "listed-wrong-phrase": 1,
        "heading": 1,
        "duplicate": 1,
    }
    assert (manifest.proofreader, manifest.found_rows, manifest.model_labelled) == (Scripted.signature, 5, False)


def test_what_can_be_mended_is_a_model_labelled_dataset(built):
    manifest = read_manifest(built / "found")
    rows = rows_of(built / "found")
    assert pairs_of(rows) == sorted(FOUND.items())
    assert {reason: drop.count for reason, drop in manifest.dropped.items()} == {"duplicate": 1, "still-faulty": 1}
    assert manifest.model_labelled and not manifest.is_labelled_by_people
    for row in rows:
        check_row(row, manifest.types)
    [missing] = [row for row in rows if row["edits"][0]["type"] == "missing"]
    assert missing["edits"][0]["start"] == missing["edits"][0]["end"]
    assert [missing[key] for key in ("source", "document", "license", "position")] == ["news", "d0", "CC0 1.0", 4]
    for name in ("README.md", "report.html"):
        page = (built / "found" / name).read_text("utf-8")
        assert "model-labelled" in page and Scripted.signature in page
    assert not any(b"private" in content for content in tree_of(built).values() if content)


def test_other_commands_take_it_and_say_whose_labels_they_are(built, tmp_path, caplog):
    found = built / "found"
    assert gecforge.learn(found, out=tmp_path / "recipe.toml").pairs == len(FOUND)
    assert "Bà con đnag" in "".join(gecforge.export(found, "tsv"))
    assert "labels:model" in read_gold(found, ReadOptions()).signature("labels", {})
    assert "the gold is model-labelled" in caplog.text
    configs = gecforge.publish({"made": built, "found": found}, to=tmp_path / "release").configs
    assert configs["found"].model_labelled and not configs["made"].found_rows
    assert not (tmp_path / "release/made/found").exists()
    for name in ("README.md", "croissant.json"):
        assert "model-labelled" in (tmp_path / "release" / name).read_text("utf-8")


def test_overwrite_replaces_the_found_errors_unless_they_were_edited(built, corpus, tmp_path):
    out = shutil.copytree(built, tmp_path / "out")
    card = write(out / "found/README.md", ["Mine."])
    with pytest.raises(GecforgeError, match=r"would lose the changes made to found/README\.md"):
        gecforge.build(corpus, out=out, overwrite=True)
    card.rename(out / "found/notes.md")
    gecforge.build(corpus, out=out, overwrite=True)
    assert list(tree_of(out / "found")) == ["notes.md"]


def test_the_model_reads_whole_documents_once_and_nothing_that_is_no_sentence(corpus, tmp_path):
    def documents_read(model, **options):
        read.clear()
        gecforge.build(corpus, out=tmp_path / "out", proofread=model, overwrite=True, cache=tmp_path / "c", **options)
        return list(read)

    assert documents_read(Scripted())[0].split("\n") == [RIGHT[0], *FOUND, UNSURE, STILL_WRONG]
    assert not documents_read(Scripted(), seed=2, recipe="spelling")
    assert pairs_of(rows_of(tmp_path / "out/found")) == sorted(FOUND.items())
    assert documents_read(Scripted(checksum="another"))


def test_a_test_set_is_kept_out_by_either_side(corpus, tmp_path):
    (wrong, _), (_, right), *rest = FOUND.items()
    gecforge.build(
        corpus, out=tmp_path / "out", proofread=Scripted(), exclude=write(tmp_path / "t.txt", [wrong, right])
    )
    assert pairs_of(rows_of(tmp_path / "out/found")) == sorted(rest)


def test_no_sentence_is_in_two_splits_of_the_two_datasets_and_a_mark_removes_every_copy(tmp_path):
    draw = random.Random(0)
    right = [sentence for sentence in RIGHT if " và " in sentence or " của " in sentence]
    wrong = [sentence.replace(" và ", " vàn ").replace(" của ", " cửa ") for sentence in right]
    texts = [f"{draw.choice(RIGHT)} {sentence}" for sentence in right + wrong + wrong]
    texts += [f"Hôm nay cả nhà đi chơi. {sentence}" for sentence in wrong]
    model = Scripted([("vàn", "syllable", "và"), (r"(?<= )cửa(?= )", "syllable", "của")], trusted="Hôm nay")
    splits = Splits.model_validate({"validation": {"share": 0.3}, "test": {"share": 0.3}})
    recipe = gecforge.Corruptor().recipe.model_copy(update={"splits": splits})
    out = tmp_path / "out"
    gecforge.build(write(tmp_path / "in.txt", texts), out=out, proofread=model, recipe=recipe)
    homes = {}
    for split in ("train", "validation", "test"):
        for row in rows_of(out, split) + rows_of(out / "found", split):
            assert homes.setdefault(row["target"], split) == split
    assert rows_of(out / "found") and homes.keys().isdisjoint(wrong)
    assert "template-in-another-split" in read_manifest(out / "found").dropped


def test_the_model_gives_the_language_and_may_find_nothing(tmp_path):
    text = write(tmp_path / "in.txt", ["我们明天下午一起去公圆散步。", "妹妹高高兴兴地回到了家里。"])
    gecforge.build(text, out=tmp_path / "out", proofread=Scripted([("圆", "selection", "园")], "zh", "zh"))
    assert pairs_of(rows_of(tmp_path / "out/found")) == [
        ("我们明天下午一起去公圆散步。", "我们明天下午一起去公园散步。")
    ]
    manifest = gecforge.build(text, out=tmp_path / "out", proofread=Scripted([], "zh", "none"), overwrite=True)
    assert not manifest.found_rows and not (tmp_path / "out/found").exists()


_outputs = []


def keep(element, name):
    _outputs.append((name, element))


def test_the_transform_gives_what_a_build_does(built):
    _outputs.clear()
    pipeline = beam.Pipeline(FnApiRunner(), argv=["--no_save_main_session"])
    documents = pipeline | beam.Create([*(record | {"mine": 1} for record in records()), {"text": "A.", "labels": 1}])
    sentences, found, bad = documents | gecforge.Proofread(Scripted()).with_exception_handling()
    for name, elements in {"sentences": sentences, "found": found | gecforge.Deduplicate(), "bad": bad}.items():
        elements | name >> beam.Map(keep, name)
    counters = {each.key.metric.name: each.committed for each in pipeline.run().metrics().query()["counters"]}
    assert {each["text"] for name, each in _outputs if name == "sentences"} == set(RIGHT)
    rows = {each["id"]: each for name, each in _outputs if name == "found"}
    stored = {row["id"]: row for row in rows_of(built / "found")}
    assert {key: (row["edits"], row["labels"], row["mine"]) for key, row in rows.items()} == {
        key: (row["edits"], row["labels"], 1) for key, row in stored.items()
    }
    assert [each[0]["text"] for name, each in _outputs if name == "bad"] == ["A."]
    assert (counters["found-rows"], counters["found-missing"], counters["dropped-suspected-error"]) == (6, 1, 1)


def test_the_transform_gives_one_output_if_asked():
    _outputs.clear()
    with beam.Pipeline(FnApiRunner(), argv=["--no_save_main_session"]) as pipeline:
        pipeline | beam.Create([*FOUND, *RIGHT]) | gecforge.Proofread(Scripted(), only="found") | beam.Map(keep, "")
    assert pairs_of(row for _, row in _outputs) == sorted(FOUND.items())


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("4/checker", {"lang": "zh"}, "the model is for vi, not zh"),
        ("4/tagger", {"lang": "vi"}, "the model is for zh, not vi"),
        ("1/detector", {}, "only marks errors"),
        ("1/dataset", {}, "it is a dataset"),
    ],
)
def test_an_unfit_model_is_refused_before_any_work(tmp_path, model, options, message):
    with pytest.raises(GecforgeError, match=message):
        gecforge.build(out=tmp_path / "out", proofread=STORED / model, **options)
    with pytest.raises(GecforgeError, match=message):
        gecforge.Proofread(STORED / model, **options)
    assert not list(tmp_path.iterdir())


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "gecforge.modeling.proofreading", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(GecforgeError, match="this needs torch, of the train extra"):
        gecforge.build(out=tmp_path / "out", proofread=STORED / "4/checker")


@pytest.mark.slow
def test_a_stored_model_proofreads_and_an_edited_threshold_makes_it_another(tmp_path, capsys):
    from gecforge.cli.main import _run
    from gecforge.modeling.proofreading import StoredProofreader

    folder = shutil.copytree(STORED / "1/tagger", tmp_path / "model")
    text = write(tmp_path / "in.txt", ["我们明天去公圆。", "老师下午去学校。"])
    with pytest.raises(SystemExit, match=r"^0$"):
        _run(["build", str(text), "--proofread", str(folder), "--out", str(tmp_path / "out")])
    assert f"Wrote {tmp_path}/out/found" in capsys.readouterr().out
    assert ("我们明天去公圆。", "我们明天去公园。") in pairs_of(rows_of(tmp_path / "out/found"))
    model = StoredProofreader(folder)
    assert model.checksum == StoredProofreader(STORED / "1/tagger").checksum
    card = folder / "corrector.json"
    card.write_text(json.dumps(json.loads(card.read_bytes()) | {"threshold": 0.123}))
    with pytest.raises(GecforgeError, match="replaced while it was in use"):
        model.load()
