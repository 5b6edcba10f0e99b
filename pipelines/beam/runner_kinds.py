"""What a build must know of its Beam runner. This needs no import of Beam, which takes a second."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NamedTuple


class RunnerKind(NamedTuple):
    """`name` is local, dask, dataflow, or that of another portable runner."""

    name: str

    @classmethod
    def of(cls, beam_options: Sequence[str]) -> "RunnerKind":
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--runner", nargs="?")
        named = parser.parse_known_args(beam_options)[0].runner or "direct"
        name = named.rpartition(".")[2].lower().removesuffix("runner")
        return cls("local" if name in ("direct", "fnapi") else name)

    @property
    def is_local(self) -> bool:
        return self.name == "local"

    @property
    def shuffles_in_memory(self) -> bool:
        """Such a runner is given only the addresses of files to shuffle. It also stops when its driver does."""
        return self.name in ("local", "dask")
