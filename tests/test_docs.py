"""Every example in the README and the manual, run in an empty folder.

A toml block that starts with `# name.toml` is saved under that name. A pycon block is a doctest,
and so is a console block, whose lines start with `$ spo`. In an sh block, `spo` must succeed.
"""

import doctest
import re
import shlex
from contextlib import redirect_stdout, suppress
from io import StringIO
from pathlib import Path

import pytest

from derive import Problem, latex
from derive.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "derivations/README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def spo(line):
    with suppress(SystemExit):
        main(shlex.split(line))


def succeeds(line):
    with redirect_stdout(StringIO()), pytest.raises(SystemExit) as stop:
        main(shlex.split(line))
    assert not stop.value.code


def as_doctest(kind, text):
    text = re.sub(r" \\\n\s*", " ", text)
    if kind == "sh":
        return "".join(f">>> succeeds({line!r})\n" for line in re.findall(r"(?m)^spo (.*)", text))
    if kind == "console":
        return re.sub(r"^\$ spo (.*)", lambda m: f">>> spo({m[1]!r})", text, flags=re.MULTILINE)
    if name := re.match(r"# (\S+\.toml)\n", text):
        Path(name[1]).write_text(text, "utf-8")
    return text if kind == "pycon" else ""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "\n".join(as_doctest(*block) for block in BLOCK.findall(page.read_text("utf-8")))
    test = doctest.DocTestParser().get_doctest(source, globals().copy(), page.name, str(page), 0)
    report = []
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append)
    assert not outcome.failed, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    text = BLOCK.sub("", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!http)([^)#\s]+)", re.sub(r"`[^`]*`", "", text))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_what_latex_prints():
    blocks = dict(BLOCK.findall(PAGES[0].read_text("utf-8")))
    printed = latex(Problem("huber(rho)", "ridge", "normal(0, sigma)").derive(), part="system")
    formulas = [line for line in blocks["math"].splitlines() if "=" in line]
    assert len(formulas) == 3
    assert all(line in printed for line in formulas)
