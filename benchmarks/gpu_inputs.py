"""What gpu.py measures on: sentences made from the bundled samples, and BERTs with random weights."""

import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import transformers

import gecforge
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.vi.resources import DATA as VIETNAMESE
from gecforge.pipelines.languages.zh.resources import DATA as CHINESE

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
WHOLE_WORDS = 350  # The rest are cut into letters, which gives about as many pieces as mBERT makes of news.


@dataclass(frozen=True)
class Size:
    sentences: int
    trial_sentences: int  # that show how many can be predicted in the time
    beam_sentences: int
    seconds: float  # of each training measurement, after a warm-up of a third as long
    bert: dict[str, int]
    mbert_tokens: int
    chinese_characters: int
    decoder: dict[str, int]
    checker: dict[str, int]
    batch_tokens: int | None  # in place of the configs' own


BASE = Size(
    sentences=30_000,
    trial_sentences=1000,
    beam_sentences=512,
    seconds=10,
    bert={},
    mbert_tokens=119_547,
    chinese_characters=9_000,
    decoder={"width": 512, "heads": 8, "depth": 6},
    checker={},
    batch_tokens=None,
)
TINY = Size(
    sentences=200,
    trial_sentences=10,
    beam_sentences=2,
    seconds=0.1,
    bert={"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16},
    mbert_tokens=0,
    chinese_characters=0,
    decoder={"width": 8, "heads": 2, "depth": 1},  # Narrower than its BERT, as at the base size.
    checker={"width": 8, "hidden": 8, "upper": 8},
    batch_tokens=256,
)


class Corpus(NamedTuple):
    dataset: Path
    rows: Rows
    texts: list[str]
    encoder: str  # the folder of a BERT with random weights


def spliced_sentences(lang: str, count: int) -> list[str]:
    """Distinct sentences of a real corpus's lengths: the start of one of the sample's, then the end of another."""
    sample = ((VIETNAMESE if lang == "vi" else CHINESE) / "sample.txt").read_text(encoding="utf-8")
    stop, space = (".", " ") if lang == "vi" else ("。", "")
    sentences = [text.split() if space else list(text.strip()) for text in re.findall(f"[^{stop}\n“”]{{20,}}", sample)]
    chooser = random.Random(0)
    spliced = []
    for _ in range(count):
        first, second = chooser.sample(sentences, 2)
        head = first[: chooser.randint(len(first) // 3, len(first))]
        tail = second[chooser.randint(1, len(second) // 2) :]
        spliced.append(space.join(head + tail) + stop)
    return spliced


def make_corpus(lang: str, recipe: str, size: Size, folder: Path) -> Corpus:
    """A dataset in `folder`, and a BERT whose tokenizer suits it."""
    sentences = spliced_sentences(lang, size.sentences)
    source = folder / f"{lang}.txt"
    source.write_text("\n".join(sentences), encoding="utf-8")
    dataset = folder / f"{lang}-{recipe}"
    gecforge.build(source, out=dataset, lang=lang, recipe=recipe, workers=1, cache=False)
    rows = Rows([dataset], "train", lang)
    texts = [text for table in rows.windows(["text"]) for text in table["text"].to_pylist()]
    letters = sorted(set("".join(texts)) - {" "})
    if lang == "vi":
        words = Counter(re.findall(r"\w+", " ".join(sentences))).most_common(WHOLE_WORDS)
        tokens = [*letters, *(f"##{letter}" for letter in letters), *(word for word, _ in words)]
    else:
        tokens = [*letters, *(chr(ord("一") + at) for at in range(size.chinese_characters))]
    numbers = {token: number for number, token in enumerate(dict.fromkeys(SPECIAL_TOKENS + tokens))}
    encoder = folder / f"{lang}-{recipe}-bert"
    transformers.BertTokenizer(numbers, do_lower_case=False).save_pretrained(encoder)
    config = transformers.BertConfig(vocab_size=max(len(numbers), size.mbert_tokens * (lang == "vi")), **size.bert)
    transformers.BertForMaskedLM(config).save_pretrained(encoder)
    return Corpus(dataset, rows, texts, str(encoder))
