"""Keep a fix from changing one accepted spelling to another. They are those that no rule of a build swaps."""

from gecforge.pipelines.languages.checking import Verdict
from gecforge.pipelines.languages.vi.analysis.lexicon import JOINABLE, REVERSIBLE, VARIANTS
from gecforge.pipelines.languages.vi.limits.rewording import Rewording, flags_of, key_of, lowered, word_set
from gecforge.pipelines.languages.vi.resources import data

_LISTS = data("limits.toml")["spellings"]
_ALSO_OTHER_WORDS = word_set(_LISTS["also_other_words"])
_COLLOQUIAL = word_set(_LISTS["colloquial"])


def _judge_word(rewording: Rewording, at: int) -> Verdict:
    old = rewording.typed[at].lower()
    new = rewording.mended[at].lower()
    if old == new or key_of(old) is None:
        return Verdict.ALLOWED
    if key_of(old) == key_of(new):
        # Alone, i and y are not free: ý kiến, but ì ạch.
        return Verdict.REFUSED if len(old) > 1 else Verdict.ALLOWED
    if not flags_of(old, new) & VARIANTS:
        return Verdict.ALLOWED
    if old in _COLLOQUIAL:
        return Verdict.ALLOWED if rewording.change.is_noisy else Verdict.REFUSED
    if {old, new} & _ALSO_OTHER_WORDS:
        return Verdict.ALLOWED if rewording.makes_word(at) or rewording.change.is_noisy else Verdict.UNSAFE
    return Verdict.REFUSED


def judge(rewording: Rewording) -> Verdict:
    """Lí and lý are both right, as are bảy and bẩy, ôtô and ô tô, and bảo đảm and đảm bảo."""
    shorter, longer = sorted((lowered(rewording.old), lowered(rewording.new)), key=len)
    if len(longer) == 2:
        flags = flags_of(*longer)
        is_joined = flags & JOINABLE and shorter == ["".join(longer)]
        is_reversed = flags & REVERSIBLE and shorter == longer[::-1] != longer
        if is_joined or is_reversed:
            return Verdict.REFUSED
    if len(shorter) != len(longer):
        return Verdict.ALLOWED
    return max((_judge_word(rewording, at) for at in rewording.places), default=Verdict.ALLOWED)
