"""What a task leaves in storage, so that only addresses pass through the runner's memory, and no task is done twice."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import orjson

from gecforge.pipelines.text.tally import Tally
from gecforge.storage.parcels import Parcel
from gecforge.storage.places import Place


class Piece(NamedTuple):
    """The result of a task."""

    name: str
    parcels: Mapping[str, Parcel]
    tally: Tally


def record(pieces: Iterable[Piece], file: Place) -> None:
    plain = [(name, {key: list(own) for key, own in parcels.items()}, tally.plain()) for name, parcels, tally in pieces]
    file.write(orjson.dumps(plain))


def recall(file: Place) -> list[Piece] | None:
    """What was recorded, if the files that it names are still there."""
    try:
        plain = orjson.loads(file.read())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return None
    pieces = [
        Piece(name, {key: Parcel(*own) for key, own in parcels.items()}, Tally.of(tally))
        for name, parcels, tally in plain
    ]
    ends = {parcel.path: parcel.offset + parcel.length for piece in pieces for parcel in piece.parcels.values()}
    return pieces if all((Place(path).size() or 0) >= end for path, end in ends.items()) else None


def run_once(done: Place, stage: Callable[..., Piece], *arguments: object) -> Piece:
    if not (pieces := recall(done)):
        pieces = [stage(*arguments)]
        record(pieces, done)
    return pieces[0]
