"""A recipe's noise: which rows get which kind, and which of their tokens are spared."""

import numpy as np

from gecforge.pipelines.generators.catalogue import noise_rules
from gecforge.pipelines.generators.noise.tables import noise_tables
from gecforge.pipelines.generators.noise.tokens import Output, Target
from gecforge.pipelines.generators.noise.writing import NO_NOISE, Kinds, NoisyRows, write_noise
from gecforge.pipelines.generators.prose import are_touching
from gecforge.pipelines.languages.protocol import Analysis, language
from gecforge.pipelines.text.batch import Text, count_within, ranges
from gecforge.pipelines.text.edits import Edits
from gecforge.pipelines.text.hashing import mixed, uniform_draws
from gecforge.schemas.recipe import Recipe

_KIND, _WITH_ERRORS, _TOKENS = range(-103, -100)  # salts that no other choice of a row uses
_SPARE_ROOM = 1 << 16  # characters


class NoiseMix:
    """`names` has the type and name of each rule. Edits point to them from `first_rule` on."""

    def __init__(self, recipe: Recipe, first_rule: int) -> None:
        lang = language(recipe.lang)
        rules = noise_rules(recipe)
        self.names = [(rule.type or lang.CONFUSED_TYPE, rule.name) for rule in rules]
        self.first_rule = first_rule
        self.tables = noise_tables(lang, rules)
        self.kinds = Kinds(
            rates=np.array([[kind.rates.get(rule.name, 0) for rule in rules] for kind in recipe.noise], np.float64),
            strengths=np.array([kind.strength for kind in recipe.noise], np.float64),
            turn_rates=np.array([1 / kind.stretch if kind.stretch else 0 for kind in recipe.noise], np.float64),
        )
        self.bounds = np.cumsum([kind.share for kind in recipe.noise]).round(6)
        self.with_errors = np.array([*(kind.with_errors for kind in recipe.noise), 1])  # The last is for NO_NOISE.


def _closed_tokens(sentences: Text, tokens: Text, protected: Text) -> np.ndarray:
    """Those that hold a digit, and those in or right beside what is protected: an address would end elsewhere."""
    is_digit = sentences.chars - ord("0") < 10  # Those below 0 wrap around.
    is_closed = count_within(is_digit, tokens.starts, tokens.ends) > 0
    if protected.size:
        is_protected = np.zeros(len(sentences.chars), np.bool_)
        is_protected[ranges(protected.starts, protected.ends)] = True
        is_closed |= are_touching(sentences, tokens, is_protected)
    return is_closed


class BatchNoise:
    """The noise of one variant of a batch."""

    def __init__(self, mix: NoiseMix, sentences: Text, analysis: Analysis, protected: Text) -> None:
        self._mix = mix
        self._sentences = sentences
        self._analysis = analysis
        self._is_closed = _closed_tokens(sentences, analysis.tokens, protected)
        self._rows = NoisyRows(np.full(sentences.size, NO_NOISE), np.zeros(sentences.size, np.int64))

    def draw(self, rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Draw afresh the kind of noise of some rows. Returns whether each is to get the errors of `[types]`."""
        kinds = np.searchsorted(self._mix.bounds, uniform_draws(keys, _KIND), side="right")
        kinds[kinds == len(self._mix.bounds)] = NO_NOISE
        self._rows.kinds[rows] = kinds
        self._rows.keys[rows] = mixed(keys, _TOKENS)
        return uniform_draws(keys, _WITH_ERRORS) < self._mix.with_errors[kinds]

    def added_to(self, edits: Edits) -> Edits:
        """The edits that put the other rules' errors into the clean sentences, with those of the noise among them."""
        target = Target(self._sentences, self._analysis, self._is_closed, edits)
        most = self._analysis.tokens.size + len(edits.starts)
        starts, ends, rules = np.empty((3, most), np.int32)
        offsets = np.zeros(self._sentences.size + 1, np.int32)
        bounds = np.zeros(most + 2, np.int32)
        scratch = np.empty(len(self._mix.names), np.bool_), np.empty(1, np.bool_)
        room = self._sentences.total_length + _SPARE_ROOM
        while True:
            chars = np.empty(room, np.uint32)
            written = Edits(offsets, starts, ends, Text.packed(chars, bounds), rules)
            output = Output(written, self._mix.first_rule, *scratch)
            if write_noise(self._mix.tables, self._mix.kinds, self._rows, target, output):
                break
            room *= 2
        count = offsets[-1]
        return Edits(offsets, starts[:count], ends[:count], Text.packed(chars, bounds[: count + 1]), rules[:count])
