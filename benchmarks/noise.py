"""A model's word error rate on dense noise, before and after `correct` at its own threshold, whatever the case.

    python benchmarks/noise.py MODEL --news ARTICLES.jsonl.zst --ocr OCR.tsv.gz --chat TRAIN.csv.gz DEV.csv.gz

Any of the three may be left out. Each has a part to tune on, which is the default, and a part to `--report` on:
the even and the odd articles, with their accents stripped; the even and the odd lines of OCR, counting from 0; and
ViLexNorm's train and dev. The rate is that of `gecforge score --metric wer`, to which a mark is a word too.
"""

import argparse
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein
from running_text import evenly, lines_of

import gecforge
from gecforge.pipelines.metrics.error_rate import word_error_rate, words_of
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.readers.labelled import Labelled
from gecforge.pipelines.text.unicode import normal_form

Pair = tuple[str, str]  # a noisy text, and the right one
ACCENT = re.compile("[\u0300-\u036f]")


def without_accents(text: str) -> str:
    return normal_form("NFC", ACCENT.sub("", normal_form("NFD", text))).translate(str.maketrans("đĐÐ", "dDD"))


def news_pairs(path: str, report: bool) -> list[Pair]:
    articles = [json.loads(line)["text"] for line in lines_of(path)[report::2]]
    return [(without_accents(line), line) for article in articles for line in article.splitlines() if line.strip()]


def ocr_pairs(path: str, report: bool) -> list[Pair]:
    return [(noisy, right) for noisy, right in (line.split("\t") for line in lines_of(path)[report::2])]


def chat_pairs(paths: list[str], report: bool) -> list[Pair]:
    return [(row["original"], row["normalized"]) for row in csv.DictReader(lines_of(paths[report]))]


def errors_left(noisy: str, output: str, right: str) -> Iterator[tuple[str, str, str]]:
    """Give each wrong place of an output as it was typed, as it came out and as it should be."""
    typed, ours, theirs = (words_of(text.lower()) for text in (noisy, output, right))
    was_typed = {
        step.dest_start + at: typed[step.src_start + at]
        for step in Levenshtein.opcodes(typed, ours)
        for at in range(min(step.src_end - step.src_start, step.dest_end - step.dest_start))
    }
    for step in Levenshtein.editops(ours, theirs):
        if step.tag == "insert":
            yield "", "", theirs[step.dest_pos]
        else:
            wanted = theirs[step.dest_pos] if step.tag == "replace" else ""
            yield was_typed.get(step.src_pos, ""), ours[step.src_pos], wanted


def print_errors(pairs: list[Pair], outputs: list[str], most: int) -> None:
    rows = zip(pairs, outputs, strict=True)
    errors = Counter(error for (noisy, right), output in rows for error in errors_left(noisy, output, right))
    kinds: Counter[str] = Counter()
    for (typed, ours, theirs), count in errors.items():
        if not ours or not theirs:
            kinds["a word too many or too few"] += count
        else:
            kinds["left as typed" if typed == ours else "spoiled" if typed == theirs else "changed wrongly"] += count
    print("  " + "; ".join(f"{kind} {count / errors.total():.0%}" for kind, count in kinds.most_common()))
    print(f"  {'':6} {'typed':14} {'output':14} right")
    for (typed, ours, theirs), count in errors.most_common(most):
        print(f"  {count:6,} {typed:14} {ours:14} {theirs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--news", help="JSON Lines with the key `text`")
    parser.add_argument("--ocr", help="lines of OCR, a tab, and the correction")
    parser.add_argument("--chat", nargs=2, metavar=("TRAIN", "DEV"), help="ViLexNorm's files")
    parser.add_argument("--most", type=int, help="take only so many texts of each set, evenly spread")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--report", action="store_true", help="measure the parts that are not tuned on")
    part.add_argument("--errors", type=int, metavar="N", help="print the N commonest errors that are left")
    options = parser.parse_args()
    corrector = gecforge.Corrector.load(options.model)
    for name, read in (("news", news_pairs), ("ocr", ocr_pairs), ("chat", chat_pairs)):
        if not getattr(options, name):
            continue
        pairs = evenly(read(getattr(options, name), options.report), options.most)
        noisy = [text for text, _ in pairs]
        outputs = [correction.target for correction in corrector(noisy, format="lines")]
        sentences = [Labelled(text, [right]) for text, right in pairs]
        scores = word_error_rate(outputs, Gold(name, "pairs", "vi", sentences, sentences)).scores
        rates = f"{scores.before.rate:.2f}% before, {scores.total.rate:.2f}% after"
        interval = "{:.1f} to {:.1f}".format(*scores.total.interval)
        part_name = "reporting" if options.report else "tuning"
        print(f"{name:5} {len(pairs):6,} texts of the {part_name} part: {rates} (95%: {interval})")
        if options.errors:
            print_errors(pairs, outputs, options.errors)


if __name__ == "__main__":
    main()
