"""Keep the sentences of test sets out of a dataset, and count how many of them were met."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import orjson

from gecforge.pipelines.languages.protocol import Cleaned, Language
from gecforge.pipelines.languages.wrapping import lacks_stop
from gecforge.pipelines.readers.all_text import MOST_PASSAGES, Passage, passages_in
from gecforge.pipelines.readers.content import decoded
from gecforge.pipelines.readers.decorations import (
    cut_at_edges,
    inner_texts,
    sides_of_edits,
    without_asides,
    without_line_numbers,
    without_markup,
)
from gecforge.pipelines.readers.files import Input, find_inputs
from gecforge.pipelines.stages.masked_sentences import Mask, mask_of, matches
from gecforge.pipelines.stages.sentence_keys import PAUSE, STOP, Keys, keys_of
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.likeness import ends_sentence
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Excluded
from gecforge.storage.paths import PathLike

EXCLUDED = "excluded"  # the reason for the drop
TEST_SENTENCE = "test-sentence"  # in a tally, before the number of one that was met

# In syllables or Chinese characters. "Thank you" may be in any text.
_SHORTEST_TEST_PIECE = 3
_SHORTEST_PIECE = 5  # of a longer sentence in the corpus
_BATCH = 10_000  # passages
_LONGEST_WRAPPED_LINE = 200  # characters
_FEWEST_JOINED = 3  # lines after the first
_MOST_JOINED = 16  # lines: a sentence of 120 syllables, wrapped at 40 columns


@dataclass(frozen=True)
class TestSets:
    """The sentences of some test sets. A sentence and its corrections count as one."""

    __test__ = False  # for pytest, which goes by the name

    sentences: int
    keys: np.ndarray  # sorted
    owners: np.ndarray  # the id of each key's sentence
    masks: Sequence[Mask]
    files: Sequence[Input] = ()

    def __bool__(self) -> bool:
        return self.sentences > 0

    def find(self, sentences: Text, tally: Tally) -> np.ndarray:
        """Whether each normalised sentence is or holds a test sentence. The tally notes which ones were met."""
        is_found = np.zeros(sentences.size, np.bool_)
        if not self or not sentences.size:
            return is_found
        keys, holders = keys_of(sentences, PAUSE, _SHORTEST_PIECE)
        firsts = np.searchsorted(self.keys, keys)
        is_hit = self.keys.take(firsts, mode="clip") == keys
        is_found[holders[is_hit]] = True
        hits = np.unique(keys[is_hit])
        places = ranges(np.searchsorted(self.keys, hits), np.searchsorted(self.keys, hits, "right"))
        met = set(self.owners[places].tolist())
        for index, sentence_id in matches(sentences, self.masks) if self.masks else ():
            is_found[index] = True
            met.add(sentence_id)
        for sentence_id in sorted(met):
            tally.add(TEST_SENTENCE, str(sentence_id))
        return is_found

    def find_in_texts(self, texts: Sequence[str], language: Language, tally: Tally) -> np.ndarray:
        """`find`, for texts that may have several sentences."""
        if not self or not texts:
            return np.zeros(len(texts), np.bool_)
        cleaned = language.clean(texts)
        is_found = self.find(cleaned.documents, tally)
        is_found[cleaned.owners[self.find(cleaned.sentences, tally)]] = True
        return is_found

    def report(self, tally: Tally) -> Excluded | None:
        """Report for the manifest, from the sum of the tallies that `find` was given."""
        return Excluded(sentences=self.sentences, found=len(tally.under(TEST_SENTENCE))) if self else None

    def packed(self) -> bytes:
        """All but the files, for storage. The same sentences give the same bytes."""
        heading = orjson.dumps([self.sentences, list(map(tuple, self.masks))])
        return heading + b"\n" + self.keys.tobytes() + self.owners.tobytes()

    @classmethod
    def unpacked(cls, packed: bytes) -> "TestSets":
        heading, _, ids = packed.partition(b"\n")
        sentences, masks = orjson.loads(heading)
        keys, owners = np.frombuffer(ids, np.int64).reshape(2, -1)
        return cls(sentences, keys, owners, [Mask(*mask) for mask in masks])


class _Collector:
    """Numbers the distinct test sentences, and gathers their keys."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._ids: dict[int, int] = {}  # by the key of a sentence's first form
        self._keys: list[Keys] = []
        self._spare_keys: list[Keys] = []  # these count only where no sentence has the same key
        self._masks: list[Mask] = []

    def _ids_of(self, sentences: Text, fewest_words: int = 1) -> np.ndarray:
        """The number of each sentence, or -1 for one that is too short to count."""
        ids = np.full(sentences.size, -1)
        keys, owners = keys_of(sentences, fewest_words=fewest_words)
        ids[owners] = [self._ids.setdefault(key, len(self._ids)) for key in keys.tolist()]
        return ids

    @staticmethod
    def _keys_for(texts: Text, ids: np.ndarray) -> Keys:
        keys, owners = keys_of(texts, STOP, _SHORTEST_TEST_PIECE)
        is_counted = ids[owners] >= 0
        return Keys(keys[is_counted], ids[owners][is_counted])

    def _add_readings(self, readings: Sequence[tuple[str, int]], fewest_words: int = _SHORTEST_TEST_PIECE) -> None:
        """Add other ways to read some test sentences, each with its number. Short ones would match by chance."""
        readings = [reading for reading in dict.fromkeys(readings) if reading[1] >= 0]
        texts = self._language.normalise([text for text, _ in readings])
        ids = np.array([sentence_id for _, sentence_id in readings], np.int64)
        long_enough = keys_of(texts, fewest_words=fewest_words).owners
        keys, owners = keys_of(texts.take(long_enough), STOP, fewest_words)
        self._spare_keys.append(Keys(keys, ids[long_enough[owners]]))

    def _add_undecorated(self, texts: Sequence[str], ids: np.ndarray, cleaned: Cleaned, inner: np.ndarray) -> None:
        """No list can name every decoration, so each way in which one could surround a sentence gets its keys.

        `texts` are as the file has them, and `cleaned` is made from them. `inner` are the ids of its sentences.
        """
        with_ids = list(zip(map(decoded, texts), ids.tolist(), strict=True))
        sentences = zip(cleaned.sentences.to_strings(), inner.tolist(), strict=True)
        self._add_readings(
            [(reading, sentence_id) for text, sentence_id in with_ids for reading in (text, without_asides(text))]
        )
        edited = [
            (side, sentence_id) for text, sentence_id in with_ids for side in sides_of_edits(text) if side != text
        ]
        self._add_readings([(without_markup(side), sentence_id) for side, sentence_id in edited])
        self._add_readings(
            [(part, sentence_id) for text, sentence_id in (*with_ids, *sentences) for part in inner_texts(text)]
        )
        self._add_readings([(cut_at_edges(text), sentence_id) for text, sentence_id in with_ids], _SHORTEST_PIECE)

    def _add_joined(self, lines: Sequence[str], ids: np.ndarray) -> None:
        """Join each line that breaks off to those that follow, up to the end of a sentence."""
        filled = [at for at, line in enumerate(lines) if line]
        readings = []
        for place, at in enumerate(filled):
            joined = lines[at][-_LONGEST_WRAPPED_LINE:]
            if not lacks_stop(joined):
                continue
            for following in filled[place + 1 : place + _MOST_JOINED]:
                joined = f"{joined} {lines[following][:_LONGEST_WRAPPED_LINE]}".replace("\n", " ")
                readings += [(part, int(ids[at])) for part in (joined, *inner_texts(joined))]
                if ends_sentence(joined) and following >= at + _FEWEST_JOINED:  # An earlier stop may be an initial's.
                    break
        self._add_readings(readings)

    def add_running_text(self, lines: Sequence[str]) -> None:
        """Each sentence counts. The lines get keys too, since the corpus may be cut elsewhere."""
        plain = list(map(without_markup, lines))
        cleaned = self._language.clean(plain)
        ids = self._ids_of(cleaned.sentences, _SHORTEST_TEST_PIECE)
        self._keys.append(self._keys_for(cleaned.sentences, ids))
        line_ids = np.full(len(lines), -1)
        np.maximum.at(line_ids, cleaned.owners, ids)
        short_lines = np.flatnonzero(line_ids < 0)
        line_ids[short_lines] = self._ids_of(cleaned.documents.take(short_lines))
        self._spare_keys.append(self._keys_for(cleaned.documents, line_ids))
        # A sentence in an attribute leaves nothing of its line but markup.
        tags = [at for at in np.flatnonzero(line_ids < 0).tolist() if not lines[at].isascii()]
        line_ids[tags] = self._ids_of(self._language.normalise([lines[at] for at in tags]))
        self._add_undecorated(lines, line_ids, cleaned, ids)
        self._add_joined(without_line_numbers(plain), line_ids)

    def add_labelled(self, passages: Sequence[Passage]) -> None:
        counts = np.array([len(passage.forms) for passage in passages])
        forms = list(chain.from_iterable(passage.forms for passage in passages))
        cleaned = self._language.clean(list(map(without_markup, forms)))
        ids = self._ids_of(cleaned.documents.take(counts.cumsum() - counts))
        for at in np.flatnonzero(ids < 0).tolist():  # the first form has no letters
            ids[at] = self._ids_of(self._language.normalise([max(passages[at].forms, key=len)]))[0]
        form_ids = np.repeat(ids, counts)
        self._keys.append(self._keys_for(cleaned.documents, form_ids))
        long_enough = keys_of(cleaned.sentences, fewest_words=_SHORTEST_TEST_PIECE).owners
        self._keys.append(self._keys_for(cleaned.sentences.take(long_enough), form_ids[cleaned.owners[long_enough]]))
        self._add_undecorated(forms, form_ids, cleaned, form_ids[cleaned.owners])
        for passage, sentence_id in zip(passages, ids.tolist(), strict=True):
            if passage.tokens and passage.labels and sentence_id >= 0:
                tokens = self._language.normalise(passage.tokens).to_strings()
                self._masks += filter(None, [mask_of(sentence_id, tokens, passage.labels)])

    def add(self, passages: Sequence[Passage]) -> None:
        if lines := [passage.forms[0] for passage in passages if passage.is_running_text]:
            self.add_running_text(lines)
        if labelled := [passage for passage in passages if not passage.is_running_text]:
            self.add_labelled(labelled)

    @property
    def sentences(self) -> int:
        return len(self._ids)

    def finished(self, files: Sequence[Input]) -> TestSets:
        main = np.hstack([np.empty((2, 0), np.int64), *map(np.array, self._keys)])
        spare = np.hstack([np.empty((2, 0), np.int64), *map(np.array, self._spare_keys)])
        keys, owners = np.hstack([main, spare[:, ~np.isin(spare[0], main[0])]])
        order = np.lexsort((owners, keys))
        is_new = np.ones(len(order), np.bool_)
        is_new[1:] = (keys[order[1:]] != keys[order[:-1]]) | (owners[order[1:]] != owners[order[:-1]])
        return TestSets(self.sentences, keys[order[is_new]], owners[order[is_new]], self._masks, files)


def read_test_sets(paths: PathLike | Iterable[PathLike], language: Language, encoding: str = "utf-8") -> TestSets:
    """Read the files, folders and datasets of --exclude. `encoding` serves for those that are not UTF-8."""
    files = find_inputs(paths, is_test_set=True)[0] if paths else []
    collector = _Collector(language)
    for file in files:
        passages = passages_in(file, language, encoding)
        for start in range(0, len(passages), _BATCH):
            collector.add(passages[start : start + _BATCH])
            if collector.sentences > MOST_PASSAGES:
                raise GecforgeError(f"{file.shown}: more than the limit of {MOST_PASSAGES:,} sentences to exclude")
    return collector.finished(files)
