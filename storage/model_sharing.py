"""Whether a model may be shared. One that gives its training text back is under that text's terms."""

from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.detector import DetectorCard
from gecforge.schemas.licenses import open_license
from gecforge.schemas.manifest import Source
from gecforge.schemas.model import Card
from gecforge.storage.model_card import holds_model, read_card
from gecforge.storage.paths import PathLike

_SOURCES_NAMED = 3
_WARNING = (
    "This model holds its training text: sentences can be read back from it, and {}. "
    "Share it only with those who may read that text."
)


def _described(source: Source) -> str:
    return f"{source.name or 'an unnamed source'} ({source.license or 'no licence stated'})"


def sharing_warning(folder: PathLike) -> str | None:
    """Say why the model in `folder` may not be shared with everyone. None means that its text is no obstacle."""
    kind: type[Card] = CorrectorCard if holds_model(CorrectorCard, folder) else DetectorCard
    card = read_card(kind, folder)
    if not card.holds_text:
        return None
    if not card.training_data:
        return _WARNING.format("its card does not say where that text is from")
    closed = [source for source in card.sources if not open_license(source.license)]
    if not closed:
        return None
    named = ", ".join(map(_described, closed[:_SOURCES_NAMED]))
    more = f" and {len(closed) - _SOURCES_NAMED:,} more" if len(closed) > _SOURCES_NAMED else ""
    return _WARNING.format(f"the text of {named}{more} is not known to be open")
