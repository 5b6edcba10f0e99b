"""A reader of what was published: it loads a folder as users do, and looks into every file."""

import html
import json
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import pyarrow.parquet as pq


def load(folder, *config, **options):
    """`datasets.load_dataset`, offline, with a cache beside the folder."""
    import datasets

    cache = options.pop("cache_dir", None) or mkdtemp(dir=Path(folder).parent)
    with patch.object(datasets.config, "HF_HUB_OFFLINE", True):
        return datasets.load_dataset(str(folder), *config, cache_dir=str(cache), **options)


def _readable(path):
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        cells = (cell for column in table.to_pydict().values() for cell in column)
        shown = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells)
        return "\n".join([str(table.schema.metadata), *shown])
    text = path.read_bytes().decode(errors="replace")
    if path.suffix == ".json":
        return json.dumps(json.loads(text), ensure_ascii=False)
    return html.unescape(text).replace("\\", "") + text


def everything_in(folder):
    """The name and the decoded contents of every file, as one string."""
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return "\n".join(f"{path.relative_to(folder)}\n{_readable(path)}" for path in files)
