"""Do sampled errors teach more than the rules' errors, and are they really errors?

    python benchmarks/backtranslation.py PAIRS TEXT GOLD WORK [--exclude FILE ...] [--rows N] [--thresholds P ...]

It trains a reverse tagger on the real PAIRS, and builds the same sentences of TEXT three times: with the rules' errors,
with sampled errors, and with half of each. The same corrector is trained for one epoch on each build alone. Held-out
pairs choose its threshold. Each is scored on GOLD, with a paired test against the rules. The defaults need a GPU.

WORK/blind gets sheets of sampled errors for `blind_review.py score`. A stopped run goes on when started again.
"""

import argparse
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
from blind_review import CLEAN, draw_errors, write_sheets

import gecforge
from gecforge.modeling.networks.reverse.network import TYPES
from gecforge.modeling.training.config import load_config
from gecforge.pipelines.generators.models import BACK_TRANSLATION, ModelGenerator
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.metrics.gold import read_gold
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.schemas.recipe import LONGEST_SENTENCE

SMALL_SPLITS = {split: {"share": 0.025, "rows": 10} for split in ("validation", "test")}  # They are not used.
BLIND_ERRORS = 100  # of each type
BLIND_CLEAN = 300


class Arm(NamedTuple):
    """One way to make the training errors."""

    name: str
    sampled_share: float
    threshold: float | None = None


RULES = Arm("rules", 0)


def is_done(folder: Path) -> bool:
    """gecforge moves a dataset or a model into place only once it is whole."""
    return any((folder / name).exists() for name in ("manifest.json", "corrector.json"))


def prepare(options: argparse.Namespace) -> None:
    """The pairs, their held-out part as a dataset of its own, and the reverse tagger."""
    work = options.work
    if not is_done(work / "pairs"):
        exclude = [options.gold, *options.exclude]
        gecforge.import_pairs(
            options.pairs, out=work / "pairs", lang="zh", validation=options.held_out, exclude=exclude
        )
    if not is_done(work / "held-out"):
        held_out = "".join(gecforge.export(work / "pairs", "tsv", split="validation"))
        (work / "held-out.tsv").write_text(held_out, encoding="utf-8")
        gecforge.import_pairs(work / "held-out.tsv", out=work / "held-out", lang="zh", split="validation")
    if not is_done(work / "reverse"):
        state = gecforge.train_corrector(
            work / "pairs", out=work / "reverse", config=options.config, reverse=True, minutes=options.minutes
        )
        print(f"reverse tagger: {state.rows:,} rows in {state.seconds:.0f} s, best in epoch {state.best_epoch}")


def build(options: argparse.Namespace, arm: Arm) -> None:
    generators = {BACK_TRANSLATION: arm.sampled_share} if arm.sampled_share else {}
    model = gecforge.Backtranslator(options.work / "reverse", threshold=arm.threshold)
    started = time.monotonic()
    manifest = gecforge.build(
        options.text,
        out=options.work / arm.name,
        recipe=load_recipe("default", "zh", size=options.rows, generators=generators, splits=SMALL_SPLITS),
        backtranslator=model if generators else None,
        cache=False,
        exclude=[options.gold, options.work / "held-out.tsv", *options.exclude],
    )
    train = manifest.splits["train"]
    print(f"{arm.name}: built in {time.monotonic() - started:.0f} s; {train.rows:,} rows, {train.clean:,} clean")
    print(f"{arm.name}: errors {train.types}; refused {manifest.refused}")


def corrections(options: argparse.Namespace, arm: Arm) -> Path:
    """A file with the gold's sources, as corrected by a model that has seen only this arm's errors."""
    dataset = options.work / arm.name
    model = options.work / f"{arm.name}-corrector"
    output = options.work / f"{arm.name}.txt"
    if not is_done(dataset):
        build(options, arm)
    if not is_done(model):
        config = load_config(CorrectorConfig, options.config, training={"epochs": 1, "fresh_errors": False})
        state = gecforge.train_corrector([dataset, options.work / "held-out"], out=model, config=config)
        print(f"{arm.name}: trained on {state.rows:,} rows in {state.seconds:.0f} s; held-out F0.5 {state.best:.1f}")
    if not output.exists():
        found = gecforge.Corrector.load(model)(read_gold(options.gold, ReadOptions()).sources)
        output.write_text("".join(correction.target + "\n" for correction in found), encoding="utf-8")
    return output


def draw_blind_sheets(options: argparse.Namespace) -> None:
    """Sentences with one sampled error each, among clean ones. The guards have the counts of the rules' build."""
    dataset = options.work / RULES.name
    sentences = pq.read_table(sorted(dataset.glob("data/train-*")), columns=["target"])["target"].unique().to_pylist()
    shuffler = random.Random(options.seed)
    shuffler.shuffle(sentences)
    recipe = load_recipe(
        "default", "zh", clean=0, errors_per_sentence=[1], usual_length=LONGEST_SENTENCE, types=dict.fromkeys(TYPES, 1)
    )
    generators = {BACK_TRANSLATION: ModelGenerator(gecforge.Backtranslator(options.work / "reverse"))}
    corrupt = gecforge.Corruptor(recipe=recipe, seed=options.seed, dictionary=dataset, generators=generators)
    enough = sentences[BLIND_CLEAN:][: 3 * len(TYPES) * BLIND_ERRORS // 2]
    errors = draw_errors(corrupt, iter(enough), list(TYPES), BLIND_ERRORS)
    items = [{"group": CLEAN, "text": text} for text in sentences[:BLIND_CLEAN]]
    items += [item | {"group": f"{item['type']}, sampled"} for item in errors]
    shuffler.shuffle(items)
    write_sheets(items, options.work / "blind")


def report(name: str, output: Path, by_rules: Path, gold: Path) -> None:
    scores = gecforge.score(output, gold, compare=by_rules)
    total = scores.total
    comparison = scores.comparison
    print(
        f"{name:16} P {total.precision:.1f}  R {total.recall:.1f}  F0.5 {total.f05:.1f} "
        f"({total.interval[0]:.1f} to {total.interval[1]:.1f})  against the rules {comparison.difference:+.1f} "
        f"({comparison.interval[0]:+.1f} to {comparison.interval[1]:+.1f}), p = {comparison.p_value:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("pairs", "text", "gold", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--exclude", nargs="+", default=[], help="test sets to keep out, beside GOLD")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--held-out", type=int, default=1000, help="pairs that choose the thresholds")
    parser.add_argument("--minutes", type=float, help="for the reverse tagger, at most")
    parser.add_argument("--config", default="gpu", help="of the reverse tagger and of the correctors")
    parser.add_argument("--thresholds", nargs="+", type=float, default=[], help="to sample at too, beside the model's")
    parser.add_argument("--no-mix", action="store_true", help="leave out the build with half of each")
    parser.add_argument("--at-once", type=int, default=1, help="how many builds and trainings share the device")
    parser.add_argument("--seed", type=int, default=0, help="of the blind sheets")
    options = parser.parse_args()

    arms = [Arm("sampled", 1), *(Arm(f"sampled-{least:g}", 1, least) for least in options.thresholds)]
    arms += [] if options.no_mix else [Arm("mixed", 0.5)]
    options.work.mkdir(parents=True, exist_ok=True)
    prepare(options)
    with ProcessPoolExecutor(options.at_once, multiprocessing.get_context("spawn")) as pool:
        outputs = {arm: pool.submit(corrections, options, arm) for arm in (RULES, *arms)}
        by_rules = outputs[RULES].result()
        if not (options.work / "blind").exists():
            draw_blind_sheets(options)
        for arm, output in outputs.items():
            report(arm.name, output.result(), by_rules, options.gold)


if __name__ == "__main__":
    main()
