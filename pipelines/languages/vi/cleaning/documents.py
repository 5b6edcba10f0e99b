"""Clean Vietnamese documents: normalise them, split them into sentences, and judge each."""

from collections.abc import Sequence

import numpy as np

from gecforge.pipelines.languages.lines import WHOLE_LINE, paragraphs_of
from gecforge.pipelines.languages.protocol import Cleaned
from gecforge.pipelines.languages.sections import under_references
from gecforge.pipelines.languages.vi.cleaning.cues import reference_headings
from gecforge.pipelines.languages.vi.cleaning.filters import Reason, judge
from gecforge.pipelines.languages.vi.cleaning.normalise import normalise, tidied
from gecforge.pipelines.languages.vi.cleaning.segmented import detokenised, in_tokenised_documents, without_underscores
from gecforge.pipelines.languages.vi.cleaning.sentences import split
from gecforge.pipelines.languages.wrapping import unwrap_words
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.unicode import unescaped
from gecforge.schemas.recipe import LONGEST_SENTENCE


def _repaired(documents: Sequence[str]) -> Text:
    return tidied([without_underscores(unwrap_words(document)) for document in unescaped(documents)])


def clean(documents: Sequence[str], longest: int = LONGEST_SENTENCE) -> Cleaned:
    """Every sentence of the documents, with the reason to drop it or KEPT."""
    normalised = _repaired(documents)
    sentences, owners, places = split(normalised)
    paragraphs = paragraphs_of(sentences, owners)
    tokenised = in_tokenised_documents(sentences, owners)
    if len(tokenised):
        chosen = np.arange(sentences.size)
        chosen[tokenised] = sentences.size + np.arange(len(tokenised))
        sentences = sentences.joined(detokenised(sentences.take(tokenised))).take(chosen)
    reasons, templates = judge(sentences, places, longest)
    may_be_heading = (places & WHOLE_LINE) > 0
    reasons[under_references(sentences, owners, may_be_heading, reference_headings())] = Reason.REFERENCE
    return Cleaned(normalised, sentences, owners, paragraphs, reasons, templates)


def split_as_typed(texts: Text) -> tuple[Text, np.ndarray]:
    """Return the sentences of texts that are not normalised, and the text of each."""
    return split(texts)[:2]


def sentences_of(documents: Sequence[str]) -> tuple[Text, Text, np.ndarray]:
    """The normalised documents, sentences and owners that `clean` gives, without the cost of judging.

    A tokenised sentence comes both mended and as it stands, since releases hold it in either form.
    """
    normalised = _repaired(documents)
    sentences, owners, _ = split(normalised)
    tokenised = in_tokenised_documents(sentences, owners)
    if len(tokenised):
        sentences = sentences.joined(detokenised(sentences.take(tokenised)))
        owners = np.append(owners, owners[tokenised])
    return normalised, sentences, owners


def format_1_sentences(documents: Sequence[str]) -> tuple[Text, Text, np.ndarray]:
    """`sentences_of`, as datasets of format 1 spelt and split them. Their releases name sentences by hash."""
    normalised = normalise(documents)
    sentences, owners, _ = split(normalised, reads_context=False)
    return normalised, sentences, owners
