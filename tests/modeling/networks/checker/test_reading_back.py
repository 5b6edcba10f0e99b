"""What someone who has only a checker's folder can read of its training text."""

import json
import random
from itertools import product

import numpy as np
import pytest
from conftest import SENTENCES, only, write
from safetensors.numpy import load_file
from small_models import detector_config

import gecforge
from gecforge.modeling.networks.checker.ngram_counts import EDGE, PAIR, TRIPLE, keys_of
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.train import new_model
from gecforge.pipelines.text.hashing import mixed
from gecforge.storage.model_card import sharing_warning

KEYS = "Bà Khuyên giấu chìa khóa két dưới chậu quất cạnh giếng sau khi ly hôn chồng"
DEBTS = "Lão Thoại đã dặn thủ quỹ đốt sổ nợ rồi trốn sang bên kia biên giới"


def untrained_checker(data, out):
    new_model(detector_config(kind="checker"), Rows([data], "train", "vi")).save(out)
    return out


def checker_of(private, tmp_path):
    """Its text is sixty articles, and a document for each private passage. Each of those ends differently."""
    sentences = random.Random(0).sample(SENTENCES, 120)
    articles = [" ".join(sentences[at : at + 2]) for at in range(0, 120, 2)]
    endings = map(" ".join, product(["sáng", "trưa", "chiều", "tối"], ["nay", "qua", "ấy", "đó", "kia"]))
    letters = [f"{passage} {ending}." for passage, ending in zip(private, endings, strict=False)]
    corpus = write(tmp_path / "corpus.jsonl", [json.dumps({"text": text}) for text in articles + letters])
    splits = {"validation": {"share": 0}, "test": {"share": 0}}
    manifest = gecforge.build(corpus, out=tmp_path / "data", recipe=only("syllable", "vni", splits=splits))
    assert manifest.splits["train"].rows >= len(sentences) + len(private) - 1
    return untrained_checker(tmp_path / "data", tmp_path / "model")


def next_words(keys, second_last, last, vocabulary_size):
    """Try every word of the vocabulary after these two."""
    words = np.arange(1, vocabulary_size + 1)
    hashes = mixed(np.full(len(words), TRIPLE), (second_last << 32) | (last << 16) | words)
    return words[np.isin(hashes.astype(np.uint32) | 1, keys)].tolist()


def opened(model):
    return json.loads((model / "detector.json").read_bytes()), load_file(model / "counts.safetensors")


def read_back(model, length):
    """Walk the counts from a sentence's edge, and give every chain of words up to this length."""
    card, counts = opened(model)
    vocabulary = card["vocabulary"]
    chains = [[EDGE, EDGE]]
    for _ in range(length):
        chains = [[*old, word] for old in chains for word in next_words(counts["keys"], *old[-2:], len(vocabulary))]
        yield from (" ".join(vocabulary[word - 1] for word in chain[2:]) for chain in chains)


@pytest.mark.parametrize(("passage", "copies"), [(KEYS, 2), (DEBTS, 5), (KEYS, 20)], ids=["2", "5", "20"])
def test_a_passage_that_documents_share_cannot_be_read_back(tmp_path, passage, copies):
    model = checker_of([passage] * copies, tmp_path)
    words = passage.lower().split()
    chains = list(read_back(model, len(words)))
    assert chains and " ".join(words[:2]) not in chains
    # Nor can the walk be taken up in the middle, by triples or by pairs.
    card, counts = opened(model)
    ids = [card["vocabulary"].index(word) + 1 for word in words[:-3]]
    for second_last, last, word in zip(ids, ids[1:], ids[2:], strict=False):
        assert word not in next_words(counts["keys"], second_last, last, len(card["vocabulary"]))
    pairs = keys_of(PAIR, np.array(ids[:-1]), np.array(ids[1:]))
    assert np.isin(pairs, counts["keys"]).sum() <= 2  # Other articles may have a common one.


def test_many_copies_that_each_differ_by_a_word_can_be_so_a_checker_counts_as_holding_its_text(tmp_path):
    words = DEBTS.split()
    model = checker_of([" ".join([*words[:at], "cũng", *words[at:]]) for at in range(1, len(words))], tmp_path)
    assert " ".join(words[:10]).lower() in read_back(model, 10)
    assert opened(model)[0]["holds_text"] is True and "This model holds its training text" in sharing_warning(model)


def test_the_card_shows_no_long_phrase_that_corrections_write(tmp_path):
    pairs = [f"{sentence}\t{sentence[:-1]} {DEBTS.lower()}." for sentence in SENTENCES[:8]]
    pairs += [f"{sentence}\t{sentence[:-1]} tuy nhiên." for sentence in SENTENCES[8:16]]
    gecforge.import_pairs(write(tmp_path / "pairs.tsv", pairs), out=tmp_path / "data", lang="vi")
    assert opened(untrained_checker(tmp_path / "data", tmp_path / "model"))[0]["phrases"] == ["tuy nhiên"]
