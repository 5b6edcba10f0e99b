"""What a user may choose about the path, whichever model takes it."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from gecforge.checking.proposals import Proposer
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.exceptions import GecforgeError

TypeNames = Iterable[str] | str | None  # Each string may list several, between commas.


class Choices(NamedTuple):
    skipped_types: frozenset[str] = frozenset()
    applies_all: bool = False  # whether suggestions are applied too
    plain_rules: bool = True  # Without them, only the model proposes.


# For measuring a model, and not the product around it.
MODEL_ALONE = Choices(applies_all=True, plain_rules=False)


def _types_named(names: TypeNames, known: Collection[str], option: str) -> set[str]:
    listed = [names] if isinstance(names, str) else list(names or ())
    by_small_letters = {name.lower(): name for name in known}
    wanted = [name.strip().lower() for each in listed for name in each.split(",")]
    if unknown := [name for name in wanted if name not in by_small_letters]:
        raise GecforgeError(f"{option}: {unknown[0]!r} is not a type of error; this model has {', '.join(known)}")
    return {by_small_letters[name] for name in wanted}


def choices_of(proposer: Proposer, only: TypeNames = None, skip: TypeNames = None, *, unsafe: bool = False) -> Choices:
    """Check the options of `detect` and `correct`. The plain rules may give types that the model lacks."""
    known = list(dict.fromkeys([*language(proposer.lang).TYPES, *proposer.types]))
    kept = (set(known) if only is None else _types_named(only, known, "--only")) - _types_named(skip, known, "--skip")
    if not kept:
        raise GecforgeError("--only and --skip leave no type of error to look for")
    return Choices(frozenset(known) - kept, applies_all=unsafe)
