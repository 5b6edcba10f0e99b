"""Models whose proposals are written out, for tests of the path around them."""

import re
from dataclasses import dataclass, replace

from gecforge.checking.corrector import Corrector
from gecforge.checking.proposals import Fix, Proposal
from gecforge.checking.thresholds import ByType, Thresholds

TYPOS = [("(?<=chia )sẽ", "syllable", "sẻ"), ("suất", "syllable", "xuất"), ("giay", "syllable", "giấy")]


@dataclass(frozen=True)
class Replacing:
    """A rule is a pattern to seek in each sentence, a type, and a replacement or a function of the match."""

    rules: list
    lang: str = "vi"
    correction_threshold: float = 0.5
    reads_noise: bool = False
    suggests = True
    only_replaces = False
    second_opinion = None
    types = ()

    @property
    def thresholds(self):
        return Thresholds(edits=ByType(self.correction_threshold))

    def with_threshold(self, threshold):
        return replace(self, correction_threshold=threshold)

    def prepare(self, sentences):
        return list(zip(sentences.starts.tolist(), sentences.to_strings(), strict=True))

    def propose(self, prepared):
        proposals = []
        for number, (base, sentence) in enumerate(prepared):
            for pattern, error_type, meant in self.rules:
                for found in re.finditer(pattern, sentence):
                    fix = Fix(base + found.start(), base + found.end(), meant(found) if callable(meant) else meant)
                    proposals.append(Proposal(number, fix.start, fix.end, error_type, 0.9, [fix]))
        return sorted(proposals, key=lambda proposal: proposal.start)


# What a network that has seen only whole sentences does to anything else.
WHOLE_SENTENCES = [
    *TYPOS,
    (r"^[^\W\d]+", "capital", lambda found: found[0][0].upper() + found[0][1:]),
    (r"[,;]$", "punctuation", "."),
    (r"\w+$", "punctuation", lambda found: found[0] + "."),
]


def corrected(text, rules=WHOLE_SENTENCES, lang="vi", format="text"):
    [correction] = Corrector(Replacing(rules, lang))(text, format=format)
    return correction.target
