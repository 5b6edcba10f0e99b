"""`gecforge.learn`: fit a recipe to the errors that people made."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import tomli_w

from gecforge.pipelines.generators.recipes import DEFAULT_LANGUAGE
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.files import PathLike, find_inputs
from gecforge.pipelines.real_errors.pairs import read_pairs
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import MOST_ERRORS, RECIPE_FORMAT

_HEADER = "# Weights are counts of errors in {pairs:,} pairs. What is left out here comes from the default recipe.\n"


class Learned(NamedTuple):
    pairs: int
    errors: int
    confusions: int
    unexplained: dict[str, int]  # errors that the recipe cannot make, by rule


def learn(
    pairs: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    lang: str = DEFAULT_LANGUAGE,
    confusions: int = 500,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> Learned:
    """Write a recipe with these pairs' mix of errors, their errors per sentence and their commonest confusions."""
    spoken, (files, _), path = language(lang), find_inputs(pairs), Path(out)
    if path.exists() and (not overwrite or any(path.resolve() == Path(file.path).resolve() for file in files)):
        raise GecforgeError(
            f"{out}: is an input" if overwrite else f"{out}: already exists; pass --overwrite to replace it"
        )
    per_sentence: Counter[int] = Counter()
    found: Counter[tuple[str, str, str, str]] = Counter()
    for batch in read_pairs(files, spoken, encoding, None, None, Tally()):
        for text, edits, _ in batch:
            per_sentence[min(len(edits), MOST_ERRORS)] += 1
            for start, end, right, kind, rule in edits:
                entry = spoken.confusion(text[start:end], right, (text[start - 1 : start], text[end : end + 1]))
                found[kind, rule, *(entry or ("", ""))] += 1

    types: Counter[str] = Counter()
    rules: Counter[str] = Counter()
    unexplained: Counter[str] = Counter()
    listed: list[dict[str, str | int]] = []
    for (kind, rule, wrong, right), count in sorted(found.items(), key=lambda item: (-item[1], item[0])):
        is_weighted = rule in spoken.WEIGHTED_RULES
        is_free = is_weighted or rule == "other"
        if is_free and count > 1 and len(listed) < confusions and wrong and kind == spoken.CONFUSED_TYPE:
            # One sighting stays with the rule, which stands for all the confusions that these pairs happen to lack.
            listed.append({"right": right, "wrong": wrong, "weight": count - is_weighted})
            rules[rule] += is_weighted
        elif is_weighted:
            rules[rule] += count
        elif rule == "other" or (kind, rule) not in spoken.rules():
            unexplained[rule] += count
            if rule != "other":
                continue
        types[kind] += count
    if unexplained.total() == found.total():
        raise GecforgeError(f"{', '.join(file.path for file in files)}: no errors that a recipe could make")

    recipe = {
        "format_version": RECIPE_FORMAT,
        "lang": lang,
        "errors_per_sentence": [per_sentence[errors] for errors in range(1, max(per_sentence) + 1)],
        "confusions": listed,
        "types": dict(types.most_common()),
        **({"rules": dict((+rules).most_common())} if +rules or listed else {}),
    }
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_HEADER.format(pairs=per_sentence.total()) + tomli_w.dumps(recipe), encoding="utf-8")
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {error.strerror}") from None
    return Learned(per_sentence.total(), found.total(), len(listed), dict(unexplained.most_common()))
