"""Every example, code block and docstring example runs, and every link leads somewhere."""

import doctest
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import metacurl

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:sh|python)")], ids=lambda p: p.name
)
def test_code_blocks_run(page, tmp_path):
    """Blocks marked `console` install or benchmark, and `.ci/run` is one of them."""
    run(["bash", "-euc", "".join(blocks(page, "sh"))], tmp_path)
    (tmp_path / "page.py").write_text("".join(blocks(page, "python")), "utf-8")
    run([sys.executable, "page.py"], tmp_path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_examples_run(example, tmp_path, request, monkeypatch):
    if re.search("METACURL_DATA|public_data", example.read_text("utf-8")):
        monkeypatch.setenv("METACURL_DATA", str(request.getfixturevalue("data")))
    assert run([sys.executable, example], tmp_path) or example.name == "public_data.py"


def test_docstring_examples_run():
    modules = pkgutil.walk_packages(metacurl.__path__, "metacurl.")
    results = [doctest.testmod(import_module(module.name)) for module in modules]
    assert sum(each.attempted for each in results) > 5
    assert not any(each.failed for each in results)


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
