"""Tiny datasets, encoders and models. Each is made once, whichever test files ask for it.

Test files import it and also name it as a plugin, for its fixtures. PYTEST_DONT_REWRITE
"""

import sys
from collections import Counter
from contextlib import contextmanager
from functools import cached_property

import pytest
import torch
import transformers
from conftest import DOCUMENTS, ZH_DOCUMENTS, only, write
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import gecforge
from gecforge.modeling import devices
from gecforge.modeling.networks.kinds import load_model
from gecforge.modeling.training.data import Rows
from gecforge.modeling.training.task import Task
from gecforge.modeling.training.train import new_model
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.corrector import CorrectorCard, CorrectorConfig
from gecforge.schemas.detector import DetectorConfig

PAIRS = [
    ("我们去公圆。", "我们去公园。"),
    ("我在NASA工做。", "我在NASA工作。"),
    ("我用 Python 写成序。", "我用 Python 写程序。"),
    ("他跑很快。", "他跑得很快。"),
    ("我是学生了了。", "我是学生了。"),
    ("她很喜欢。", "她很喜欢音乐。"),
    ("今天天气很好。", "今天天气很好。"),
    ("她说：“我的 iPad Pro 坏了……”——真可昔。", "她说：“我的 iPad Pro 坏了……”——真可惜。"),
]
WRONG, RIGHT = map(list, zip(*PAIRS, strict=True))
# Starts the command that follows it in two processes.
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
TORCHRUN += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def detector_config(epochs=3, rate=1e-2, **network):
    network = {"width": 32, "hidden": 32} | network
    training = {"epochs": epochs, "batch": 32, "rate": rate, "encoder_rate": 3e-3 if network.get("encoder") else None}
    return DetectorConfig(network=network, training=training, false_alarms=1)


def corrector_config(kind, encoder=None, epochs=12, network=None, **keys):
    shape = {"kind": kind, "encoder": encoder and str(encoder), "width": 32, "heads": 2, "depth": 1, "dropout": 0}
    training = {
        "epochs": epochs,
        "batch": 8,
        "rate": 1e-2,
        "encoder_rate": 5e-3 if encoder and kind != "transformer" else None,
    }
    return CorrectorConfig(network=shape | (network or {}), training=training, **keys)


def model_of(detector):
    return detector.proofreader.proposer.model


def model_in(folder):
    return load_model(CorrectorCard, folder)


def rewriter_of(model, beam=None):
    return model.REWRITER([model], beam=beam)


def token_model(folder, device=None):
    return model_of(gecforge.Detector.load(folder, device))


def judged(model, sentences):
    return model.judge(model.read(Text.of(sentences)))


def targets(corrector, texts):
    return [found.target for found in corrector(texts)]


def save_letter_encoder(folder, model_type="bert", **config):
    """It cuts Vietnamese into letters."""
    letters = sorted(set("".join(DOCUMENTS) + "0123456789") - {" "})
    pieces = [*SPECIAL_TOKENS, *letters, *(f"##{letter}" for letter in letters)]
    tokenizer = transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)}, do_lower_case=False)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    shape = transformers.AutoConfig.for_model(model_type, vocab_size=len(pieces), pad_token_id=0, **sizes | config)
    torch.manual_seed(0)
    transformers.AutoModel.from_config(shape).save_pretrained(folder)
    return folder


def save_chinese_bert(folder, **config):
    characters = sorted(set("".join(WRONG + RIGHT + ZH_DOCUMENTS[:2]).lower()) - set(" “”…—"))
    pieces = ["[PAD]", "[unused]", *SPECIAL_TOKENS[1:], "##ing", *characters]
    transformers.BertTokenizer({piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    shape = transformers.BertConfig(vocab_size=len(pieces), **sizes | config)
    transformers.BertForMaskedLM(shape).save_pretrained(folder)
    return folder


class Small:
    def __init__(self, folder):
        self._folder = folder

    @cached_property
    def typos(self):
        """A Vietnamese dataset of errors that a tiny network can learn."""
        splits = {"validation": {"share": 0.1}, "test": {"share": 0.1}}
        gecforge.build(out=self._folder / "typos", recipe=only("syllable", "vni", variants=8, clean=0.1, splits=splits))
        return self._folder / "typos"

    @cached_property
    def pairs(self):
        """Chinese datasets: PAIRS and their targets six times over, and once as validation rows."""
        file = write(self._folder / "pairs.tsv", map("\t".join, [*PAIRS, *zip(RIGHT, RIGHT, strict=True)]))
        for split in ("train", "validation"):
            gecforge.import_pairs(file, out=self._folder / split, lang="zh", split=split)
        return [self._folder / "train"] * 6 + [self._folder / "validation"]

    @cached_property
    def encoder(self):
        return str(save_letter_encoder(self._folder / "encoder"))

    @cached_property
    def bert(self):
        return str(save_chinese_bert(self._folder / "bert"))

    @cached_property
    def detector(self):
        with as_accelerator(False):
            gecforge.train_detector(self.typos, out=self._folder / "detector", config=detector_config())
        return self._folder / "detector"

    def corrector(self, kind):
        if (self._folder / kind).exists():
            return self._folder / kind
        copying = {"copying": True, "label_smoothing": 0.05}
        configs = {
            "tagger": corrector_config("tagger", self.bert, 24),
            "transformer": corrector_config("transformer", network=copying),
            "init": corrector_config("init", self.bert, 24),
            "fuse": corrector_config("fuse", self.bert, 16),
            "reverse": corrector_config("transformer", network={"copying": True}, reverse=True),
        }
        with as_accelerator(False):
            gecforge.train_corrector(self.pairs, out=self._folder / kind, config=configs[kind])
        return self._folder / kind


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return Small(tmp_path_factory.mktemp("small"))


KINDS = ("checker", "encoder", "mhal", "tagger", "speller", "fuse", "reverse")


def config_of(name, small, epochs=1):
    """A config for each of KINDS, and for the token tagger's other bodies."""
    if name in ("tagger", "speller", "fuse", "reverse"):
        kind = "tagger" if name == "reverse" else name
        network = {"copying": True, "label_smoothing": 0.1} if name == "fuse" else {}
        return corrector_config(kind, small.bert, epochs, network, reverse=name == "reverse")
    networks = {"checker": {"kind": "checker", "upper": 32}, "encoder": {"encoder": small.encoder}}
    return detector_config(epochs, **networks.get(name, {"body": name}))


def train_with(config, small, out, **options):
    if isinstance(config, CorrectorConfig):
        return gecforge.train_corrector(small.pairs, out=out, config=config, **options)
    return gecforge.train_detector(small.typos, out=out, config=config, **options)


def task_with(config, small):
    is_chinese = isinstance(config, CorrectorConfig)
    rows = Rows(small.pairs, "train", "zh") if is_chinese else Rows([small.typos], "train", "vi")
    return Task(new_model(config, rows), rows, rows)


def task_of(name, small):
    return task_with(config_of(name, small), small)


def stop_after(share):
    """A `progress` function that presses Ctrl-C."""

    def stop(done, loss):
        if done > share:
            raise KeyboardInterrupt

    return stop


def tree_of(folder):
    """Every file's bytes, and every folder."""
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def as_accelerator(is_on=True):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "CPU_AS_ACCELERATOR", is_on)
        yield


@pytest.fixture
def float32(monkeypatch):
    """Even on a processor with bfloat16, so that results can be compared closely."""
    monkeypatch.setattr(devices, "_prediction_precision", lambda network: torch.float32)


@contextmanager
def read_backs():
    """Counts this thread's operations for which the host would have to wait for a device."""
    counts = Counter()
    waiting = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "is_nonzero", "unique", "_unique2"}

    class Operators(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            name = operator.__name__.partition(".")[0]
            is_indexing = name in ("index", "index_put", "index_put_", "_index_put_impl_")
            if name in waiting or (is_indexing and any(at is not None and at.dtype == torch.bool for at in args[1])):
                counts[name] += 1
            return operator(*args, **kwargs or {})

    class Methods(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if getattr(function, "__name__", "") in ("tolist", "numpy", "cpu"):
                counts[function.__name__] += 1
            return function(*args, **kwargs or {})

    with Operators(), Methods():
        yield counts
