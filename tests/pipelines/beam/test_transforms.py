import json
import re
from pathlib import Path

import apache_beam as beam
import pyarrow.parquet as pq
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from conftest import DOCUMENTS, LONG_SENTENCES, SENTENCES, ZH_DOCUMENTS, ZH_SENTENCES, rows_of, write

import gecforge
from gecforge import GecforgeError

_outputs = []


def keep(element):
    _outputs.append(element)


def through(elements, transform):
    """The outputs, and the counters."""
    _outputs.clear()
    pipeline = beam.Pipeline(FnApiRunner(), argv=["--no_save_main_session"])
    pipeline | beam.Create(elements) | transform | beam.Map(keep)
    counters = {}
    for counter in pipeline.run().metrics().query()["counters"]:
        counters[counter.key.metric.name] = counters.get(counter.key.metric.name, 0) + counter.committed
    return list(_outputs), counters


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


@pytest.mark.parametrize("lang, sentences", [("vi", SENTENCES), ("zh", ZH_SENTENCES)])
def test_the_rows_are_corruptors(lang, sentences):
    rows, counters = through(sentences, gecforge.InjectErrors(lang=lang, seed=3, epoch=2))
    assert by_id(rows) == by_id(gecforge.Corruptor(lang=lang, seed=3)(sentences, epoch=2).to_pylist())
    errors = sum(count for name, count in counters.items() if name.startswith("errors-"))
    assert (counters["rows"], errors) == (len(rows), sum(len(row["edits"]) for row in rows))


def test_a_paragraph_gets_the_row_that_a_corruptor_gives_it():
    rows, counters = through(DOCUMENTS, gecforge.InjectErrors(seed=3))
    assert by_id(rows) == by_id(gecforge.Corruptor(seed=3)(DOCUMENTS).to_pylist())
    assert counters["rows"] == len(DOCUMENTS)


def test_the_first_copy_in_a_document_stays_and_a_place_that_is_given_is_kept():
    a, b, c = SENTENCES[:3]
    documents = [f"{a}\n{b} {a} {a}", {"text": c, "position": 7, "paragraph": 2}]
    sentences, _ = through(documents, gecforge.CleanText() | gecforge.Deduplicate())
    places = {each["text"]: (each["position"], each["paragraph"]) for each in sentences}
    assert places == {a: (0, 0), b: (1, 1), c: (7, 2)}


@pytest.mark.parametrize("recipe, counter", [("default", "sentences"), ("paper", "dropped-too-long")])
def test_the_recipe_says_how_long_a_sentence_may_be(recipe, counter):
    sentences, counters = through([LONG_SENTENCES["vi"]], gecforge.CleanText("vi", recipe))
    assert counters[counter] == 1 and len(sentences) == (counter == "sentences")


@pytest.mark.parametrize("lang, documents", [("vi", DOCUMENTS), ("zh", ZH_DOCUMENTS)])
def test_the_chain_gives_a_builds_rows_and_counts(tmp_path, lang, documents):
    texts = [*documents, "", "The quick brown fox jumps over the lazy dog."]
    records = [{"id": at, "text": text, "url": f"https://example.org/{at}"} for at, text in enumerate(texts)]
    records += records[:2]
    source = write(tmp_path / "in.jsonl", map(json.dumps, records))
    manifest = gecforge.build(source, out=tmp_path / "out", lang=lang, source="mine", seed=4)
    chain = (
        gecforge.CleanText(lang, source="mine")
        | gecforge.Deduplicate(buckets=7)
        | gecforge.InjectErrors(dictionary=tmp_path / "out")
    )
    rows, counters = through(records, chain)
    assert by_id(rows) == by_id(rows_of(tmp_path / "out"))
    dropped = {name.removeprefix("dropped-"): count for name, count in counters.items() if name.startswith("dropped-")}
    assert dropped == {reason: drop.count for reason, drop in manifest.dropped.items()} and len(dropped) == 3
    assert counters["documents"] == manifest.documents


def test_strings_bytes_and_rows_are_taken_and_other_keys_travel_along():
    elements = [SENTENCES[0], SENTENCES[1].encode(), beam.Row(text=SENTENCES[2], desk="sport"), {"text": None}]
    rows, counters = through(elements, gecforge.CleanText() | gecforge.Deduplicate() | gecforge.InjectErrors())
    assert {row["target"]: row.get("desk") for row in rows} == dict(zip(SENTENCES, [None, None, "sport"], strict=False))
    assert counters["dropped-empty-document"] == 1


def test_traditional_text_is_converted_unless_it_is_kept():
    for keep_script, expected in [(False, "他们在这里等我。"), (True, "他們在這裡等我。")]:
        [sentence], _ = through(["他們在這裡等我。"], gecforge.CleanText("zh", keep_script=keep_script))
        assert sentence["text"] == expected


def test_the_copy_that_stays_does_not_depend_on_the_order():
    records = [{"body": SENTENCES[at % 3], "page": at} for at in range(30)]
    kept = [through(order, gecforge.Deduplicate(text_column="body"))[0] for order in (records, records[::-1])]
    assert sorted(map(str, kept[0])) == sorted(map(str, kept[1])) and len(kept[0]) == 3


def test_timestamps_and_windows_survive():
    chain = (
        beam.Map(lambda second: beam.window.TimestampedValue({"text": SENTENCES[0], "second": second}, second))
        | gecforge.CleanText()
        | beam.WindowInto(beam.window.FixedWindows(60))
        | gecforge.Deduplicate()
        | gecforge.InjectErrors()
        | beam.Map(lambda row, window=beam.DoFn.WindowParam: (row["second"] // 60, int(window.start)))
    )
    assert sorted(through([1, 2, 61, 62, 130], chain)[0]) == [(0, 0), (1, 60), (2, 120)]


def stamped(seconds):
    return beam.window.TimestampedValue({"text": SENTENCES[seconds % 2], "second": seconds}, seconds)


@pytest.mark.parametrize("windows, copies", [(beam.window.GlobalWindows(), 1), (beam.window.SlidingWindows(60, 30), 2)])
def test_the_copy_that_stays_keeps_its_timestamp(windows, copies):
    chain = (
        beam.Map(stamped)
        | beam.WindowInto(windows)
        | gecforge.Deduplicate()
        | beam.Map(lambda row, at=beam.DoFn.TimestampParam: (sorted(row), row["second"] * 10**6 == at.micros))
    )
    keys = sorted([*gecforge.sentence_schema().names, "second"])
    assert through([1, 2, 3, 4], chain)[0] == [(keys, True)] * 2 * copies


def test_windows_that_merge_are_refused():
    with pytest.raises(GecforgeError, match="Sessions"):
        through([1], beam.Map(stamped) | beam.WindowInto(beam.window.Sessions(10)) | gecforge.Deduplicate())


def test_an_origin_is_text_or_null():
    record = {"text": SENTENCES[0], "source": 5, "document": 7, "url": float("nan"), "license": None}
    [sentence], _ = through([record], gecforge.Deduplicate())
    assert sentence == {
        "text": SENTENCES[0],
        "source": "5",
        "document": "7",
        "url": None,
        "license": None,
        "title": None,
        "position": None,
        "paragraph": None,
    }


def test_rows_get_new_errors_only_from_their_targets():
    rows = gecforge.Corruptor()(SENTENCES).to_pylist()
    for transform in (gecforge.CleanText(), gecforge.InjectErrors()):
        with pytest.raises(Exception, match="text_column='target'"):
            through(rows, transform)
    again, _ = through(rows, gecforge.InjectErrors(text_column="target", epoch=1))
    assert by_id(again) == by_id(gecforge.Corruptor()(SENTENCES, epoch=1).to_pylist())


def test_a_users_key_is_never_overwritten():
    with pytest.raises(Exception, match="'labels' would be overwritten"):
        through([{"text": SENTENCES[0], "labels": "sport"}], gecforge.InjectErrors())
    with pytest.raises(Exception, match="'text' would be overwritten"):
        through([{"body": SENTENCES[0], "text": "A title"}], gecforge.CleanText(text_column="body"))


@pytest.mark.parametrize(
    "element, message",
    [({"body": "Xin chào."}, "no key 'text' .found: body."), (7, "expected a string"), (b"\xff", "not UTF-8")],
)
def test_a_bad_element_is_named(element, message):
    with pytest.raises(Exception, match=message):
        through([element], gecforge.CleanText())


def test_bad_arguments_are_refused_before_the_pipeline_runs():
    for make in (
        lambda: gecforge.CleanText("xx"),
        lambda: gecforge.Deduplicate(buckets=0),
        lambda: gecforge.Deduplicate(buckets=2.5),
        lambda: gecforge.InjectErrors(recipe="none.toml"),
        lambda: gecforge.InjectErrors(epoch=-1),
    ):
        with pytest.raises(GecforgeError):
            make()


def test_sentences_can_be_written_with_their_schema(tmp_path):
    with beam.Pipeline(FnApiRunner(), argv=["--no_save_main_session"]) as pipeline:
        sentences = pipeline | beam.Create(["a", "b", "a"]) | gecforge.Deduplicate()
        sentences | beam.io.WriteToParquet(str(tmp_path / "part"), gecforge.sentence_schema())
    assert sorted(pq.read_table(tmp_path)["text"].to_pylist()) == ["a", "b"]


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/how-to/use-beam.md").read_text("utf-8")
    write(tmp_path / "corpus.txt", DOCUMENTS)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    table = pq.read_table(tmp_path / "rows")
    assert table.schema.equals(gecforge.row_schema("vi")) and 0 < table.num_rows <= len(SENTENCES)
    assert json.loads(table.schema.metadata[b"gecforge"])["lang"] == "vi"
