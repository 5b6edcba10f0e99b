"""Commands that read sentences which people corrected."""

from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import Encoding, Exclude, License, Out, Overwrite, Source

Pairs = Annotated[
    list[str], Argument(metavar="PAIRS...", help="Wrong and corrected sentences: TSV, JSON Lines, M2, NLPCC or VSEC.")
]
PairsLang = Annotated[str, Option(metavar="CODE", help="vi or zh.")]


def import_pairs(
    pairs: Pairs,
    out: Out,
    lang: PairsLang = "vi",
    split: Annotated[str, Option(help="train, validation or test.")] = "train",
    validation: Annotated[int, Option(min=0, metavar="N", help="Set this many pairs aside for validation.")] = 0,
    changed_only: Annotated[bool, Option("--changed-only", help="Drop pairs whose two sides are the same.")] = False,
    longest: Annotated[int | None, Option(min=1, metavar="N", help="Drop pairs with more characters a side.")] = None,
    exclude: Exclude = None,
    encoding: Encoding = "utf-8",
    source: Source = None,
    license: License = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn corrected sentences into a dataset."""
    from gecforge.cli.display import print_summary

    manifest = gecforge.import_pairs(
        pairs,
        out=out,
        lang=lang,
        split=split,
        validation=validation,
        changed_only=changed_only,
        longest=longest,
        exclude=exclude or (),
        encoding=encoding,
        source=source,
        license=license,
        overwrite=overwrite,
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


def score(
    hypotheses: Annotated[str, Argument(help="A system's output, one line for each sentence of the gold.")],
    gold: Annotated[str, Argument(metavar="GOLD.m2")],
    segmentation: Annotated[
        str | None, Option(help="given, gold or characters.  [default: given if the output has spaces, else gold]")
    ] = None,
    encoding: Encoding = "utf-8",
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score corrections by MaxMatch."""
    from gecforge.cli.scores import print_corrections

    print_corrections(gecforge.score(hypotheses, gold, segmentation=segmentation, encoding=encoding), json)
