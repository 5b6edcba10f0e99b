"""Open stored models for the path that checks text. This is all that checking/ imports of modeling/."""

from collections.abc import Sequence

from gecforge.checking.proposals import Proposer
from gecforge.modeling.devices import place
from gecforge.modeling.ensembles import ensemble
from gecforge.modeling.networks.characters.model import Model as CharacterModel
from gecforge.modeling.networks.tokens.model import Model as TokenModel
from gecforge.modeling.networks.tokens.proposing import TokenProposer
from gecforge.schemas.corrector import MOST_BEAM, MOST_ROUNDS, CorrectorCard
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


def _rewriting_models(folders: Sequence[PathLike], beam: int | None, device: str | None) -> list[CharacterModel]:
    models = []
    for folder in folders:
        model = CharacterModel.load(folder)
        if model.card.config.reverse:
            raise GecforgeError(f"{folder}: this model was trained to make errors; give it to build --backtranslate")
        place(model.network, device)
        models.append(model)
    if beam is not None and beam > 1 and all(model.has_threshold for model in models):
        raise GecforgeError(
            f"--beam is for an encoder-decoder, and this is a {models[0].family}, which takes --threshold"
        )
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
    if taggers := [path for path in (folder, *others) if not holds_model(CorrectorCard, path)]:
        model = TokenModel.load(taggers[0], device)
        options = {"--with": others or None, "--fluency": fluency, "--rounds": rounds, "--beam": beam}
        if given := [name for name, value in options.items() if value is not None]:
            raise GecforgeError(f"{taggers[0]} is a Vietnamese model, and only Chinese ones take {' and '.join(given)}")
        return TokenProposer(model, threshold)
    _check_options(beam, fluency, rounds)
    models = _rewriting_models((folder, *others), beam, device)
    scorer = None
    if fluency:
        from gecforge.modeling.networks.characters.fluency import Fluency  # transformers takes seconds to import

        scorer = Fluency(str(fluency), device)
    proposer = ensemble(models, beam=beam, fluency=scorer, rounds=rounds)
    return proposer if threshold is None else proposer.with_threshold(threshold)
