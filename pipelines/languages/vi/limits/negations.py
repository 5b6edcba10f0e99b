"""Keep a fix from adding, dropping, swapping or moving a negation. Its own spelling may be mended."""

from gecforge.pipelines.languages.checking import Verdict
from gecforge.pipelines.languages.vi.analysis.lexicon import IS_WORD
from gecforge.pipelines.languages.vi.limits.rewording import (
    Rewording,
    flags_of,
    is_in_word,
    is_listed,
    lowered,
    slips_between,
    word_set,
)
from gecforge.pipelines.languages.vi.resources import data, items

_LISTS = data("limits.toml")["negations"]
SHORTENINGS = {form: meant for meant, forms in _LISTS["shortenings"].items() for form in items(forms)}
_CHAT_FORMS = {form: meant for meant, forms in _LISTS["chat_forms"].items() for form in items(forms)} | SHORTENINGS
_PREFIXES = word_set(_LISTS["prefixes"])
_NEGATIONS = word_set(_LISTS["words"]) | _PREFIXES
_OTHER_SENSES = word_set(_LISTS["other_senses"])
_MOST_SLIPS = 2  # in a misspelled word that is still that word


def _has_other_sense(tokens: list[str], at: int) -> bool:
    """Hàng không is aviation, but not in "khách hàng không đến", where hàng belongs to the word before."""
    if " ".join(tokens[at : at + 2]) in _OTHER_SENSES:
        return True
    is_left_taken = at > 1 and flags_of(tokens[at - 2], tokens[at - 1]) & IS_WORD
    return at > 0 and f"{tokens[at - 1]} {tokens[at]}" in _OTHER_SENSES and not is_left_taken


def _negation_at(tokens: list[str], at: int) -> str | None:
    """Give the negation that a token is, or plainly stands for."""
    word = tokens[at]
    if word in _NEGATIONS:
        return None if _has_other_sense(tokens, at) else word
    is_slip = word.startswith("k") and not is_listed(word) and not slips_between(word.replace("ng", "g"), "khôg")
    meant = "không" if is_slip else SHORTENINGS.get(word)
    return meant and _negation_at([*tokens[:at], meant, *tokens[at + 1 :]], at)


def _negations(tokens: list[str], start: int, count: int) -> list[str]:
    return [found for at in range(start, start + count) if (found := _negation_at(tokens, at))]


def _judge_word(rewording: Rewording, typed: list[str], mended: list[str], at: int) -> Verdict:
    """Judge one word that takes the place of another."""
    old = typed[at]
    new = mended[at]
    was = _negation_at(typed, at)
    becomes = _negation_at(mended, at)
    if was == becomes:
        return Verdict.ALLOWED
    is_noisy = rewording.change.is_noisy
    if _CHAT_FORMS.get(old) == new:
        return Verdict.ALLOWED if is_noisy or not is_listed(old) else Verdict.UNSAFE
    slips = slips_between(old, new)
    if slips > (1 if is_listed(old) else _MOST_SLIPS):
        return Verdict.REFUSED if not was or not becomes else Verdict.UNSAFE
    if was and becomes:
        return Verdict.UNSAFE
    # Chi phi has no negation, and bát ngờ can only be bất ngờ.
    if rewording.makes_word(at) and (not is_listed(old) or (was or becomes) in _PREFIXES):
        return Verdict.ALLOWED
    is_garbled = not is_listed(old) or (is_noisy and (not slips or not is_in_word(typed, at)))
    return Verdict.ALLOWED if becomes and is_garbled else Verdict.UNSAFE


def judge(rewording: Rewording) -> Verdict:
    """A negation that a model adds or drops outright is mostly wrong. One that it respells or moves is often right."""
    typed = lowered(rewording.typed)
    mended = lowered(rewording.mended)
    start = len(rewording.before)
    old = _negations(typed, start, len(rewording.old))
    new = _negations(mended, start, len(rewording.new))
    if not (old or new) or typed == mended or rewording.only_changes_spaces:
        return Verdict.ALLOWED
    # A doubled one may be meant: ai chưa chưa được về.
    if sorted(typed) == sorted(mended) or rewording.drops_repetition:
        return Verdict.UNSAFE
    if len(typed) == len(mended):
        return max(_judge_word(rewording, typed, mended, at) for at in rewording.places)
    if old == new:
        return Verdict.ALLOWED
    if not old and any(word.isalpha() and not is_listed(word) for word in rewording.old):
        return Verdict.ALLOWED if rewording.change.is_noisy else Verdict.UNSAFE  # as kb is không biết
    return Verdict.UNSAFE if rewording.old and rewording.new else Verdict.REFUSED
