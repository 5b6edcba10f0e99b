"""The command that scores a system's output."""

from typing import Annotated, Any

from typer import Argument, Option

import gecforge
from gecforge.cli.options import READING_PAIRS, with_options

GOLD_HELP = (
    "An M2 file, pairs, a chat export, a CoNLL file or a dataset. With --format parallel, sources and references."
)
Split = Annotated[str | None, Option(help="Of a dataset.  [default: the last, usually test]")]
GoldLang = Annotated[
    str | None,
    Option(metavar="CODE", help="vi or zh. Any other, such as en, is scored by plain tokens.  [default: the gold's]"),
]
JsonObject = Annotated[bool, Option("--json", help="Print one JSON object.")]


@with_options(*READING_PAIRS)
def score(
    hypotheses: Annotated[str, Argument(help="A system's output, a line or a chat record for each sentence.")],
    gold: Annotated[list[str], Argument(metavar="GOLD...", help=GOLD_HELP)],
    metric: Annotated[
        str | None, Option(help="maxmatch, cherrant, spelling, labels or wer.  [default: maxmatch; for CoNLL, labels]")
    ] = None,
    compare: Annotated[str | None, Option(metavar="FILE", help="A second output: do the two differ?")] = None,
    segmentation: Annotated[
        str | None, Option(help="For maxmatch: given, gold or characters.  [default: to suit the output and the gold]")
    ] = None,
    split: Split = None,
    lang: GoldLang = None,
    *,
    json: JsonObject = False,
    **options: Any,
) -> None:
    """Score corrections or labels: by MaxMatch, ChERRANT or word error rate, as spelling, or by token and span."""
    from gecforge.cli.scores import print_scores

    scores = gecforge.score(
        hypotheses, gold, metric=metric, compare=compare, segmentation=segmentation, split=split, lang=lang, **options
    )
    print_scores(scores, json)
