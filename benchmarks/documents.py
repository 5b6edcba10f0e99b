"""What `correct` does to published articles, and to the same prose in each format.

    python benchmarks/documents.py MODEL ARTICLES.jsonl.zst

It counts the articles whose numbers or symbols change. Then it writes some of their paragraphs in each format, wrapped
where the format allows, and gives the share that are corrected as they are alone, and the CPU time beside that.
"""

import argparse
import csv
import html
import io
import json
import re
import textwrap
import time
import unicodedata
from collections.abc import Callable, Iterator

from running_text import articles_in

import gecforge
from gecforge.checking.documents.formats import parser_of

WIDTHS = (30, 50, 72, 100)
NUMBER = re.compile(r"\d+(?:[.,:/-]\d+)*")
PLAIN_PARAGRAPH = re.compile(r"[^\W\d][\w ,.()%]{100,}\.")  # No format reads any of it as markup.


def fixed_things(text: str) -> tuple[list[str], list[str]]:
    return NUMBER.findall(text), [char for char in text if unicodedata.category(char).startswith("S")]


def wrapped(paragraphs: list[str]) -> list[str]:
    return [textwrap.fill(text, WIDTHS[at % len(WIDTHS)]) for at, text in enumerate(paragraphs)]


def as_csv(paragraphs: list[str]) -> str:
    file = io.StringIO()
    csv.writer(file).writerows(enumerate(paragraphs))
    return file.getvalue()


WRITERS: dict[str, Callable[[list[str]], str]] = {
    "lines": "\n".join,
    "text": lambda paragraphs: "\n\n".join(wrapped(paragraphs)),
    "markdown": lambda paragraphs: "\n\n".join(wrapped(paragraphs)),
    "html": lambda paragraphs: "\n".join(f"<p>{html.escape(text)}</p>" for text in wrapped(paragraphs)),
    "srt": lambda paragraphs: "".join(f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n\n" for text in paragraphs),
    "csv": as_csv,
    "json": json.dumps,
    "po": lambda paragraphs: "".join(f'msgid "{at}"\nmsgstr "{text}"\n\n' for at, text in enumerate(paragraphs)),
}


def corrected_paragraphs(corrector: gecforge.Corrector, target: str, format: str) -> Iterator[list[str]]:
    """Give the words of each. A paragraph of plain text may be several passages."""
    if format == "text":
        return map(str.split, target.split("\n\n"))
    return (passage.text.split() for passage in parser_of(format)(target, corrector.proofreader.origin).passages)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("articles", help="JSON Lines with the key `text`")
    parser.add_argument("--paragraphs", type=int, default=3000, help="how many are written in each format")
    options = parser.parse_args()
    corrector = gecforge.Corrector.load(options.model)
    articles = articles_in(options.articles, "all")

    corrections = corrector(articles)
    edits = sum(len(correction.edits) for correction in corrections)
    harmed = sum(fixed_things(text) != fixed_things(target) for text, target, *_ in corrections)
    print(f"{len(articles):,} articles, {edits:,} edits; a number or a symbol changed in {harmed}")

    lines = (" ".join(line.split()) for article in articles for line in article.splitlines())
    paragraphs = list(filter(PLAIN_PARAGRAPH.fullmatch, lines))[: options.paragraphs]
    alone = [correction.target.split() for correction in corrector(paragraphs)]
    print(f"{len(paragraphs):,} paragraphs, {sum(map(list.__ne__, alone, map(str.split, paragraphs))):,} changed alone")
    seconds = {}
    for format, written in WRITERS.items():
        source = written(paragraphs)
        started = time.process_time()
        [correction] = corrector(source, format=format)
        seconds[format] = time.process_time() - started
        results = [words for words in corrected_paragraphs(corrector, correction.target, format) if len(words) > 1]
        same = sum(ours == theirs for ours, theirs in zip(results, alone, strict=True))
        print(f"{format:9} {same / len(alone):7.2%} the same, {seconds[format] / seconds['lines']:.2f} times the CPU")


if __name__ == "__main__":
    main()
