"""Marked text in every column, file name and option of a build with no licence reaches no release and no model."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import tomli_w
from conftest import DOCUMENTS, ZH_DOCUMENTS, rows_of, write
from hypothesis import given, settings
from hypothesis import strategies as st
from stand_ins.published import everything_in

import gecforge

pytestmark = pytest.mark.slow  # These tests build datasets and train models.

MARK = "zqmark"
# These wrong forms are marks too: they are found nowhere else.
CONFUSIONS = {"vi": {"right": "người", "wrong": "ngừơii"}, "zh": {"right": "我们", "wrong": "莪扪"}}
PATTERNS = {"vi": f"của > {MARK}của", "zh": f"了 > {MARK}了"}
SHAPES = st.sampled_from(
    [
        MARK,
        f"{MARK}.txt",
        f"Báo {MARK} số 3",
        f"../{MARK}/{MARK}.docx",
        f"https://{MARK}.org/{MARK}?id={MARK}",
        f"https://vi.wikipedia.org/wiki/{MARK}",
        f"wikipedia {MARK}",
        f"CC BY 4.0 {MARK}",
        f"{DOCUMENTS[0]} {MARK}",
    ]
)
COLUMNS = st.fixed_dictionaries(dict.fromkeys(["id", "document", "source", "url", "license", "title", MARK], SHAPES))


def marked_documents(lang):
    """The mark stands in many sentences, so that it would be among the commonest words and word pairs."""
    if lang == "vi":
        return [text.replace(" và ", f" {MARK.title()} và ").replace(" của ", f" của {MARK} ") for text in DOCUMENTS]
    return [text.replace("的", f"的{MARK}", 1) for text in ZH_DOCUMENTS]


def build_marked(folder, lang, columns, option):
    """Returns the arguments with which to restore it."""
    documents = marked_documents(lang)
    # Half of the records leave their origin to the options.
    records = [(columns if at % 2 else {}) | {f"{MARK}_text": text} for at, text in enumerate(documents)]
    lines = [*map(json.dumps, records), json.dumps({f"{MARK}_text": f"{MARK} {MARK}"}), f"{{broken {MARK}"]
    inputs = write(folder / f"{MARK}-in/{MARK}.jsonl", lines).parent
    write(inputs / f"{MARK}.png", [MARK])
    held_out = {"share": 0.15}
    recipe = {
        "lang": lang,
        "variants": 2,
        "splits": {"validation": held_out, "test": held_out},
        "confusions": [CONFUSIONS[lang] | {"weight": 5, "rule": f"{MARK}-confusion"}],
        "patterns": [{"name": f"{MARK}-pattern", "type": "order", "confusions": PATTERNS[lang], "weight": 50}],
        "sets": {MARK: MARK},
        "protect": [f"{MARK} {MARK}"],
    }
    options = {"text_column": f"{MARK}_text", "source": option, "license": option}
    gecforge.build(
        inputs,
        out=folder / f"{MARK}-built",
        lang=lang,
        recipe=write(folder / f"{MARK}.toml", [tomli_w.dumps(recipe)]),
        exclude=write(folder / f"{MARK}-test.txt", documents[:1]),
        cache=folder / f"{MARK}-cache",
        skip_bad=1,
        **options,
    )
    assert sum(MARK in row["target"].lower() for row in rows_of(folder / f"{MARK}-built", "train")) > 3
    return {"inputs": inputs, **options}


def assert_unmarked(folder, lang):
    published = everything_in(folder).lower()
    assert MARK not in published and CONFUSIONS[lang]["wrong"] not in published


@pytest.mark.parametrize("lang", ["vi", "zh"])
@settings(max_examples=4)
@given(columns=COLUMNS, option=SHAPES)
def test_no_file_of_a_release_holds_the_mark(lang, columns, option, demo):
    with TemporaryDirectory(MARK) as scratch:
        folder = Path(scratch)
        restoring = build_marked(folder, lang, columns, option)
        built = folder / f"{MARK}-built"
        gecforge.publish(built, to=folder / f"{MARK}-alone")
        gecforge.publish([built, demo], to=folder / f"{MARK}-with-others")
        assert_unmarked(folder / f"{MARK}-alone", lang)
        assert_unmarked(folder / f"{MARK}-with-others", lang)
        gecforge.restore(folder / f"{MARK}-alone", out=folder / "whole", **restoring)
        assert rows_of(folder / "whole") == rows_of(built)


@pytest.mark.parametrize("lang, train", [("vi", "train_detector"), ("zh", "train_corrector")])
def test_no_file_of_a_model_holds_the_mark(lang, train, tmp_path):
    build_marked(tmp_path, lang, dict.fromkeys(["id", "source", "url", "license"], MARK), MARK)
    getattr(gecforge, train)(tmp_path / f"{MARK}-built", out=tmp_path / f"{MARK}-model", config="tiny", minutes=0.01)
    assert_unmarked(tmp_path / f"{MARK}-model", lang)
