"""Clean Chinese documents: normalise them, split them into sentences, and judge each."""

import re
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from gecforge.pipelines.languages.lines import WHOLE_LINE, paragraphs_of
from gecforge.pipelines.languages.protocol import KEPT, Cleaned
from gecforge.pipelines.languages.sections import heading_pattern, under_references
from gecforge.pipelines.languages.wrapping import unwrap_characters
from gecforge.pipelines.languages.zh.analysis.scripts import converter
from gecforge.pipelines.languages.zh.cleaning.conversion import simplified
from gecforge.pipelines.languages.zh.cleaning.filters import Reason, judge
from gecforge.pipelines.languages.zh.cleaning.normalise import tidied
from gecforge.pipelines.languages.zh.cleaning.sentences import split
from gecforge.pipelines.languages.zh.cleaning.stops import with_wide_stops
from gecforge.pipelines.languages.zh.resources import data
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import unescaped
from gecforge.schemas.recipe import LONGEST_SENTENCE


@cache
def _reference_headings() -> re.Pattern[str]:
    lists = data("cleaning.toml")
    return heading_pattern(
        lists["reference_headings"].split(), lists["unmarked_reference_headings"].split(), [*"与及和、/", "以及"]
    )


def _repaired(documents: Sequence[str], *, keep_script: bool) -> Text:
    repaired = [with_wide_stops(unwrap_characters(document)) for document in unescaped(documents)]
    return tidied(repaired, None if keep_script else partial(simplified, marks_strays=True), widen=True)


def clean(documents: Sequence[str], longest: int = LONGEST_SENTENCE, *, keep_script: bool = False) -> Cleaned:
    """Return every sentence of the documents, with the reason to drop it or KEPT. `keep_script` converts none."""
    normalised = _repaired(documents, keep_script=keep_script)
    sentences, owners, places = split(normalised, LONGEST_SENTENCE)
    readable, reasons, templates = judge(sentences, places, longest, keep_script=keep_script)
    may_be_heading = ((places & WHOLE_LINE) > 0) & (reasons != KEPT)
    reasons[under_references(readable, owners, may_be_heading, _reference_headings())] = Reason.REFERENCE
    return Cleaned(normalised, sentences, owners, paragraphs_of(sentences, owners), reasons, templates)


def split_as_typed(texts: Text) -> tuple[Text, np.ndarray]:
    """Return the sentences of texts that are not normalised, and the text of each."""
    return split(texts, LONGEST_SENTENCE)[:2]


def sentences_of(documents: Sequence[str], *, keep_script: bool = False) -> tuple[Text, Text, np.ndarray]:
    """The normalised documents, sentences and owners that `clean` gives, without the cost of judging."""
    normalised = _repaired(documents, keep_script=keep_script)
    sentences, owners, _ = split(normalised, LONGEST_SENTENCE)
    return normalised, sentences, owners


def format_1_sentences(documents: Sequence[str]) -> tuple[Text, Text, np.ndarray]:
    """`sentences_of`, as datasets of format 1 spelt and split them. Their releases name sentences by hash."""
    normalised = tidied(unescaped(documents), lambda text: converter("t2s")(text.replace("\0", "")), widen=True)
    sentences, owners, _ = split(normalised)
    return normalised, sentences, owners
