import os
import re
import sys
from pathlib import Path

import pytest
from conftest import COMMAND
from installs import ROOT, done


@pytest.mark.slow
def test_the_readmes_examples_run(tmp_path):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (_, make), (_, tour), (_, python) = blocks
    assert all(done("make", "-n", line.split()[1], cwd=ROOT) for line in make.splitlines())
    path = os.pathsep.join([str(Path(COMMAND).parent), os.environ["PATH"]])
    printed = done("bash", "-eo", "pipefail", "-c", tour, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert "False alarms" in printed and (tmp_path / "release/zh/manifest.json").exists()
    assert done(sys.executable, "-c", python, cwd=tmp_path)
