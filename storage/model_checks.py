"""Check a model's files against its card before any of them is loaded."""

import hashlib
import re
from pathlib import Path

from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import COUNTS, ENCODER, OPINION_TOKENIZER, OPINION_WEIGHTS, WEIGHTS, Card
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place, cause_of

_TEXT_SUFFIXES = (".json", ".txt", ".codes", ".md")
_LFS_POINTER = b"version https://git-lfs."
# Hidden files, a file manager's own, and notes for people. transformers may read any other file of an encoder's folder.
_NEVER_LOADED = re.compile(
    r"\..*|.*\.md|(readme|licen[cs]e|notice|notes)(\.txt)?|thumbs\.db|desktop\.ini", re.IGNORECASE
)


def damaged(folder: PathLike, cause: str) -> GecforgeError:
    """The error for a model that cannot be loaded."""
    return GecforgeError(f"{folder}: the model is damaged ({cause})")


def is_as_saved(file: Place, checksum: str) -> bool:
    """Whether the file has this SHA-256. Git changes the line endings of text, so either kind is accepted."""
    if file.sha256() == checksum:
        return True
    if not file.name.endswith(_TEXT_SUFFIXES):
        return False
    unix_text = file.read().replace(b"\r\n", b"\n")
    windows_text = unix_text.replace(b"\n", b"\r\n")
    return checksum in (hashlib.sha256(text).hexdigest() for text in (unix_text, windows_text))


def _fault(file: Place, name: str, card: Card) -> str | None:
    """What is wrong with a file that the model needs."""
    if file.size() is None:
        return "is missing"
    if file.read(length=len(_LFS_POINTER)) == _LFS_POINTER:
        return "is only a Git LFS pointer; run `git lfs pull`"
    if not card.has_checksums:
        return None
    if name not in card.checksums:
        return f"has no checksum in {card.FILE}"
    if not is_as_saved(file, card.checksums[name]):
        return f"does not match its checksum in {card.FILE}; copy the model again"
    return None


def _added_to_encoder(folder: PathLike, card: Card) -> list[str]:
    names = sorted(path.name for path in Path(folder, ENCODER).glob("*") if not _NEVER_LOADED.fullmatch(path.name))
    return [f"{ENCODER}/{name}" for name in names if f"{ENCODER}/{name}" not in card.files]


def check_files(folder: PathLike, card: Card) -> None:
    """Raise unless the files that will be loaded are those that the card was saved with."""
    needed = [WEIGHTS, *([COUNTS] if card.has_counts else []), *card.files]
    needed += [OPINION_WEIGHTS, OPINION_TOKENIZER] if card.has_second_opinion else []
    for name in dict.fromkeys(needed):
        try:
            fault = _fault(Place(str(Path(folder, name))), name, card)
        except OSError as error:
            fault = f"cannot be read: {cause_of(error)}"
        if fault:
            raise damaged(folder, f"{name} {fault}")
    if card.has_checksums and card.has_encoder_files and (added := _added_to_encoder(folder, card)):
        raise damaged(folder, f"{added[0]} is not listed in {card.FILE}, and could change what loads; move it away")
