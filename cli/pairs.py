"""Commands that read sentences which people corrected."""

from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import Encoding, License, Out, Overwrite, Source

Pairs = Annotated[
    list[str], Argument(metavar="PAIRS...", help="Wrong and corrected sentences: TSV, JSON Lines or VSEC.")
]
PairsLang = Annotated[str, Option(metavar="CODE", help="The language.")]


def import_pairs(
    pairs: Pairs,
    out: Out,
    lang: PairsLang = "vi",
    split: Annotated[str, Option(help="train, validation or test.")] = "train",
    encoding: Encoding = "utf-8",
    source: Source = None,
    license: License = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn corrected sentences into a dataset."""
    from gecforge.cli.display import print_summary

    manifest = gecforge.import_pairs(
        pairs, out=out, lang=lang, split=split, encoding=encoding, source=source, license=license, overwrite=overwrite
    )
    print_summary(manifest, out)


def learn(
    pairs: Pairs,
    out: Annotated[str, Option("--out", "-o", metavar="RECIPE", help="The TOML file to write.")],
    lang: PairsLang = "vi",
    confusions: Annotated[int, Option(min=0, help="How many of the commonest confusions to list.")] = 500,
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Fit a recipe to corrected sentences."""
    from gecforge.cli.display import listing

    learned = gecforge.learn(pairs, out=out, lang=lang, confusions=confusions, encoding=encoding, overwrite=overwrite)
    print(
        f"Wrote {out}: {learned.errors:,} errors in {learned.pairs:,} pairs, {learned.confusions:,} confusions listed."
    )
    if learned.unexplained:
        print(f"Errors that no rule makes: {listing(learned.unexplained)}")
