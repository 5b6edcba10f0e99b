"""One trained network with its card, in memory and in its folder."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from gecforge.modeling.folders import load_weights, reading, save_model
from gecforge.modeling.networks.characters.vocabulary import FRAME, LONGEST, Vocabulary
from gecforge.modeling.networks.edit_tagger.network import EditTagger
from gecforge.modeling.networks.edit_tagger.tagging import Tagging
from gecforge.modeling.networks.reverse.network import ReverseTagger
from gecforge.modeling.networks.seq2seq.decoding import Decoding
from gecforge.modeling.networks.seq2seq.network import EncoderDecoder
from gecforge.modeling.networks.seq2seq.search import position_limit
from gecforge.modeling.networks.speller.network import Speller
from gecforge.modeling.networks.speller.reading import SPELLING_FRAME
from gecforge.modeling.networks.speller.spelling import Spelling
from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.model import ENCODER, WEIGHTS
from gecforge.storage.model_card import checked_card, read_card
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place


class Model:
    """`masked_bert` is a BERT with its masked-language head. A plain Transformer needs none."""

    def __init__(self, card: CorrectorCard, masked_bert: Any) -> None:
        shape = card.config.network
        self.card = card
        self.vocabulary = Vocabulary(card.vocabulary, card.lang, card.scripts)
        self.network: EditTagger | ReverseTagger | Speller | EncoderDecoder
        if shape.kind == "tagger" and card.config.reverse:
            self.network = ReverseTagger(masked_bert, self.vocabulary, shape.dropout)
        elif shape.kind == "tagger":
            self.network = EditTagger(masked_bert, self.vocabulary, shape.dropout)
        elif shape.kind == "speller":
            self.network = Speller(masked_bert, self.vocabulary, card)
        else:
            bert = None if shape.kind == "transformer" else masked_bert.bert
            self.network = EncoderDecoder(shape, self.vocabulary.size, bert)

    @property
    def is_tagger(self) -> bool:
        return isinstance(self.network, EditTagger)

    @property
    def family(self) -> str:
        """Only models of one family can average their scores: "tagger", "speller" or "decoder"."""
        return "decoder" if isinstance(self.network, EncoderDecoder) else self.card.config.network.kind

    @property
    def has_threshold(self) -> bool:
        """Otherwise it has a beam."""
        return self.family != "decoder"

    @property
    def longest(self) -> int:
        """The most characters that it reads at once."""
        frame = SPELLING_FRAME if self.family == "speller" else FRAME
        return min(LONGEST, position_limit(self.network) - frame)

    @classmethod
    def load(cls, folder: PathLike) -> "Model":
        """Load the model onto the CPU."""
        card = checked_card(CorrectorCard, folder)
        bert = None
        with reading(folder):
            if card.has_encoder_files:
                from gecforge.modeling.networks.characters.bert import (
                    stored_bert,  # transformers takes seconds to import
                )

                bert = stored_bert(Path(folder, ENCODER))
            model = cls(card, bert)
            load_weights(model.network, folder)
        return model

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network)


def signature(folder: PathLike) -> str:
    """A hash of the weights of a model whose files have been checked. They are read only if its card lacks it."""
    with reading(folder):
        checksum = read_card(CorrectorCard, folder).checksums.get(WEIGHTS) or Place.of(Path(folder, WEIGHTS)).sha256()
    return checksum[:16]


def averaged(
    models: Sequence[Model], threshold: float | None = None, beam: int | None = None
) -> Tagging | Spelling | Decoding:
    """What rewrites sentences with models of one family, one vocabulary and one repertoire."""
    first = models[0]
    longest = min(model.longest for model in models)
    threshold = fmean(model.card.threshold for model in models) if threshold is None else threshold
    if spellers := [model.network for model in models if isinstance(model.network, Speller)]:
        return Spelling(spellers, threshold=threshold, rounds=first.card.config.rounds, longest=longest)
    if first.is_tagger:
        taggers = [model.network for model in models if isinstance(model.network, EditTagger)]
        return Tagging(taggers, first.vocabulary, threshold=threshold, rounds=first.card.config.rounds, longest=longest)
    decoders = [model.network for model in models if isinstance(model.network, EncoderDecoder)]
    return Decoding(decoders, first.vocabulary, beam=beam or first.card.config.beam, longest=longest)
