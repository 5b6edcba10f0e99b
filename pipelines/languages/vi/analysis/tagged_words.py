"""Words and their parts of speech, as Python objects."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from gecforge.pipelines.languages.vi.analysis.crf import TAGS
from gecforge.pipelines.languages.vi.analysis.tagger import words_and_tags
from gecforge.pipelines.text.batch import batches
from gecforge.pipelines.text.hashing import mixed, numbered

_BATCH = 16384  # sentences at a time, which bounds the memory


def tag(sentences: Iterable[str] | str) -> list[list[tuple[str, str]]]:
    """The (word, tag) pairs of each Vietnamese sentence, as underthesea's models give them. Words stay as typed."""
    tagged = []
    for batch in batches(sentences, _BATCH):
        words, tags = words_and_tags(batch)
        # Making Python objects costs as much as tagging, so equal pairs share one.
        distinct, which = numbered(mixed(words.spans.hashes(), tags))
        spellings = words.spans.take(distinct).to_strings()
        tag_names = map(TAGS.__getitem__, tags[distinct].tolist())
        pairs = zip(spellings, tag_names, strict=True)
        flat = np.fromiter(pairs, object, len(distinct))[which].tolist()
        tagged += [flat[start:end] for start, end in pairwise(words.offsets.tolist())]
    return tagged
