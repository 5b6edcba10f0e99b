"""Find the language of some files of pairs, when the user has not named it."""

from collections.abc import Sequence
from itertools import islice

from gecforge.pipelines.languages.recognition import language_of, named
from gecforge.pipelines.readers.files import Input
from gecforge.pipelines.readers.labelled import labelled_in
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.schemas.exceptions import GecforgeError

_SAMPLE = 1000  # sentences


def language_of_pairs(files: Sequence[Input], reading: ReadOptions) -> str:
    """Return the language of the first corrections. `read_pairs` then refuses any file that is in another."""
    first = islice(labelled_in(files, reading), _SAMPLE)
    texts = [sentence.references[0] if sentence.references else sentence.source for sentence in first]
    if not texts:
        raise GecforgeError(f"{files[0].shown}: no pairs of sentences")
    lang = language_of(texts)
    if not lang:
        raise GecforgeError(f"{files[0].shown}: the corrected text is {named(lang)}; check --lang and --encoding")
    return lang
