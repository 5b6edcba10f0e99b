"""The metric `maxmatch`: choose how output and gold are cut into tokens, then count their edits."""

import re
from typing import NamedTuple

from gecforge.pipelines.metrics.annotating import annotate
from gecforge.pipelines.metrics.counting import Counted
from gecforge.pipelines.metrics.gold import PLAIN, Gold
from gecforge.pipelines.metrics.maxmatch import segmenting
from gecforge.pipelines.metrics.maxmatch.counts import count_edits
from gecforge.pipelines.metrics.tokens import Tokenizer, narrowed, without_spaces
from gecforge.pipelines.text.unicode import COMMON_HAN_RANGE
from gecforge.schemas.m2 import Annotated
from gecforge.schemas.scores import CorrectionScores

_CHINESE_WORD = re.compile(f"[{COMMON_HAN_RANGE}]{{2}}")


class _Cut(NamedTuple):
    """Outputs and gold in tokens of one kind."""

    outputs: list[list[str]]
    gold: list[Annotated]
    segmentation: str
    any_width: bool  # whether a gold edit may pass over more than the official scorer's two unchanged tokens
    settings: dict[str, str]


def _has_our_types(sentences: list[Annotated], gold: Gold) -> bool:
    """Whether an M2 file names its errors as our exports do."""
    types = {edit.type for sentence in sentences for edits in sentence.annotations for edit in edits}
    return any(name.islower() and name in gold.language.TYPES for name in types)


def _is_by_character(sentences: list[Annotated]) -> bool:
    """ChERRANT's one longer token is a note in square brackets."""
    return all(len(token) == 1 or token[0] == "[" for sentence in sentences for token in segmenting.tokens_in(sentence))


def _is_segmented(outputs: list[str], sentences: list[Annotated]) -> bool:
    """Whether the output has at least half as many spaces as the gold, for its length."""
    output_tokens = " ".join(outputs).split()
    source_tokens = [token for sentence in sentences for token in sentence.tokens]
    output_gaps = len(output_tokens) - sum(map(bool, outputs))
    source_gaps = len(source_tokens) - len(sentences)
    return 2 * output_gaps * sum(map(len, source_tokens)) >= source_gaps * sum(map(len, output_tokens))


def _is_tokenised(outputs: list[str], sentences: list[Annotated]) -> bool:
    """Whether more marks stand on their own than cling to a word, as they do in no token of the gold."""
    attached = 0
    detached = 0
    for output, sentence in zip(outputs, sentences, strict=True):
        known = set(segmenting.tokens_in(sentence))
        for chunk in output.split():
            if not any(map(str.isalnum, chunk)):
                detached += 1
            elif chunk not in known:
                attached += not (chunk[0].isalnum() and chunk[-1].isalnum())
    return attached < max(detached, 1)


def _is_cut_like_gold(outputs: list[str], sentences: list[Annotated], gold: Gold) -> bool:
    """Whether the output's spaces part it into units of the gold's kind: tokens, and words if the gold has words."""
    is_segmented = (_is_tokenised if gold.is_spaced else _is_segmented)(outputs, sentences)
    word = segmenting.COMPOUND_JOINT if gold.is_spaced else _CHINESE_WORD
    gold_has_words = gold.lang != PLAIN and any(word.search(" ".join(sentence.tokens)) for sentence in sentences)
    return is_segmented and (not gold_has_words or any(map(word.search, outputs)))


def _usual_segmentation(outputs: list[str], sentences: list[Annotated], gold: Gold) -> str:
    """Against another's M2, an output that is cut into tokens is taken as given, as the official scorer takes it."""
    if _is_cut_like_gold(outputs, sentences, gold) and not _has_our_types(sentences, gold):
        return "given"
    return "characters" if not gold.is_spaced and _is_by_character(sentences) else "gold"


def _cut_for_m2(outputs: list[str], gold: Gold, segmentation: str | None) -> _Cut:
    """An M2 file has tokens of its own, so the output is cut to fit them."""
    # ChERRANT may align one reference in several ways. To MaxMatch, each is an annotator.
    annotated = [sentence.annotated for sentence in gold.sentences if sentence.annotated]
    sentences = [Annotated(sentence.tokens, list(sentence.alignments)) for sentence in annotated]
    segmentation = segmentation or _usual_segmentation(outputs, sentences, gold)
    if segmentation == "given":
        return _Cut([output.split() for output in outputs], sentences, segmentation, any_width=False, settings={})

    is_ours = _has_our_types(sentences, gold)
    if segmentation == "gold" and gold.is_spaced:
        if not is_ours and gold.lang != PLAIN:
            sentences = list(map(segmenting.in_syllables, sentences))
            outputs = [segmenting.COMPOUND_JOINT.sub(" ", output) for output in outputs]
        tokens = segmenting.in_gold_tokens(outputs, sentences, gold.lang)
        return _Cut(tokens, sentences, segmentation, any_width=True, settings={})
    return _cut_without_spaces(outputs, sentences, segmentation, is_ours=is_ours)


def _cut_without_spaces(outputs: list[str], sentences: list[Annotated], segmentation: str, *, is_ours: bool) -> _Cut:
    """Cut into characters, or into the gold's Chinese words. The output's own spaces are ignored."""
    by_character = segmentation == "characters" or _is_by_character(sentences)
    # In our own data, a mark of the wrong width can be the error.
    plain = without_spaces if is_ours else narrowed
    settings = {"widths": "counted" if is_ours else "ignored"}
    outputs = list(map(plain, outputs))
    sentences = [segmenting.respelled(sentence, plain) for sentence in sentences]
    if by_character:
        sentences = list(map(segmenting.in_characters, sentences))
        return _Cut(list(map(list, outputs)), sentences, segmentation, any_width=True, settings=settings)
    words = segmenting.in_gold_words(outputs, sentences)
    return _Cut(words, sentences, segmentation, any_width=is_ours, settings=settings)


def _cut_for_pairs(outputs: list[str], gold: Gold, segmentation: str | None) -> _Cut:
    """Pairs and datasets have no tokens that bind us, so both sides are cut by the language's tokeniser."""
    segmentation = segmentation or ("gold" if gold.is_spaced else "characters")
    if segmentation == "gold":
        tokenizer = Tokenizer.for_output(outputs, gold)
        settings = {"spacing": "counted" if tokenizer.counts_spacing else "ignored"}
        return _Cut(tokenizer(outputs), annotate(gold, tokenizer), segmentation, any_width=True, settings=settings)
    tokenizer = Tokenizer(gold.lang, counts_spacing=False)
    sentences = annotate(gold, tokenizer)
    if segmentation == "given":
        tokens = tokenizer.respelled([output.split() for output in outputs])
        return _Cut(tokens, sentences, segmentation, any_width=False, settings={})
    characters = [list("".join(tokens)) for tokens in tokenizer(outputs)]
    sentences = list(map(segmenting.in_characters, sentences))
    return _Cut(characters, sentences, segmentation, any_width=True, settings={"widths": "counted"})


def max_match(outputs: list[str], gold: Gold, segmentation: str | None = None) -> Counted[CorrectionScores]:
    """`segmentation` is "given", "gold" or "characters". With the first, the counts are the official scorer's."""
    cut = (_cut_for_m2 if gold.kind == "m2" else _cut_for_pairs)(outputs, gold, segmentation)
    settings = {"segmentation": cut.segmentation, "gold-edits": "any-width" if cut.any_width else "official"}
    counts = count_edits(cut.outputs, cut.gold, any_width=cut.any_width)
    return counts.scores(cut.segmentation, gold.signature("maxmatch", settings | cut.settings))
