"""A Vietnamese checker's scores on real typos, its false alarms on right text, and its speed.

    python benchmarks/checker.py MODEL --vsec VSEC.jsonl --viwiki ARTICLES.jsonl --half even --clean DATASET --speed

VSEC and Viwiki-spelling label only spelling, so their scores count the `syllable` marks. Every figure is given at the
model's own thresholds, and then at others, each of which serves for all types and for the corrections too.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow as pa

import gecforge
from gecforge.checking.findings import Finding
from gecforge.modeling.evaluation import label_scores
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.metrics.gold import Gold, ReadOptions, read_gold
from gecforge.pipelines.metrics.gold_labels import GoldLabels

OWN = "own"
THRESHOLDS = [0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99]
HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "all": slice(None)}
SPELLING = ["syllable"]
SINGLE_CALLS = 200

Figures = dict[str, dict[str, float]]  # by threshold and by name


def at_each_threshold(
    detector: gecforge.Detector, texts: list[str], others: list[float]
) -> Iterator[tuple[float | None, list[list[Finding]]]]:
    for threshold in (None, *others):
        yield threshold, detector(texts, threshold)


def name_of(threshold: float | None) -> str:
    return OWN if threshold is None else f"{threshold:g}"


def spelling_scores(detector: gecforge.Detector, gold: Gold, others: list[float]) -> Figures:
    """By token. Another accepted placement of a tone is no error, though VSEC labels some."""
    answers = GoldLabels(gold)
    figures = {}
    for threshold, found in at_each_threshold(detector, gold.sources, others):
        typos = [[each for each in findings if each.type in SPELLING] for findings in found]
        scores = label_scores(answers, typos, detector.proofreader.proposer.suggests)
        marks = scores.total
        row = {"precision": marks.precision, "recall": marks.recall, "detection": marks.f05}
        figures[name_of(threshold)] = row | ({"correction": scores.correction["any"].f05} if scores.correction else {})
    return figures


def half_of(articles: Path, half: str) -> Gold:
    """Every sentence of every other article, counted from 0, headings and references included."""
    with pa.input_stream(articles) as stream, tempfile.TemporaryDirectory() as folder:
        chosen = Path(folder, "articles.jsonl")
        chosen.write_bytes(b"\n".join(stream.read().splitlines()[HALVES[half]]))
        return read_gold(chosen, ReadOptions())


def right_sentences(dataset: Path, source: str | None, most: int) -> list[str]:
    """The distinct targets of the test split, whose documents the build kept out of training."""
    tables = Rows([dataset], "test", "vi").windows(["target", "source"])
    rows = (row for table in tables for row in table.to_pylist())
    sentences = list(dict.fromkeys(row["target"] for row in rows if source in (None, row["source"])))
    if not sentences:
        raise SystemExit(f"{dataset}: no test rows from the source {source!r}")
    return sentences[:: -(-len(sentences) // most)]


def false_alarms(detector: gecforge.Detector, sentences: list[str], others: list[float]) -> Figures:
    """The percentage of the sentences that get any mark, and that get one for spelling."""
    return {
        name_of(threshold): {
            "marked": 100 * sum(map(bool, found)) / len(found),
            "syllable": 100 * sum(any(span.type in SPELLING for span in spans) for spans in found) / len(found),
        }
        for threshold, found in at_each_threshold(detector, sentences, others)
    }


def speed(detector: gecforge.Detector, sentences: list[str]) -> dict[str, float]:
    """With suggestions, once warm. The latency is by the clock."""
    detector(sentences[:SINGLE_CALLS])
    started = time.process_time()
    detector(sentences)
    rate = len(sentences) / (time.process_time() - started)
    waits = []
    for sentence in sentences[:SINGLE_CALLS]:
        started = time.perf_counter()
        detector(sentence)
        waits.append(1000 * (time.perf_counter() - started))
    return {
        "sentences_per_cpu_second": rate,
        "median_ms": median(waits),
        "p95_ms": sorted(waits)[len(waits) * 95 // 100],
    }


def print_figures(results: dict[str, Any]) -> None:
    for title, figures in results.items():
        rows = figures if OWN in figures else {"": figures}
        print(title)
        for name, row in rows.items():
            print(
                f"  {name:5}", *(f"{key} {value:<9.{4 if title == 'thresholds' else 1}f}" for key, value in row.items())
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--vsec", type=Path, help="sentences in VSEC's format")
    parser.add_argument("--viwiki", type=Path, help="whole articles in Viwiki-spelling's format")
    parser.add_argument("--half", choices=HALVES, default="even", help="of the articles: even to tune, odd to report")
    parser.add_argument("--clean", type=Path, help="a built dataset, whose test split gives right sentences")
    parser.add_argument("--source", help="take only the right sentences from this source, such as news")
    parser.add_argument("--most", type=int, default=10_000, help="of the right sentences")
    parser.add_argument("--speed", action="store_true", help="time it on the sentences of --vsec, or else of --clean")
    parser.add_argument("--thresholds", type=float, nargs="*", default=THRESHOLDS, help="beside the model's own")
    parser.add_argument("--device")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.speed and not (options.vsec or options.clean):
        parser.error("--speed needs the sentences of --vsec or --clean")

    detector = gecforge.Detector.load(options.model, options.device)
    proposer = detector.proofreader.proposer
    fitted = {"marks": proposer.threshold, **proposer.type_thresholds, "corrections": proposer.correction_threshold}
    results: dict[str, Any] = {"thresholds": fitted}
    timed = []
    if options.clean:
        timed = right_sentences(options.clean, options.source, options.most)
        results["clean"] = false_alarms(detector, timed, options.thresholds)
    if options.vsec:
        gold = read_gold(options.vsec, ReadOptions())
        timed = gold.sources
        results["vsec"] = spelling_scores(detector, gold, options.thresholds)
    if options.viwiki:
        results["viwiki"] = spelling_scores(detector, half_of(options.viwiki, options.half), options.thresholds)
    if options.speed:
        results["speed"] = speed(detector, timed)
    if options.json:
        print(json.dumps(results))
    else:
        print_figures(results)


if __name__ == "__main__":
    main()
