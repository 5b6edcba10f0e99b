"""The public transforms on bad elements, on text of another language, and on streams."""

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing import test_stream
from apache_beam.transforms import trigger, window
from apache_beam.transforms.error_handling import CollectingErrorHandler
from conftest import SENTENCES, ZH_DOCUMENTS, ZH_SENTENCES, recipe

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.text.batch import LONGEST_TEXT

GOOD = SENTENCES[:6]
ROW = {"text": "Tôi đi hoc.", "target": "Tôi đi học.", "edits": []}
_collected = []


def keep(element, name):
    _collected.append((name, element))


def outputs_of(pipeline, **collections):
    """Run it. Gives the elements of each collection, and then the counters."""
    _collected.clear()
    for name, collection in collections.items():
        collection | name >> beam.Map(keep, name)
    result = pipeline.run()
    result.wait_until_finish()
    counters = {}
    for counter in result.metrics().query()["counters"]:
        counters[counter.key.metric.name] = counters.get(counter.key.metric.name, 0) + counter.committed
    return *([element for its_name, element in _collected if its_name == name] for name in collections), counters


def batch_of(elements, runner=None):
    """They come out of one step, so they are in one bundle."""
    pipeline = beam.Pipeline(runner or FnApiRunner(), argv=["--no_save_main_session"])
    return pipeline | beam.Create([None]) | beam.FlatMap(lambda _: elements)


def stream_of(events):
    """An event is a number, to which the watermark moves, or a list of (text, timestamp)."""
    stream = test_stream.TestStream()
    for event in events:
        if isinstance(event, list):
            stream.add_elements([window.TimestampedValue(*pair) for pair in event])
        else:
            stream.advance_watermark_to(event)
    pipeline = beam.Pipeline("BundleBasedDirectRunner", argv=["--streaming", "--no_save_main_session"])
    return pipeline | stream.advance_watermark_to_infinity()


def result_of(collection):
    return outputs_of(collection.pipeline, result=collection)


def texts(records):
    return sorted(record.get("target", record["text"]) for record in records)


@pytest.mark.parametrize("transform", [gecforge.CleanText, gecforge.Deduplicate, gecforge.InjectErrors])
def test_bad_elements_go_to_a_second_output_and_take_no_others_with_them(transform):
    unfit = [
        b"\xff\xfe",
        beam.Row(text="n\ud83da"),
        beam.Row(text="Chào.", url="\udcff"),
        7,
        None,
        {"text": 5},
        {"body": "Chào."},
    ]
    elements = batch_of([*GOOD[:3], *unfit, *GOOD[3:]])
    outputs = elements | transform().with_exception_handling()
    good, bad = outputs
    assert outputs.good is good and outputs["bad"] is bad
    good, bad, counters = outputs_of(elements.pipeline, good=good, bad=bad | beam.Reshuffle())
    assert texts(good) == sorted(GOOD)
    assert len(bad) == len(unfit) and all(element in [letter[0] for letter in bad] for element in unfit)
    [(error_class, shown, lines)] = [details for element, details in bad if element == b"\xff\xfe"]
    assert issubclass(error_class, GecforgeError) and "not UTF-8" in shown and "not UTF-8" in lines[-1]
    expected = {"bad-elements": 7, "bad-not-utf-8": 3, "bad-wrong-type": 3, "bad-no-text-column": 1}
    assert {name: count for name, count in counters.items() if name.startswith("bad")} == expected


@pytest.mark.parametrize("transform", [gecforge.CleanText, gecforge.Deduplicate, gecforge.InjectErrors])
def test_a_key_that_is_not_a_string_makes_a_bad_element(transform):
    unfit = [{"text": GOOD[1], 1: 2}, {"text": GOOD[2], b"desk": 2}]
    good, bad = batch_of([*unfit, {"text": GOOD[0], "mục": 2}]) | transform().with_exception_handling()
    good, bad, counters = outputs_of(good.pipeline, good=good, bad=bad)
    assert texts(good) == GOOD[:1] and [element for element, _ in bad] == unfit and counters["bad-wrong-type"] == 2


def test_rows_get_new_errors_from_a_second_use():
    rows = batch_of(GOOD) | gecforge.InjectErrors()
    again, _ = result_of(rows | "again" >> gecforge.InjectErrors(epoch=1, text_column="target"))
    assert [row["text"] for row in again] == gecforge.Corruptor()(GOOD, epoch=1)["text"].to_pylist()


def test_a_dead_letter_that_is_not_unicode_can_be_shuffled():
    unfit = ["n\ud83da", {"text": "\udcff"}]
    _, bad = batch_of(unfit, "BundleBasedDirectRunner") | gecforge.CleanText().with_exception_handling()
    groups, _ = result_of(bad | beam.Map(lambda letter: (0, letter[0])) | beam.GroupByKey())
    assert [list(elements) for _, elements in groups] == [unfit]


def test_by_default_bad_elements_are_counted_and_logged(caplog):
    unfit = [b"\xff", ROW, "a" * (LONGEST_TEXT + 1), {"text": SENTENCES[7], "labels": "sport"}]
    rows, counters = result_of(batch_of([*unfit, *GOOD[:2]]) | gecforge.CleanText() | gecforge.InjectErrors())
    assert texts(rows) == sorted(GOOD[:2]) and "Bad elements left out: 3. The first: 'text' is not UTF-8" in caplog.text
    assert [counters[f"bad-{name}"] for name in ("not-utf-8", "has-errors", "too-long", "key-clash")] == [1] * 4


def test_a_stream_goes_on_after_a_bundle_of_nothing_but_bad_elements(caplog):
    stream = stream_of([[(b"\xff", 1)], 5, [(7, 6)], 15, [(GOOD[0], 16)]]) | beam.WindowInto(window.FixedWindows(10))
    rows, _ = result_of(stream | gecforge.CleanText() | gecforge.Deduplicate() | gecforge.InjectErrors())
    assert texts(rows) == GOOD[:1] and caplog.text.count("Bad elements left out: 1.") == 2


def test_a_dead_letter_keeps_its_timestamp():
    _, bad = stream_of([[(GOOD[0], 1), (b"\xff", 3)]]) | gecforge.CleanText().with_exception_handling()
    assert result_of(bad | beam.Map(lambda letter, at=beam.DoFn.TimestampParam: (letter[0], at)))[0] == [(b"\xff", 3)]


@pytest.mark.parametrize("transform", [gecforge.CleanText, gecforge.Deduplicate, gecforge.InjectErrors])
def test_a_batch_job_fails_if_every_element_is_bad(transform):
    with pytest.raises(Exception, match=r"every element was bad \(6 in all\): no key 'txet' \(found: text\)"):
        result_of(batch_of([{"text": text} for text in GOOD]) | transform(text_column="txet"))
    assert result_of(batch_of([]) | transform())[0] == []


def test_an_error_handler_gets_the_bad_elements_of_a_chain():
    elements = batch_of([b"\xff", {"text": GOOD[0], "tokens": 3}, GOOD[1]])
    with CollectingErrorHandler() as handler:
        sentences = elements | gecforge.CleanText().with_error_handler(handler)
        rows = sentences | gecforge.InjectErrors().with_exception_handling(error_handler=handler)
    rows, bad, _ = outputs_of(elements.pipeline, rows=rows, bad=handler.output())
    assert texts(rows) == [GOOD[1]] and len(bad) == 2


def test_beams_other_arguments_are_honoured():
    def run(**options):
        outputs = batch_of([b"\xff", *GOOD[:3]]) | gecforge.Deduplicate().with_exception_handling("a", "b-c", **options)
        return result_of(outputs["b-c"])[0]

    assert len(run(threshold=0.25, exc_class=UnicodeError)) == 1
    assert b"\xff" in run(on_failure_callback=lambda error, element: keep(element, "result"))
    with pytest.raises(Exception, match="exceeded threshold"):
        run(threshold=0.2, threshold_windowing=window.FixedWindows(10))
    with pytest.raises(Exception, match="not UTF-8"):
        run(exc_class=KeyError)


def touchy(sentences, seeds):
    if GOOD[2] in sentences:
        raise ValueError("not this one")
    return ["Sorry, I cannot help" if sentence == GOOD[4] else sentence.lower() for sentence in sentences]


def test_a_generator_that_fails_on_one_sentence_costs_only_that_one():
    inject = gecforge.InjectErrors(recipe=recipe(clean=0), generators={"mine": touchy})
    good, bad = batch_of(GOOD) | inject.with_exception_handling()
    good, bad, counters = outputs_of(good.pipeline, good=good, bad=bad)
    assert [row["text"] for row in good] == [GOOD[at].lower() for at in (0, 1, 3, 5)]
    assert [element for element, _ in bad] == [GOOD[2], GOOD[4]] and "not this one" in bad[0][1][1]
    assert (counters["rows"], counters["bad-generator-failed"], counters["bad-generator-unrelated-sides"]) == (4, 1, 1)


@pytest.mark.parametrize("generator", [lambda sentences, seeds: sentences[::-1], lambda sentences, seeds: 1 / 0])
def test_a_batch_job_fails_if_most_of_a_generators_answers_are_unfit(generator):
    inject = gecforge.InjectErrors(recipe=recipe(generators={"mine": 0.4}), generators={"mine": generator})
    with pytest.raises(Exception, match=r"generator mine: \d+ of its \d+ answers were dropped"):
        result_of(batch_of(SENTENCES[:40]) | inject)


@pytest.mark.parametrize("between", [beam.Map(dict), gecforge.Deduplicate() | beam.Map(lambda record: record["text"])])
def test_a_chain_keeps_its_language(between):
    rows, _ = result_of(batch_of(ZH_SENTENCES[:20]) | gecforge.CleanText(lang="zh") | between | gecforge.InjectErrors())
    expected = gecforge.Corruptor("zh")([row["target"] for row in rows]).to_pylist()
    assert [row["edits"] for row in rows] == [row["edits"] for row in expected]
    assert sum(bool(row["edits"]) for row in rows) >= 10


def test_a_chain_of_two_languages_is_refused(demo):
    for inject in (
        gecforge.InjectErrors("vi"),
        gecforge.InjectErrors(recipe=recipe()),
        gecforge.InjectErrors(dictionary=demo),
    ):
        with pytest.raises(GecforgeError, match=r"zh|Chinese"):
            batch_of(ZH_SENTENCES) | gecforge.CleanText("zh") | inject


def test_a_file_of_another_language_fails_a_batch_job(tmp_path):
    (tmp_path / "zh.txt").write_text("\n".join(ZH_SENTENCES[:3]), "utf-8")
    for transform, message in (
        (gecforge.InjectErrors(), "is not Vietnamese"),
        (gecforge.CleanText(), "another language"),
    ):
        pipeline = beam.Pipeline(FnApiRunner(), argv=["--no_save_main_session"])
        with pytest.raises(Exception, match=message):
            result_of(pipeline | beam.io.ReadFromText(str(tmp_path / "zh.txt")) | transform)


@pytest.mark.parametrize(
    "lang, own, foreign",
    [
        ("vi", [GOOD[0], ""], [ZH_DOCUMENTS[0], "The shop opens at nine every day."]),
        ("vi", ["Cho em xin.", "Anh Nam mua xe.", "Ba em mua xe Honda."], ["Hom nay toi di hoc.", "She can run fast."]),
        ("zh", [ZH_SENTENCES[0], "“我们明天再见吧。”"], [GOOD[0], "私は毎日学校へ行きます。"]),
    ],
)
def test_a_sentence_of_another_language_is_a_bad_element(lang, own, foreign):
    good, bad = batch_of(own + foreign) | gecforge.InjectErrors(lang).with_exception_handling()
    good, bad, counters = outputs_of(good.pipeline, good=good, bad=bad)
    assert texts(good) == sorted(own) and [element for element, _ in bad] == foreign
    assert counters["bad-other-language"] == len(foreign)


def placed(record, at=beam.DoFn.TimestampParam, within=beam.DoFn.WindowParam):
    return record["text"], float(at), int(within.start)


LATE = [[("a", 1.0), ("b", 2.0)], 5, [("a", 6.0)], 12, [("a", 3.0), ("c", 4.0), ("a", 13.0)], 14, [("c", 7.0)]]


@pytest.mark.parametrize("mode", [trigger.AccumulationMode.DISCARDING, trigger.AccumulationMode.ACCUMULATING])
@pytest.mark.parametrize(
    "firing",
    [
        trigger.DefaultTrigger(),
        trigger.AfterWatermark(late=trigger.AfterCount(1)),
        trigger.AfterWatermark(early=trigger.AfterCount(1), late=trigger.AfterCount(1)),
    ],
)
def test_on_a_stream_a_text_comes_once_in_a_window_with_its_timestamp(firing, mode):
    windows = beam.WindowInto(window.FixedWindows(10), trigger=firing, accumulation_mode=mode, allowed_lateness=60)
    found, _ = result_of(stream_of(LATE) | windows | gecforge.Deduplicate() | beam.Map(placed))
    assert sorted(found) == [("a", 1.0, 0), ("a", 13.0, 10), ("b", 2.0, 0), ("c", 4.0, 0)]


def test_on_a_stream_each_sliding_window_has_its_own_copy():
    stream = stream_of([[("a", 1.0)], 5, [("a", 6.0)]]) | beam.WindowInto(window.SlidingWindows(10, 5))
    found, _ = result_of(stream | gecforge.Deduplicate() | beam.Map(placed))
    assert sorted(found) == [("a", 1.0, -5), ("a", 1.0, 0), ("a", 6.0, 5)]


def test_the_copy_that_stays_is_not_late_for_a_smaller_window():
    stream = stream_of([[("a", 1.0), ("b", 2.0)], 30, [("a", 31.0), ("c", 32.0)]])
    distinct = stream | beam.WindowInto(window.FixedWindows(60)) | gecforge.Deduplicate()
    smaller = distinct | "smaller" >> beam.WindowInto(window.FixedWindows(5))
    assert result_of(smaller | beam.CombineGlobally(beam.combiners.CountCombineFn()).without_defaults())[0] == [2, 1]


def test_a_trigger_repeats_no_text_in_a_batch_job():
    mode = trigger.AccumulationMode.ACCUMULATING
    windows = beam.WindowInto(window.GlobalWindows(), trigger.Repeatedly(trigger.AfterCount(1)), accumulation_mode=mode)
    distinct, counters = result_of(batch_of(list("abcab")) | windows | gecforge.Deduplicate(buckets=1))
    assert texts(distinct) == list("abc") and counters["dropped-duplicate"] == 2


def test_a_stream_without_windows_is_refused():
    with pytest.raises(GecforgeError, match="WindowInto"):
        stream_of([]) | gecforge.Deduplicate()
