"""Commands that read sentences which people corrected: `import` and `learn`."""

from typing import Annotated, Any

from typer import Argument, Option

import gecforge
from gecforge.cli.options import READING_PAIRS, Out, with_options

Pairs = Annotated[
    list[str], Argument(metavar="PAIRS...", help="Wrong and corrected sentences: a table, JSON, M2 or CGED.")
]
PairsLang = Annotated[str | None, Option(metavar="CODE", help="vi or zh.  [default: the pairs' own]")]
Dense = Annotated[
    bool | None,
    Option(
        "--dense/--no-dense",
        show_default=False,
        help="Whether they are dense noise, such as OCR, chat or lost accents.  [default: told from the pairs]",
    ),
]


@with_options(
    lang=PairsLang,
    dense=Dense,
    split=(Annotated[str, Option(help="train, validation or test.")], "train"),
    validation=(Annotated[int, Option(min=0, metavar="N", help="Set this many pairs aside for validation.")], 0),
    changed_only=(Annotated[bool, Option("--changed-only", help="Drop pairs whose two sides are the same.")], False),
    longest=Annotated[int | None, Option(min=1, metavar="N", help="Drop pairs with more characters a side.")],
)
@with_options("exclude", "keep_script", *READING_PAIRS, "source", "license", "overwrite")
def import_pairs(pairs: Pairs, out: Out, **options: Any) -> None:
    """Turn corrected sentences into a dataset."""
    from gecforge.cli.display import print_summary

    print_summary(gecforge.import_pairs(pairs, out=out, **options), out)


@with_options(*READING_PAIRS, "overwrite")
def learn(
    pairs: Pairs,
    out: Annotated[str, Option("--out", "-o", metavar="RECIPE", help="The TOML file to write.")],
    lang: PairsLang = None,
    confusions: Annotated[int, Option(min=0, help="How many of the commonest confusions to list.")] = 500,
    dense: Dense = None,
    **options: Any,
) -> None:
    """Fit a recipe to corrected sentences."""
    from gecforge.cli.display import listing

    learned = gecforge.learn(pairs, out=out, lang=lang, confusions=confusions, dense=dense, **options)
    listed = f"{learned.confusions:,} {'words and phrases' if learned.is_dense else 'patterns'} listed"
    print(f"Wrote {out}: {learned.errors:,} errors in {learned.pairs:,} pairs, {listed}.")
    if learned.is_dense and dense is None:
        print("They were taken for dense noise, such as OCR, chat or lost accents. If they are not, pass --no-dense.")
    if learned.word_error_rates:
        real, made = learned.word_error_rates
        print(f"Word error rate of the wrong sentences, with case: {real:.1f}%; of the recipe's: {made:.1f}%")
    if learned.are_typos:
        print("They were taken for typos, so the recipe only replaces characters, and its datasets train a speller.")
    if learned.unexplained:
        print(f"Errors that no rule makes: {listing(learned.unexplained)}")
