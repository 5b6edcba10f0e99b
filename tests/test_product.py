import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from conftest import COMMAND, files_of

ROOT = Path(__file__).parents[1]


def done(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_readmes_examples_run(tmp_path):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (_, make), (_, tour), (_, python) = blocks
    assert all(done("make", "-n", line.split()[1], cwd=ROOT) for line in make.splitlines())
    path = os.pathsep.join([str(Path(COMMAND).parent), os.environ["PATH"]])
    printed = done("bash", "-eo", "pipefail", "-c", tour, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert "False alarms" in printed and (tmp_path / "release/zh/manifest.json").exists()
    assert done(sys.executable, "-c", python, cwd=tmp_path)


def test_the_docs_link_only_to_what_is_there():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            assert target.exists(), (page, file)
            assert not anchor or anchor in [re.sub(r"[^\w-]", "", own.lower().replace(" ", "-")) for own in headings], (
                anchor
            )


def test_a_wheel_an_sdist_and_a_git_url_install_the_same_working_package(zh_demo, tmp_path):
    source, git = tmp_path / "source", ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "out", "*.egg-info", "__pycache__")
    )
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        done(*git, *step, cwd=source)
    done(sys.executable, "-m", "build", "--no-isolation", "--sdist", "--wheel", cwd=source)
    installed = []
    for at, package in enumerate([f"git+{source.as_uri()}", *source.glob("dist/*")]):
        site = tmp_path / str(at)
        done(
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-build-isolation",
            "--no-index",
            "--no-compile",
            "--target",
            site,
            package,
        )
        installed.append({own.relative_to(site): own.read_bytes() for own in site.glob("gecforge/**/*.*")})
    assert len(installed) == 3 and installed[0] == installed[1] == installed[2]
    folders = ("schemas", "storage", "pipelines", "modeling")
    ours = [file for folder in folders for file in (source / folder).rglob("*.*")]
    assert {"gecforge" / own.relative_to(source) for own in ours} <= installed[0].keys()

    home = tmp_path / "home"
    home.mkdir()
    for name in ("schemas", "storage", "pipelines", "modeling"):
        (home / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    options = {"cwd": home, "env": os.environ | {"PYTHONPATH": str(site)}}
    done(site / "bin/gecforge", "build", "--lang", "zh", "--out", "out", **options)
    script = "import gecforge; print(gecforge.__file__, gecforge.Corruptor('zh')('我们去公园。').num_rows)"
    assert done(sys.executable, "-c", script, **options).split() == [str(site / "gecforge/__init__.py"), "1"]
    assert files_of(home / "out") == files_of(zh_demo)
