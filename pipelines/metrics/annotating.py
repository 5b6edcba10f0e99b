"""Give pairs and a dataset's rows the token edits that an M2 file has."""

from itertools import islice

import numpy as np

from gecforge.pipelines.dataset.token_edits import NO_ORIGIN, token_edits
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.metrics.tokens import Tokenizer
from gecforge.pipelines.text.alignment import edits_between
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.edits import packed_edits
from gecforge.schemas.m2 import Annotated, TokenEdit
from gecforge.schemas.rows import Edit


def _source_of_each_reference(gold: Gold) -> list[str]:
    return [sentence.source for sentence in gold.sentences for _ in sentence.references]


def reference_edits(gold: Gold) -> list[list[Edit]]:
    """For each of `gold.reference_texts`: a dataset's own edits, or else those that `import` would find."""
    if gold.kind == "dataset":
        return [edits for sentence in gold.sentences for edits in sentence.edits]
    return list(edits_between(gold.language, _source_of_each_reference(gold), gold.reference_texts))


def annotate(gold: Gold, tokenizer: Tokenizer) -> list[Annotated]:
    """Each sentence, with an annotator for each of its references."""
    edit_lists = reference_edits(gold)
    edits = [edit for edit_list in edit_lists for edit in edit_list]
    character_edits = packed_edits(edit_lists)
    sources = Text.of(_source_of_each_reference(gold))
    found = token_edits(tokenizer.spans, sources, Text.of(gold.reference_texts), character_edits)
    source_tokens = tokenizer.strings(found.tokens)
    types = ["other" if origin == NO_ORIGIN else edits[origin].type for origin in found.origins.tolist()]
    corrections = [[correction] for correction in tokenizer.strings(found.corrections)]
    remaining = map(TokenEdit, found.starts.tolist(), found.ends.tolist(), types, corrections)
    annotations = [
        # A change to another accepted spelling is no change of these tokens.
        [edit for edit in islice(remaining, count) if tokens[edit.start : edit.end] not in edit.corrections]
        for tokens, count in zip(source_tokens, np.diff(found.offsets).tolist(), strict=True)
    ]
    annotated = []
    first = 0
    for sentence in gold.sentences:
        annotated.append(Annotated(source_tokens[first], annotations[first : first + len(sentence.references)]))
        first += len(sentence.references)
    return annotated
