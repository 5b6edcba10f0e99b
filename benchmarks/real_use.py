"""How often a model is right on real text, to a reader who is not told which version is the model's.

    python benchmarks/real_use.py draw MODEL FOLDER [--articles F ...] [--laws F ...] [--sentences F ...] [--part P]
    python benchmarks/real_use.py draw FOUND_ERRORS FOLDER
    python benchmarks/real_use.py score FOLDER [--list]

`draw` checks whole documents, and draws a random sample of the findings. In place of a model it takes a dataset of
found errors, whose edits all count as applied. The reader gets FOLDER/sheets alone, and must not see FOLDER/key.json.
Each sheet opens with its instructions.

Every third article or sentence, from the first, is for tuning, as is the first third of the lines of laws. The rest
is for reporting. `--part all` is for a file that is not divided.

The sample is stratified, so that spacing fixes and the largest file do not use it up. `score` weights the strata back:
each share is an estimate for all the findings, in percent, with its 95% interval. Unsure answers stay in the total.
"""

import argparse
import json
import math
import random
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from running_text import PARTS, articles_in, evenly, laws_in, sentences_in, split
from sheets import Question, read_answers, read_key, wilson_interval, write_key, write_question

import gecforge
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.manifest import MANIFEST
from gecforge.storage.dataset import Dataset

READERS = {"articles": articles_in, "laws": laws_in, "sentences": sentences_in}
SPACING_SHARE = 1 / 3  # of the items that a stratum of other findings would get
LONGEST_SIDE = 300  # characters of the sentence that are shown on each side of the place
NEIGHBOURS = 60  # characters of the sentences before and after it

WHICH_IS_RIGHT = Question(
    sheet="sheet",
    answer_sheet="answers",
    choices=("a", "b", "both", "neither", "unsure"),
    instructions="""\
Each item is a passage in two versions, A and B, in random order. They differ only between ⟦ and ⟧. A ¶ is a line break.
Judge only that place, as a careful proofreader would: its spelling, grammar, word choice, capitals, punctuation and
spaces. Pass over mistakes elsewhere. A version is wrong if a proofreader would have to mend it there, which includes a
name or a meaning that the passage shows cannot be the intended one. A version that is merely less usual or less elegant
is right, as is any accepted spelling.
  a        A is right there, and B is wrong
  b        B is right there, and A is wrong
  both     both are right
  neither  both are wrong there
  unsure   you cannot tell
Where A and B are the same, answer `both` if the place is right, and `neither` if it is wrong.""",
)

# Each column of a table, with the verdicts that count in it.
MARK_COLUMNS = {"real": ("helps", "wrongly mended"), "false": ("needless", "damages"), "unsure": ("unsure",)}
EDIT_COLUMNS = {verdict: (verdict,) for verdict in ("helps", "needless", "wrongly mended", "damages", "unsure")}


class Kind(NamedTuple):
    """What findings are grouped by."""

    source: str
    type: str
    is_spacing: bool
    is_applied: bool


class Found(NamedTuple):
    """A finding, with its document."""

    kind: Kind
    text: str
    start: int
    end: int
    replacement: str


class Judged(NamedTuple):
    """A finding that was read, and the number of findings that it stands for."""

    kind: Kind
    weight: float
    verdict: str


def found_in(text: str, source: str, edit: dict[str, Any], is_applied: bool) -> Found:
    """A mark without a suggestion has its own text as its replacement."""
    typed = text[edit["start"] : edit["end"]]
    replacement = typed if edit["replacement"] is None else edit["replacement"]
    is_spacing = typed != replacement and "".join(typed.split()) == "".join(replacement.split())
    return Found(Kind(source, edit["type"], is_spacing, is_applied), text, edit["start"], edit["end"], replacement)


def found_by_model(options: argparse.Namespace) -> tuple[str, list[Found], dict[str, int]]:
    """Give the language, the findings, and the number of sentences of each file."""
    files = [(path, read) for name, read in READERS.items() for path in getattr(options, name)]
    documents = {path.name: evenly(read(path, options.part), options.most) for path, read in files}
    if not files or len(documents) < len(files):
        raise SystemExit("give --articles, --laws or --sentences, with files of different names")
    detector = gecforge.Detector.load(options.model, options.device)
    lang = detector.proofreader.proposer.lang
    found = [
        found_in(text, source, finding._asdict(), finding.is_safe)
        for source, texts in documents.items()
        for text, findings in zip(texts, detector(texts), strict=True)
        for finding in findings
    ]
    return lang, found, {source: len(split(texts, lang).starts) for source, texts in documents.items()}


def found_in_dataset(folder: Path) -> tuple[str, list[Found], dict[str, int]]:
    """Give the same for all the splits of a dataset."""
    dataset = Dataset(folder)
    shards = [shard for name in dataset.manifest.splits for shard in dataset.shards(name)]
    tables = [table for shard in shards for table in dataset.tables(shard, columns=["text", "edits"])]
    rows = [row for table in tables for row in table.to_pylist()]
    found = [found_in(row["text"], folder.name, edit, is_applied=True) for row in rows for edit in row["edits"]]
    return dataset.manifest.lang, found, {folder.name: len(rows)}


def stratified(found: list[Found], size: int, by_type: bool, draws: random.Random) -> list[tuple[Found, float]]:
    """Draw findings, each with its weight. A stratum's share goes by the square root of its size."""
    strata: dict[Kind, list[Found]] = defaultdict(list)
    for each in found:
        strata[each.kind if by_type else each.kind._replace(type="")].append(each)
    if size < len(strata):
        raise SystemExit(f"--size must be at least {len(strata)}, the number of strata")
    shares = {kind: math.sqrt(len(its)) * (SPACING_SHARE if kind.is_spacing else 1) for kind, its in strata.items()}
    taken = dict.fromkeys(strata, 1)
    for _ in range(min(size, len(found)) - len(strata)):
        unexhausted = (kind for kind in strata if taken[kind] < len(strata[kind]))
        taken[min(unexhausted, key=lambda kind: taken[kind] / shares[kind])] += 1
    return [(each, len(its) / taken[kind]) for kind, its in strata.items() for each in draws.sample(its, taken[kind])]


def versions(found: Found, lang: str) -> list[str]:
    """Give the sentence and a little of its neighbours, as it was written and then as it was edited."""
    text = found.text
    sentences = split([text], lang)
    first = max((start for start in sentences.starts.tolist() if start <= found.start), default=0)
    last = min((end for end in sentences.ends.tolist() if end >= found.end), default=len(text))
    first = max(first - NEIGHBOURS, found.start - LONGEST_SIDE, 0)
    last = min(last + NEIGHBOURS, found.end + LONGEST_SIDE, len(text))
    before = "…" * (first > 0) + text[first : found.start]
    after = text[found.end : last] + "…" * (last < len(text))
    # The brackets take whole words, or a space beside one of them would be hard to judge.
    rest_of_word = re.compile(r"\S*" if language(lang).IS_SPACED else "")
    opening = len(before) - len(rest_of_word.findall(before[::-1])[0])
    closing = len(rest_of_word.findall(after)[0])
    passages = [
        f"{before[:opening]}⟦{before[opening:]}{middle}{after[:closing]}⟧{after[closing:]}"
        for middle in (text[found.start : found.end], found.replacement)
    ]
    return [unicodedata.normalize("NFC", " ¶ ".join(passage.splitlines())) for passage in passages]


def draw(options: argparse.Namespace) -> None:
    if (options.folder / "sheets").exists():
        raise SystemExit(f"{options.folder}: has sheets already")
    is_dataset = (options.model / MANIFEST).exists()
    if is_dataset and any(getattr(options, name) for name in READERS):
        raise SystemExit(f"{options.model}: a dataset has its own text, so name no other")
    lang, found, sentences = found_in_dataset(options.model) if is_dataset else found_by_model(options)
    if not found:
        raise SystemExit(f"{options.model}: no findings in {sum(sentences.values()):,} sentences")
    draws = random.Random(options.seed)
    sample = stratified(found, options.size, is_dataset, draws)
    draws.shuffle(sample)
    items = []
    entries = []
    for number, (each, weight) in enumerate(sample):
        original, edited = versions(each, lang)
        side = draws.choice("ab")
        a, b = (original, edited) if side == "a" else (edited, original)
        items.append({"kind": each.kind, "weight": weight, "original": original, "edited": edited, "side": side})
        entries.append(f"{number}\nA: {a}\nB: {b}\n")
    counts = list(Counter(each.kind for each in found).items())
    title = f"{options.model}" if is_dataset else f"{options.model}, part: {options.part}"
    write_key({"title": title, "sentences": sentences, "counts": counts, "items": items}, options.folder)
    applied = sum(each.kind.is_applied for each in found)
    print(f"{sum(sentences.values()):,} sentences, {len(found):,} marks, {applied:,} of them applied")
    write_question(WHICH_IS_RIGHT, entries, options.folder, options.per_sheet)


def verdict_of(item: dict[str, Any], answer: str) -> str:
    if answer not in ("a", "b"):
        return {"both": "needless", "neither": "wrongly mended", "unsure": "unsure"}[answer]
    if item["original"] == item["edited"]:
        return "needless"
    return "damages" if answer == item["side"] else "helps"


def estimate(judged: Sequence[Judged], verdicts: Sequence[str]) -> list[float]:
    """Give a weighted percentage, and its Wilson interval at Kish's effective sample size."""
    total = sum(each.weight for each in judged)
    share = sum(each.weight for each in judged if each.verdict in verdicts) / total
    size = total**2 / sum(each.weight**2 for each in judged)
    return [100 * value for value in (share, *wilson_interval(share * size, size))]


def groups(kinds: Sequence[Kind], sources: Sequence[str]) -> Iterator[tuple[str, Sequence[str], set[Kind]]]:
    """Give each row of a table: its name, and the sources and the kinds that it covers."""
    spacing = {kind for kind in kinds if kind.is_spacing}
    others = set(kinds) - spacing
    yield "all", sources, set(kinds)
    yield "spacing", sources, spacing
    yield "all but spacing", sources, others
    for name in sorted({kind.type for kind in others}):
        yield f"  {name}", sources, {kind for kind in others if kind.type == name}
    for source in sources if len(sources) > 1 else ():
        yield source, [source], {kind for kind in kinds if kind.source == source}
        yield f"{source} but spacing", [source], {kind for kind in others if kind.source == source}


def table(
    key: dict[str, Any], judged: list[Judged], columns: dict[str, Any], is_counted: Callable[[Kind], bool]
) -> dict[str, dict[str, Any]]:
    """The numbers of findings are exact. Only the shares are estimated from the sample."""
    counts = {Kind(*kind): count for kind, count in key["counts"]}
    rows = {}
    for name, sources, kinds in groups(list(filter(is_counted, counts)), list(key["sentences"])):
        read = [each for each in judged if each.kind in kinds]
        found = sum(counts[kind] for kind in kinds)
        sentences = sum(key["sentences"][source] for source in sources)
        shares = {column: estimate(read, verdicts) for column, verdicts in columns.items()} if read else {}
        rows[name] = {"found": found, "per_1000": 1000 * found / max(sentences, 1), "read": len(read), "shares": shares}
    return rows


def print_table(title: str, rows: dict[str, dict[str, Any]], columns: dict[str, Any]) -> None:
    width = max(map(len, [title, *rows]))
    header = f"{title:{width}}   found  per 1,000  read   " + "".join(f"{column:18}" for column in columns)
    print(f"\n{header.rstrip()}")
    for name, row in rows.items():
        cells = (f"{share:5.1f} ({low:.1f}-{high:.1f})" for share, low, high in row["shares"].values())
        numbers = f"{name:{width}} {row['found']:7,} {row['per_1000']:10.1f} {row['read']:5}  "
        print((numbers + "".join(f"{cell:18}" for cell in cells)).rstrip())


def score(options: argparse.Namespace) -> None:
    key = read_key(options.folder)
    items = key["items"]
    answers = read_answers(WHICH_IS_RIGHT, options.folder, range(len(items)))
    judged = [
        Judged(Kind(*item["kind"]), item["weight"], verdict_of(item, answers[at])) for at, item in enumerate(items)
    ]
    marks = table(key, judged, MARK_COLUMNS, lambda kind: True)
    edits = table(key, judged, EDIT_COLUMNS, lambda kind: kind.is_applied)
    if options.json:
        tables = {"marks": marks, "applied": edits}
        print(json.dumps({title: {name.strip(): rows[name] for name in rows} for title, rows in tables.items()}))
        return
    print(f"{key['title']}; {sum(key['sentences'].values()):,} sentences")
    print_table("Marks", marks, MARK_COLUMNS)
    print_table("Applied edits", edits, EDIT_COLUMNS)
    for number, (item, (kind, _, verdict)) in enumerate(zip(items, judged, strict=True)):
        if options.list and verdict != "helps":
            print(f"\n{number} {verdict}: {kind.type}, {'applied' if kind.is_applied else 'only shown'}, {kind.source}")
            print(f"  written: {item['original']}\n  edited:  {item['edited']}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(required=True)
    drawing = steps.add_parser("draw")
    drawing.add_argument("model", type=Path, help="a model, or a dataset of found errors")
    drawing.add_argument("folder", type=Path)
    files: dict[str, Any] = {"type": Path, "nargs": "+", "action": "extend", "default": [], "metavar": "FILE"}
    drawing.add_argument("--articles", **files, help="JSON Lines with the key `text`")
    drawing.add_argument("--laws", **files, help="plain text, with an empty line between documents")
    drawing.add_argument("--sentences", **files, help="one a line, in the last column; or labelled JSON, such as FCGEC")
    drawing.add_argument("--part", choices=PARTS, default="tuning")
    drawing.add_argument("--most", type=int, help="check only so many documents of each file, evenly spread")
    drawing.add_argument("--size", type=int, default=200, help="findings in the sample")
    drawing.add_argument("--per-sheet", type=int, default=200)
    drawing.add_argument("--seed", type=int, default=0)
    drawing.add_argument("--device")
    drawing.set_defaults(step=draw)
    scoring = steps.add_parser("score")
    scoring.add_argument("folder", type=Path)
    form = scoring.add_mutually_exclusive_group()
    form.add_argument("--list", action="store_true", help="also print each finding that did not help")
    form.add_argument("--json", action="store_true")
    scoring.set_defaults(step=score)
    options = parser.parse_args(arguments)
    try:
        options.step(options)
    except (gecforge.GecforgeError, OSError) as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
