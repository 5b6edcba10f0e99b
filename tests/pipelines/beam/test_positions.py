import json
import re
from pathlib import Path

import pytest
from conftest import DOCUMENTS, SENTENCES, ZH_SENTENCES, recipe, rows_of, write

import gecforge
from gecforge.pipelines.text.edits import corrected_texts
from gecforge.schemas.rows import Edit


def places_in(folder):
    return {row["target"]: (row["document"], row["paragraph"], row["position"]) for row in rows_of(folder)}


@pytest.mark.parametrize("lang, sentences, foreign", [("vi", SENTENCES, "The fox runs."), ("zh", ZH_SENTENCES, "Go！")])
def test_positions_count_what_was_dropped_and_the_first_copy_stays(tmp_path, lang, sentences, foreign):
    a, b, c, d, e, f = sentences[:6]
    records = [{"id": "x", "text": f"== 1 ==\n{a} {foreign} {b}\n\n\n{c} {a} {d}"}, {"id": "y", "text": f"{e} {f}"}]
    gecforge.build(write(tmp_path / "in.jsonl", map(json.dumps, records)), out=tmp_path / "out", lang=lang)
    expected = [("x", 1, 1), ("x", 1, 3), ("x", 2, 4), ("x", 2, 6), ("y", 0, 0), ("y", 0, 1)]
    assert places_in(tmp_path / "out") == dict(zip(sentences, expected, strict=False))


def test_a_sized_build_keeps_the_places_in_every_split(tmp_path, demo):
    splits = {"validation": {"share": 0.2}, "test": {"share": 0.2}}
    gecforge.build(out=tmp_path / "out", recipe=recipe(splits=splits, variants=2), size=30)
    assert rows_of(tmp_path / "out", "test") and places_in(tmp_path / "out").items() < places_in(demo).items()


def test_the_how_to_gives_back_the_paragraphs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = ["\n".join(DOCUMENTS[at : at + 2]) for at in range(0, 20, 2)]
    texts.append(f"{SENTENCES[-2]} The fox runs. {SENTENCES[-1]}")
    gecforge.build(write(tmp_path / "in.jsonl", (json.dumps({"text": text}) for text in texts)), out="out/vi")
    page = (Path(__file__).parents[3] / "docs/how-to/rebuild-paragraphs.md").read_text("utf-8")
    names = {}
    exec(re.search("```python\n(.*?)```", page, re.DOTALL)[1], names)

    passages = names["passages"]
    targets = [passage["target"] for passage in passages]
    assert sorted(targets) == sorted([*DOCUMENTS[:20], *SENTENCES[-2:]])
    edits = [[Edit(**edit) for edit in passage["edits"]] for passage in passages]
    assert any(edits) and corrected_texts([passage["text"] for passage in passages], edits) == targets
