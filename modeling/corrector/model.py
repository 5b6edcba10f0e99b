"""One trained network with its card, in memory and in its folder."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gecforge.modeling.corrector.decoding import Decoding
from gecforge.modeling.corrector.seq2seq import EncoderDecoder
from gecforge.modeling.corrector.tagger import EditTagger
from gecforge.modeling.corrector.tagging import Tagging
from gecforge.modeling.corrector.vocabulary import Vocabulary
from gecforge.modeling.weights import ENCODER, WEIGHTS, load_weights, reading, save_model
from gecforge.schemas.model import CorrectorCard
from gecforge.storage.model_card import read_card
from gecforge.storage.paths import PathLike


class Model:
    def __init__(self, card: CorrectorCard, masked_bert: Any) -> None:
        shape = card.config.network
        self.card, self.vocabulary = card, Vocabulary(card.vocabulary)
        self.network: EditTagger | EncoderDecoder
        if shape.kind == "tagger":
            self.network = EditTagger(masked_bert, self.vocabulary, shape.dropout)
        else:
            bert = None if shape.kind == "transformer" else masked_bert.bert
            self.network = EncoderDecoder(shape, self.vocabulary.size, bert)

    @classmethod
    def load(cls, folder: PathLike) -> "Model":
        card, bert = read_card(CorrectorCard, folder), None
        with reading(folder):
            if card.config.network.kind != "transformer":
                from gecforge.modeling.corrector.bert import stored_bert  # transformers takes seconds to import

                bert = stored_bert(Path(folder, ENCODER))
            model = cls(card, bert)
            load_weights(model.network, folder)
        return model

    def save(self, folder: Path) -> None:
        save_model(folder, self.card, self.network)


def signature(folder: PathLike) -> str:
    with reading(folder), Path(folder, WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def averaged(models: Sequence[Model], threshold: float | None = None, beam: int | None = None) -> Tagging | Decoding:
    """Of models that are all taggers or all not, and have one vocabulary."""
    first, networks = models[0], [model.network for model in models]
    if taggers := [network for network in networks if isinstance(network, EditTagger)]:
        own = sum(model.card.threshold for model in models) / len(models)
        return Tagging(taggers, first.vocabulary, own if threshold is None else threshold, first.card.config.rounds)
    decoders = [network for network in networks if isinstance(network, EncoderDecoder)]
    return Decoding(decoders, first.vocabulary, beam or first.card.config.beam)
