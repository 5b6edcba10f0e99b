"""Open the file that says what a model's folder holds."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.model import Card
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

AnyCard = TypeVar("AnyCard", bound=Card)


def read_card(kind: type[AnyCard], folder: PathLike | Place) -> AnyCard:
    """The card of a detector or a corrector."""
    path = Path(str(folder), kind.FILE)
    try:
        return kind.model_validate_json(path.read_bytes())
    except OSError as error:
        raise GecforgeError(f"{folder}: not a gecforge {path.stem} ({kind.FILE}: {error.strerror})") from None
    except ValidationError as error:
        raise invalid(f"{path} is damaged, or from a later gecforge", error) from None
