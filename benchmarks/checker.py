"""A Vietnamese checker's scores on real typos, the hard right sentences that it changes, and its speed.

    python benchmarks/checker.py MODEL --vsec VSEC.jsonl --viwiki ARTICLES.jsonl --hard HARD.tsv --speed NEWS.jsonl

Scores are by token, at the model's own thresholds, for the edits that `correct` applies and for all marks. Findings of
every type count. Viwiki-spelling's articles are checked whole. Its labels are for words, so findings that change only
spaces, punctuation or case are left out there; all its labels count. Another accepted placement of a tone is no error,
though VSEC labels some. `real_use.py` judges the findings on text that has no labels.
"""

import argparse
import json
import time
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from running_text import articles_in, evenly, lines_of, split

import gecforge
from gecforge.checking.findings import Finding, corrected
from gecforge.modeling.evaluation import label_scores
from gecforge.pipelines.metrics.gold import Gold, read_gold
from gecforge.pipelines.metrics.gold_labels import GoldLabels
from gecforge.pipelines.readers.labelled import Labelled, read_labelled, sentences_of
from gecforge.pipelines.readers.options import ReadOptions

HALVES = {"even": slice(0, None, 2), "odd": slice(1, None, 2), "all": slice(None)}
SINGLE_CALLS = 200

Figures = dict[str, float]


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def scores_of(gold: Gold, found: list[list[Finding]]) -> dict[str, Figures]:
    """Score the places and the replacements: first of the applied edits, and then of all marks."""
    answers = GoldLabels(gold)
    applied = [[each for each in findings if each.is_safe] for findings in found]
    marks = [[replace(each, is_safe=each.replacement is not None) for each in findings] for findings in found]
    figures = {}
    for name, chosen in (("applied", applied), ("marks", marks)):
        scores = label_scores(answers, chosen, suggests=True)
        for task, score in (("detection", scores.total), ("correction", scores.correction["any"])):
            figures[f"{name}, {task}"] = {"precision": score.precision, "recall": score.recall, "f05": score.f05}
    return figures


def vsec_scores(detector: gecforge.Detector, path: Path) -> dict[str, Figures]:
    gold = read_gold(path, ReadOptions())
    return scores_of(gold, detector(gold.sources))


def changes_a_word(finding: Finding, text: str) -> bool:
    """A mark without a suggestion counts if it is on a word."""
    sides = text[finding.start : finding.end], finding.replacement or ""
    typed, meant = ("".join(filter(str.isalnum, side.lower())) for side in sides)
    return typed != meant


def by_sentence(article: str, sentences: list[Labelled], findings: list[Finding]) -> list[list[Finding]]:
    """Give each finding to the sentence in which it starts, with offsets into that."""
    starts = []
    end = 0
    for sentence in sentences:
        starts.append(article.index(sentence.source, end))
        end = starts[-1] + len(sentence.source)
    found: list[list[Finding]] = [[] for _ in sentences]
    for finding in findings:
        at = max(bisect_right(starts, finding.start) - 1, 0)
        length = len(sentences[at].source)
        start, end = (min(max(offset - starts[at], 0), length) for offset in (finding.start, finding.end))
        found[at].append(replace(finding, start=start, end=end))
    return found


def viwiki_scores(detector: gecforge.Detector, path: Path, half: str) -> dict[str, Figures]:
    """Every sentence of every other article counts, headings and references included."""
    try:
        records = [json.loads(line) for line in lines_of(path)[HALVES[half]]]
        articles = [composed(record["text"]) for record in records]
    except (ValueError, KeyError, TypeError):
        raise SystemExit(f"{path}: expected JSON Lines with the keys `text` and `mistakes`") from None
    sentences = []
    found = []
    for record, article, findings in zip(records, articles, detector(articles), strict=True):
        as_typed = sentences_of(record, str(path), ReadOptions(), "vi")
        its_sentences = [Labelled(composed(each.source), list(map(composed, each.references))) for each in as_typed]
        sentences += its_sentences
        found += by_sentence(article, its_sentences, [each for each in findings if changes_a_word(each, article)])
    return scores_of(Gold(str(path), "pairs", "vi", sentences, sentences), found)


def hard_sentences(detector: gecforge.Detector, path: Path) -> dict[str, Figures]:
    """Give the percentages of the sentences that are their own correction. Each is a document of its own."""
    right = [sentence.source for sentence in read_labelled(path) if sentence.source in sentence.references]
    if not right:
        raise SystemExit(f"{path}: no sentence is the same as its correction")
    found = detector(right)
    changed = sum(corrected(text, findings) != text for text, findings in zip(right, found, strict=True))
    marked = sum(map(bool, found))
    shares = {"percent_changed": 100 * changed / len(right), "percent_marked": 100 * marked / len(right)}
    return {"right sentences": {"count": len(right), "changed": changed, **shares}}


def speed(detector: gecforge.Detector, path: Path, most: int) -> dict[str, Figures]:
    """A tenth of the articles warm it up. The rest are timed once, so that no cache has seen them."""
    articles = evenly(articles_in(path, "tuning"), most)
    if len(articles) < 2:
        raise SystemExit(f"{path}: too few articles to time")
    warming = len(articles) // 10 + 1
    detector(articles[:warming])
    started = time.process_time()
    detector(articles[warming:])
    seconds = time.process_time() - started
    sentences = split(articles[warming:], "vi").to_strings()
    waits = []
    for sentence in evenly(sentences, SINGLE_CALLS):
        started = time.perf_counter()
        detector(sentence)
        waits.append(1000 * (time.perf_counter() - started))
    return {
        "whole articles": {"sentences": len(sentences), "sentences_per_cpu_second": len(sentences) / seconds},
        "one sentence, by the clock": {"median_ms": median(waits), "p95_ms": sorted(waits)[len(waits) * 95 // 100]},
    }


def measure(options: argparse.Namespace) -> dict[str, dict[str, Figures]]:
    detector = gecforge.Detector.load(options.model, options.device)
    results = {}
    if options.vsec:
        results["vsec"] = vsec_scores(detector, options.vsec)
    if options.viwiki:
        results["viwiki"] = viwiki_scores(detector, options.viwiki, options.half)
    if options.hard:
        results["hard"] = hard_sentences(detector, options.hard)
    if options.speed:
        results["speed"] = speed(detector, options.speed, options.most)
    return results


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--vsec", type=Path, help="sentences in VSEC's format")
    parser.add_argument("--viwiki", type=Path, help="whole articles in Viwiki-spelling's format")
    parser.add_argument("--half", choices=HALVES, default="even", help="of the articles: even to tune, odd to report")
    parser.add_argument("--hard", type=Path, help="sentences and their corrections; only the right ones count")
    parser.add_argument("--speed", type=Path, metavar="NEWS", help="JSON Lines with the key `text`")
    parser.add_argument("--most", type=int, default=400, help="of the articles of --speed")
    parser.add_argument("--device")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args(arguments)
    if not (options.vsec or options.viwiki or options.hard or options.speed):
        parser.error("give --vsec, --viwiki, --hard or --speed")
    try:
        results = measure(options)
    except (gecforge.GecforgeError, OSError) as error:
        raise SystemExit(str(error)) from None
    if options.json:
        print(json.dumps(results))
        return
    for title, rows in results.items():
        print(title)
        for name, row in rows.items():
            print(f"  {name:26}", *(f"{key} {round(value, 1):<7}" for key, value in row.items()))


if __name__ == "__main__":
    main()
