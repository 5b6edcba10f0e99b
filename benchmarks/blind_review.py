"""Whether injected errors are wrong, and whether people make them, to a reader who is not told how they were made.

    python benchmarks/blind_review.py draw DATASET FOLDER [--recipe R] [--types T ...] [--errors N] [--clean N]
                                           [--corpus-only] [--per-rule] [--rules R ...]
    python benchmarks/blind_review.py pairs FOLDER
    python benchmarks/blind_review.py score FOLDER

`draw` takes a built dataset's clean sentences, in either language, and gives each one error. It does so twice for each
type: with the build's corpus counts, and with the word list alone. It shuffles them with clean sentences into
FOLDER/sheets/sheet-N.txt, and writes FOLDER/key.json, which the reader must not see. The reader calls each sentence
`ok` or `wrong`.

`pairs` refuses to run until all those are answered. It writes FOLDER/sheets/pairs-N.txt, with each error beside its
right sentence. The reader says whether a person could have written it by mistake: `yes` or `no`.

Each sheet opens with its instructions. `score` tallies the answers by type and by rule, and lists the failures.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from sheets import Question, read_answers, read_key, write_key, write_question

import gecforge
from gecforge.pipelines.generators.catalogue import built_in_rules, rule_weights
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.schemas.recipe import LONGEST_SENTENCE, Recipe
from gecforge.storage.dataset import read_manifest

SENTENCES_AT_ONCE = 5000
MOST_SENTENCES = 100_000  # The search for a rare type or rule ends here.
CONTEXT = 30  # characters shown on each side of an error, below its right sentence
CLEAN = "clean"

Item = dict[str, Any]

IS_ACCEPTABLE = Question(
    sheet="sheet",
    answer_sheet="answers",
    choices=("ok", "wrong"),
    instructions="Read each sentence alone. Answer `ok` if it is acceptable as it is written, and `wrong` if it has a "
    "mistake of spelling, grammar, word choice, capitals or punctuation. Do not judge its facts or its style.",
)
IS_HUMAN = Question(
    sheet="pairs",
    answer_sheet="pair-answers",
    choices=("yes", "no"),
    instructions="Each item has a sentence as it was meant, and below it the part that was written otherwise. The "
    "place is between ⟦ and ⟧. Could a person (a native writer, a pupil or a learner) have written this by mistake? "
    "Answer `yes` or `no`.",
)


def single_errors(corrupt: gecforge.Corruptor, sentences: list[str]) -> list[Item]:
    """Corrupt some sentences, and return those that got exactly one edit."""
    rows = corrupt(sentences).select(["text", "edits"]).to_pylist()
    return [{"text": row["text"], **row["edits"][0]} for row in rows if len(row["edits"]) == 1]


def draw_errors(corrupt: gecforge.Corruptor, sentences: Iterator[str], types: list[str], wanted: int) -> list[Item]:
    """Rows with one error, `wanted` of each type. All types are drawn together, so rules keep their usual shares."""
    found: dict[str, list[Item]] = {name: [] for name in types}
    for _ in range(MOST_SENTENCES // SENTENCES_AT_ONCE):
        if all(len(items) >= wanted for items in found.values()):
            break
        for item in single_errors(corrupt, list(islice(sentences, SENTENCES_AT_ONCE))):
            if item["type"] in found:
                found[item["type"]].append(item)
    return [item for items in found.values() for item in items[:wanted]]


def draw_by_rule(corrupt: gecforge.Corruptor, unused: dict[str, None], wanted: int) -> list[Item]:
    """Draw `wanted` errors by a recipe of one rule. The sentences that they take are removed from `unused`."""
    sentences = iter(list(islice(unused, MOST_SENTENCES)))
    found: list[Item] = []
    at_once = 10 * wanted
    while len(found) < wanted and (batch := list(islice(sentences, at_once))):
        found += single_errors(corrupt, batch)[: wanted - len(found)]
        at_once = min(4 * at_once, SENTENCES_AT_ONCE)
    for item in found:
        unused.pop(with_place(item, item["replacement"]), None)
    return found


def weighed_rules(recipe: Recipe, types: list[str]) -> list[str]:
    """Return the names of the built-in rules of these types that the recipe gives a weight."""
    rules = zip(built_in_rules(recipe.lang), rule_weights(recipe), strict=True)
    return [rule.name for rule, weight in rules if weight and rule.type in types]


def draw_from(sentences: list[str], recipe: Recipe, dictionary: Path | None, options: argparse.Namespace) -> list[Item]:
    """Draw the errors that the options ask for, with one dictionary, and say which fell short."""
    types = options.types or list(recipe.type_shares())
    if options.per_rule or options.rules:
        key = "rule"
        names = options.rules or weighed_rules(recipe, types)
        unused = dict.fromkeys(sentences)
        errors = []
        for name in names:
            corrupt = gecforge.Corruptor(recipe=with_only_rule(recipe, name), seed=options.seed, dictionary=dictionary)
            errors += draw_by_rule(corrupt, unused, options.errors)
    else:
        key = "type"
        names = types
        corrupt = gecforge.Corruptor(recipe=recipe, seed=options.seed, dictionary=dictionary)
        errors = draw_errors(corrupt, iter(sentences), types, options.errors)
    counts = Counter(item[key] for item in errors)
    for name in names:
        if counts[name] < options.errors:
            print(f"{name}, {'corpus' if dictionary else 'word list'}: only {counts[name]} errors were made")
    return errors


def draw(options: argparse.Namespace) -> None:
    shuffler = random.Random(options.seed)
    lang = read_manifest(options.dataset).lang
    # Long sentences get one error too.
    one_error = {"clean": 0, "errors_per_sentence": [1], "usual_length": LONGEST_SENTENCE, "variants": 1}
    recipe = load_recipe(options.recipe, lang, **one_error)
    targets = pq.read_table(sorted(options.dataset.glob("data/train-*")), columns=["target"])["target"]
    sentences = targets.unique().to_pylist()
    shuffler.shuffle(sentences)

    # No sentence is shown twice, or a reader could compare its two forms.
    items = [{"group": CLEAN, "text": text} for text in sentences[: options.clean]]
    rest = sentences[options.clean :]
    sources = {"corpus": options.dataset} if options.corpus_only else {"corpus": options.dataset, "word list": None}
    for part, (source, dictionary) in enumerate(sources.items()):
        errors = draw_from(rest[part :: len(sources)], recipe, dictionary, options)
        items += [item | {"group": f"{item['type']}, {source}"} for item in errors]
    shuffler.shuffle(items)
    write_sheets(items, options.folder)


def write_sheets(items: list[Item], folder: Path) -> None:
    write_key(items, folder)
    write_question(IS_ACCEPTABLE, [f"{number} {item['text']}" for number, item in enumerate(items)], folder)


def read_items(folder: Path) -> tuple[dict[int, Item], dict[int, Item]]:
    """Return all the items by their numbers, and those of them that have an error."""
    items = dict(enumerate(read_key(folder)))
    return items, {number: item for number, item in items.items() if item["group"] != CLEAN}


def said_yes(question: Question, folder: Path, items: dict[int, Item]) -> dict[int, bool]:
    """Return whether each item's answer was the first of the two choices."""
    return {number: answer == question.choices[0] for number, answer in read_answers(question, folder, items).items()}


def written(item: Item) -> str:
    return item["text"][item["start"] : item["end"]]


def with_place(item: Item, middle: str, context: int | None = None) -> str:
    """Return the sentence with `middle` in place of its error, and at most `context` characters on each side."""
    before = item["text"][: item["start"]]
    after = item["text"][item["end"] :]
    if context and len(before) > context:
        before = "…" + before[-context:]
    if context and len(after) > context:
        after = after[:context] + "…"
    return before + middle + after


def pairs(options: argparse.Namespace) -> None:
    items, errors = read_items(options.folder)
    read_answers(IS_ACCEPTABLE, options.folder, items)  # The pairs would give the first answers away.
    entries = []
    for number, item in errors.items():
        meant = with_place(item, f"⟦{item['replacement']}⟧")
        mistaken = with_place(item, f"⟦{written(item)}⟧", CONTEXT)
        entries.append(f"{number} meant: {meant}\n    written: {mistaken}")
    write_question(IS_HUMAN, entries, options.folder)


def tally(items: list[Item]) -> str:
    """Count the answers to each question that was asked of these items."""
    line = f"{sum(item['is_accepted'] for item in items):3} of {len(items):3} acceptable"
    if items[0]["is_human"] is not None:
        line += f", {sum(item['is_human'] for item in items):3} could be a person's"
    return line


def score(options: argparse.Namespace) -> None:
    items, errors = read_items(options.folder)
    accepted = said_yes(IS_ACCEPTABLE, options.folder, items)
    has_pairs = any(options.folder.glob(f"sheets/{IS_HUMAN.answer_sheet}-*.txt"))
    human = said_yes(IS_HUMAN, options.folder, errors) if has_pairs else {}
    groups: dict[str, list[Item]] = defaultdict(list)
    for number, item in items.items():
        groups[item["group"]].append(item | {"is_accepted": accepted[number], "is_human": human.get(number)})
    for name, group in sorted(groups.items()):
        print(f"{name:32} {tally(group)}")
        if name == CLEAN:
            continue
        for rule, _ in Counter(item["rule"] for item in group).most_common():
            of_rule = [item for item in group if item["rule"] == rule]
            print(f"    {rule:28} {tally(of_rule)}")
            for item in of_rule:
                marked = with_place(item, f"[{written(item)} > {item['replacement']}]")
                if item["is_accepted"]:
                    print(f"        acceptable: {marked}")
                if item["is_human"] is False:
                    print(f"        no person's: {marked}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(required=True)
    drawing = steps.add_parser("draw")
    drawing.add_argument("dataset", type=Path)
    drawing.add_argument("folder", type=Path)
    drawing.add_argument("--recipe", default="default", help="a built-in recipe or a file")
    drawing.add_argument("--types", nargs="+", help="all of the recipe's by default")
    drawing.add_argument("--errors", type=int, default=100, help="of each type, with and without the corpus")
    drawing.add_argument("--clean", type=int, default=600, help="clean sentences among them")
    drawing.add_argument("--corpus-only", action="store_true", help="draw none with the word list alone")
    drawing.add_argument("--per-rule", action="store_true", help="draw --errors for each rule, not for each type")
    drawing.add_argument("--rules", nargs="+", help="draw --errors for each of these rules only")
    drawing.add_argument("--seed", type=int, default=0)
    drawing.set_defaults(step=draw)
    for name, step in (("pairs", pairs), ("score", score)):
        reading = steps.add_parser(name)
        reading.add_argument("folder", type=Path)
        reading.set_defaults(step=step)
    options = parser.parse_args()
    options.step(options)


if __name__ == "__main__":
    main()
