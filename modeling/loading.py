"""Open stored models for the path that checks text. This is all that checking/ imports of modeling/."""

from collections.abc import Sequence
from typing import Any

from gecforge.checking.proposals import Proposer
from gecforge.modeling.devices import place
from gecforge.modeling.ensembles import ensemble
from gecforge.modeling.networks.kinds import load_model
from gecforge.schemas.corrector import MOST_BEAM, MOST_ROUNDS, CorrectorCard
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import check_threshold
from gecforge.storage.model_card import holds_model
from gecforge.storage.paths import PathLike


def _check_options(beam: int | None, fluency: PathLike | None, rounds: int | None) -> None:
    if beam is not None and not 1 <= beam <= MOST_BEAM:
        raise GecforgeError(f"beam must be from 1 to {MOST_BEAM}, not {beam}")
    if rounds is not None and not 1 <= rounds <= MOST_ROUNDS:
        raise GecforgeError(f"rounds must be from 1 to {MOST_ROUNDS}, not {rounds}")
    if rounds is not None and fluency is None:
        raise GecforgeError("--rounds counts the rounds of --fluency, so it needs that too")


def _rewriting_models(folders: Sequence[PathLike], beam: int | None, device: str | None) -> list[Any]:
    models: list[Any] = []
    for folder in folders:
        model = load_model(CorrectorCard, folder)
        if model.makes_errors:
            raise GecforgeError(f"{folder}: this model was trained to make errors; give it to build --backtranslate")
        place(model.network, device)
        models.append(model)
    if beam is not None and beam > 1 and all(model.has_threshold for model in models):
        kind = models[0].card.config.network.kind
        raise GecforgeError(f"--beam is for an encoder-decoder, and this is a {kind}, which takes --threshold")
    return models


def load_proposer(
    folder: PathLike,
    *others: PathLike,
    fluency: PathLike | None = None,
    rounds: int | None = None,
    threshold: float | None = None,
    beam: int | None = None,
    device: str | None = None,
) -> Proposer:
    """Load a model of any kind, or an ensemble. The keywords are the options of `gecforge correct`."""
    check_threshold(threshold)
    if vietnamese := [path for path in (folder, *others) if not holds_model(CorrectorCard, path)]:
        model = load_model(DetectorCard, vietnamese[0])
        options = {"--with": others or None, "--fluency": fluency, "--rounds": rounds, "--beam": beam}
        if given := " and ".join(name for name, value in options.items() if value is not None):
            raise GecforgeError(f"{vietnamese[0]} is a Vietnamese model, and only Chinese ones take {given}")
        place(model.network, device)
        proposer = model.proposer()
    else:
        _check_options(beam, fluency, rounds)
        models = _rewriting_models((folder, *others), beam, device)
        scorer = None
        if fluency:
            from gecforge.modeling.networks.characters.fluency import Fluency  # transformers takes seconds to import

            scorer = Fluency(str(fluency), device)
        proposer = ensemble(models, beam=beam, fluency=scorer, rounds=rounds)
    return proposer if threshold is None else proposer.with_threshold(threshold)
