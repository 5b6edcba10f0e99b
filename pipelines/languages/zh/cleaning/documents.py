"""Clean Chinese documents: normalise them, split them into sentences, and judge each."""

from collections.abc import Sequence

from gecforge.pipelines.languages.protocol import Cleaned
from gecforge.pipelines.languages.zh.cleaning.filters import judge
from gecforge.pipelines.languages.zh.cleaning.normalise import normalise
from gecforge.pipelines.languages.zh.cleaning.sentences import split


def clean(documents: Sequence[str]) -> Cleaned:
    """Every sentence of the documents, with the reason to drop it or KEPT."""
    normalised = normalise(documents, widen=True)
    sentences, owners = split(normalised)
    return Cleaned(normalised, sentences, owners, *judge(sentences))
