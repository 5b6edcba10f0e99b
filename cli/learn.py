"""The command that fits a recipe to errors that people made."""

from typing import Annotated, Any

from typer import Option

import gecforge
from gecforge.cli.options import READING_PAIRS, with_options
from gecforge.cli.pairs import Pairs, PairsLang


@with_options(*READING_PAIRS, "overwrite")
def learn(
    pairs: Pairs,
    out: Annotated[str, Option("--out", "-o", metavar="RECIPE", help="The TOML file to write.")],
    lang: PairsLang = None,
    confusions: Annotated[int, Option(min=0, help="How many of the commonest confusions to list as patterns.")] = 500,
    **options: Any,
) -> None:
    """Fit a recipe to corrected sentences."""
    from gecforge.cli.display import listing

    learned = gecforge.learn(pairs, out=out, lang=lang, confusions=confusions, **options)
    print(f"Wrote {out}: {learned.errors:,} errors in {learned.pairs:,} pairs, {learned.confusions:,} patterns listed.")
    if learned.are_typos:
        print("They were taken for typos, so the recipe only replaces characters, and its datasets train a speller.")
    if learned.unexplained:
        print(f"Errors that no rule makes: {listing(learned.unexplained)}")
