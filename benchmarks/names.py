"""How many people's names `correct` changes.

    python benchmarks/names.py MODEL NAMES.tsv [--list]

Each line of NAMES.tsv has a right sentence, a tab, and a name that stands in it. Each sentence is checked alone.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from running_text import lines_of

import gecforge


def read_names(path: Path) -> list[tuple[str, str]]:
    named = []
    for number, line in enumerate(lines_of(path), 1):
        fields = [field.strip() for field in line.split("\t")]
        if not line.strip() or (number == 1 and fields[1:2] == ["name"]):
            continue
        if len(fields) < 2 or not fields[1] or fields[1] not in fields[0]:
            raise SystemExit(f"{path}: line {number}: expected a sentence, a tab, and a name that stands in it")
        named.append((fields[0], fields[1]))
    return named


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("names", type=Path)
    parser.add_argument("--list", action="store_true", help="also print each sentence whose name was changed")
    parser.add_argument("--device")
    options = parser.parse_args(arguments)
    try:
        named = read_names(options.names)
        corrections = gecforge.Corrector.load(options.model, device=options.device)([text for text, _ in named])
    except (gecforge.GecforgeError, OSError) as error:
        raise SystemExit(str(error)) from None
    renamed = [
        (name, correction.target)
        for (text, name), correction in zip(named, corrections, strict=True)
        if correction.target.count(name) < text.count(name)
    ]
    changed = sum(correction.target != correction.text for correction in corrections)
    print(f"{len(renamed)} of {len(named)} names were changed, and {changed - len(renamed)} other sentences")
    for name, target in renamed if options.list else ():
        print(f"  {name}: {target}")


if __name__ == "__main__":
    main()
