"""Whether a model may be shared. One that gives its training text back is under that text's terms."""

from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.licenses import open_license
from gecforge.schemas.model import Card
from gecforge.storage.model_card import holds_model, read_card
from gecforge.storage.paths import PathLike

_WARNING = (
    "This model holds its training text: sentences can be read back from it, and {}. "
    "Share it only with those who may read that text."
)


def sharing_warning(folder: PathLike) -> str | None:
    """Say why the model in `folder` may not be shared with everyone. None means that its text is no obstacle."""
    kind: type[Card] = CorrectorCard if holds_model(CorrectorCard, folder) else DetectorCard
    card = read_card(kind, folder)
    if not card.holds_text:
        return None
    if not card.training_data:
        return _WARNING.format("its card does not say where that text is from")
    is_open = [open_license(source.license) is not None for source in card.sources]
    if all(is_open):
        return None
    return _WARNING.format(f"{'some of ' if any(is_open) else ''}that text is not known to be open")
