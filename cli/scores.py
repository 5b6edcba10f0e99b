"""Tables of scores."""

from collections.abc import Mapping

import orjson

from gecforge.schemas.scores import CorrectionScores, Score


def print_scores(scores: Mapping[str, Score]) -> None:
    print(f"{'':18}      P      R     F1   F0.5  95% interval  correct proposed     gold")
    for name, score in scores.items():
        if score.gold or score.proposed:
            rates = " ".join(f"{rate:6.2f}" for rate in (score.precision, score.recall, score.f1, score.f05))
            counts = " ".join(f"{count:8,}" for count in score[:3])
            print(f"{name:18} {rates}  {score.interval[0]:4.1f} to {score.interval[1]:4.1f} {counts}")


def print_corrections(found: CorrectionScores, json: bool) -> None:
    if json:
        types = {name: score._asdict() for name, score in found.types.items()}
        rest = {"sentences": found.sentences, "segmentation": found.segmentation, "types": types}
        print(orjson.dumps(found.total._asdict() | rest).decode())
    else:
        print(f"MaxMatch on {found.sentences:,} sentences; segmentation: {found.segmentation}")
        print_scores({"all": found.total} | found.types)
