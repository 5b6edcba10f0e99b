"""What tasks hand to one another, and its record in storage, by which a stopped build goes on."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import Interrupted
from gecforge.storage.parcels import CarriedParcel, Parcel
from gecforge.storage.places import Place


@dataclass(frozen=True)
class Result:
    """What a task did. Its tally and the files that it kept travel on to the end of their part of the build."""

    name: str
    tally: Tally = field(default_factory=Tally)
    outbox: Mapping[str, Parcel | CarriedParcel] = field(default_factory=dict)  # for the next shuffle, by address
    kept: Mapping[str, Parcel] = field(default_factory=dict)  # for later parts of the build, by name
    progress: float = 0.0  # its share of its step's work

    def posted(self) -> Iterator[tuple[str, "Result"]]:
        """A message for each address of the outbox. All else goes with the first, or alone if there is none."""
        if not self.outbox:
            yield address(0), self
        for number, (name, parcel) in enumerate(self.outbox.items()):
            yield name, replace(Result(self.name) if number else self, outbox={name: parcel})

    @property
    def length(self) -> int:
        """The bytes in its outbox."""
        return sum(parcel.length for parcel in self.outbox.values())


@dataclass(frozen=True)
class Group:
    """The results that a shuffle brought to one address."""

    name: str
    results: Sequence[Result]

    def tables(self) -> Iterator[pa.Table]:
        return (parcel.read() for result in self.results for parcel in result.outbox.values())

    def merged(self) -> Result:
        """Their tallies and kept files together."""
        kept = {name: parcel for result in self.results for name, parcel in result.kept.items()}
        tally = Tally.total(result.tally for result in self.results)
        return Result(self.name, tally, kept=dict(sorted(kept.items())))


def address(number: int) -> str:
    """Return a shuffle's key. Keys sort as their numbers do."""
    return f"{number:08}"


def each_once(results: Iterable[Result]) -> Iterator[Result]:
    """Yield one result of each task, since a runner may repeat a task."""
    seen = set()
    for result in results:
        if result.name not in seen:
            seen.add(result.name)
            yield result


def record(result: Result, file: Place) -> None:
    """Store a result whose parcels are all in files."""
    stored = vars(result) | {"tally": result.tally.to_json()}
    file.write(json.dumps(stored).encode())


def recorded(file: Place) -> Result | None:
    """The result stored there, if there is one."""
    try:
        stored = json.loads(file.read())
    except (FileNotFoundError, ValueError):
        return None
    return Result(
        name=stored["name"],
        tally=Tally.from_json(stored["tally"]),
        outbox={name: Parcel(*fields) for name, fields in stored["outbox"].items()},
        kept={name: Parcel(*fields) for name, fields in stored["kept"].items()},
        progress=stored["progress"],
    )


def required(file: Place) -> Result:
    """The result that an earlier step of this build stored."""
    if result := recorded(file):
        return result
    raise Interrupted(f"{file}: a temporary file was lost; run the command again")


def is_whole(index: Place) -> bool:
    """Whether a part of the build has stored this index, and the files that it names are still beside it."""
    result = recorded(index)
    return result is not None and is_intact(result, index.parent)


def is_intact(result: Result, folder: Place | None = None) -> bool:
    """Whether the files that a result names are still there. Given their `folder`, one listing answers for all."""
    parcels = [parcel for parcel in (*result.outbox.values(), *result.kept.values()) if isinstance(parcel, Parcel)]
    if folder:
        sizes = {(folder / name).path: size for name, (size, _) in folder.listing().items()}
    else:
        sizes = {path: Place(path).size() or 0 for path in {parcel.path for parcel in parcels}}
    return all(sizes.get(parcel.path, 0) >= parcel.offset + parcel.length for parcel in parcels)
