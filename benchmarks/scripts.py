"""Whether errors in Traditional text are Traditional: python benchmarks/scripts.py tatoeba.tsv.gz [RECIPE...]

The check shares no table with gecforge. A character is Simplified-only if GB 2312 has it and Big5's 5,401 common
characters do not, by Python's codecs; or if the corpus's own Simplified sentences have it a hundred times as often as
its Traditional ones. The second finds 体, 么 and 后, which Big5 has.

`Traditional` is the sentences with a character that only Big5 has. `Converted` is the others, after OpenCC. Some of
those look the same in both scripts, so nothing in them says which the writer would have used.
"""

import gzip
import sys
from collections import Counter

from opencc import OpenCC

import gecforge

LAST_COMMON_BIG5 = b"\xc6\x7e"
SKEW = 100  # times as often in Simplified sentences
LEAST_SEEN = 20  # in Simplified sentences, for that to tell
HAN = [chr(code) for code in range(0x4E00, 0xA000)]
IN_GB2312 = {char for char in HAN if char.encode("gb2312", "ignore")}
IN_BIG5 = {char for char in HAN if char.encode("big5", "ignore")}
COMMON_IN_BIG5 = {char for char in IN_BIG5 if char.encode("big5") <= LAST_COMMON_BIG5}


def simplified_only(traditional: list[str], simplified: list[str]) -> set[str]:
    in_traditional = Counter("".join(traditional))
    in_simplified = Counter("".join(simplified))
    scale = in_traditional.total() / in_simplified.total()
    by_corpus = {
        char
        for char in IN_GB2312
        if in_simplified[char] >= LEAST_SEEN and in_simplified[char] * scale > SKEW * in_traditional[char]
    }
    return by_corpus | {char for char in IN_GB2312 - COMMON_IN_BIG5 if not in_traditional[char]}


def report(name: str, recipe: str, sentences: list[str], foreign: set[str]) -> None:
    rows = gecforge.Corruptor("zh", recipe)(sentences).select(["text", "edits"]).to_pylist()
    errors = [(row["text"][edit["start"] : edit["end"]], edit) for row in rows for edit in row["edits"]]
    strays = Counter(wrong for wrong, edit in errors if foreign & (set(wrong) - set(edit["replacement"])))
    forms = sum(edit["rule"] == "wrong-form" for _, edit in errors)
    commonest = " ".join(f"{wrong}{count}" for wrong, count in strays.most_common(8))
    print(
        f"{recipe:10} {name:12} {len(errors):8,} errors  {strays.total() / len(errors):6.2%} Simplified-only  "
        f"{forms / len(errors):6.2%} wrong-form  {commonest}"
    )


def main(path: str, *recipes: str) -> None:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        sentences = [line.rstrip("\n").split("\t")[2] for line in file]
    only_big5 = IN_BIG5 - IN_GB2312
    only_gb2312 = IN_GB2312 - IN_BIG5
    traditional = [line for line in sentences if not only_big5.isdisjoint(line) and only_gb2312.isdisjoint(line)]
    others = [line for line in sentences if only_big5.isdisjoint(line)]
    foreign = simplified_only(traditional, others)
    converted = list(map(OpenCC("s2tw").convert, others))
    print(f"{len(traditional):,} Traditional sentences, {len(converted):,} converted")
    for recipe in recipes or ("default", "spelling"):
        report("Traditional", recipe, traditional, foreign)
        report("Converted", recipe, converted, foreign)


if __name__ == "__main__":
    main(*sys.argv[1:])
