"""The spo command, as a user runs it."""

import json
import shutil
import subprocess
import sys

import pytest

from derive.api import files
from derive.cli import main
from tests.common import REFERENCE, SPARSE, relative_error, rounds_to

CASE = REFERENCE["gaussian"][6]
OPTIONS = [item for key, value in CASE["problem"].items() for item in (f"--{key}", value)]
LAD = [
    "--loss",
    "absolute",
    "--regularizer",
    "none",
    "--noise",
    "(1 - p)*point(0) + p*normal(0, 1)",
]
FILE = f"""title = "Huber"
loss = "huber(rho)"
regularizer = "l1"
noise = "0.9*normal(0, 0.1) + 0.1*normal(0, 3)"
signal = "{SPARSE}"
delta = 0.7

[values]
rho = 1
lam = 1

[report]
n = 50
trials = 2
"""


@pytest.fixture
def spo(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problem.toml").write_text(FILE)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        if status == 2:
            assert out == ""
            return err
        return json.loads(out) if "--json" in arguments else out

    return run


def test_solve_as_json(spo):
    result = spo("solve", *OPTIONS, "--digits", "50", "--certify", "--json")
    assert (result["regime"], result["method"], result["digits"]) == ("interior", "numeric", 50)
    for name in ("mse", "alpha", "beta", "nu", "kappa"):
        assert rounds_to(CASE[name], result[name])
        assert len(result[name]) == 52
    assert result["enclosure"][0] <= CASE["mse"] <= result["enclosure"][1]
    assert relative_error(result["enclosure"][1], CASE["mse"]) < 1e-50
    assert relative_error(spo("solve", *OPTIONS, "--json")["mse"], CASE["mse"]) < 1e-12


def test_a_file_and_its_overrides(spo):
    assert f"mse        {float(CASE['mse']):.12f}" in spo("solve", "problem.toml")
    changed = spo("solve", "problem.toml", "--lam", "2", "--set", "rho=3", "--json")
    assert changed["values"] == {"rho": "3.0", "delta": "0.7", "lam": "2.0"}
    assert (
        changed["mse"]
        == spo("solve", *OPTIONS, "--loss", "huber(3)", "--lam", "2", "--json")["mse"]
    )


def test_derive_and_list(spo):
    squares = ["--loss", "square", "--regularizer", "none", "--noise", "normal(0, sigma)"]
    assert spo("derive", *squares, "--json")["closed_form"] == "sigma**2/(delta - 1)"
    assert "alpha^2 = sigma^2/(delta - 1)" in spo("derive", *squares)
    assert spo("derive", "--latex", "--standalone").startswith(r"\documentclass")
    assert "huber(rho)" in spo("list")
    assert "cauchy(loc=0, scale=1)" in spo("list", "--json")["laws"]


def test_the_questions(spo):
    assert spo("thresholds", *LAD, "--set", "p=0.1").split() == ["1.00000000000", "1.48985447567"]
    assert "exact_recovery" in spo("thresholds", *LAD, "--set", "p=[0.1, 0.2]", "--csv")
    assert spo("bound", "--noise", "normal(0, 1)", "--delta", "3") == "0.500000000000\n"
    assert spo("expand", *LAD, "--set", "p=1", "--terms", "1").startswith("pi/(2*delta)")
    assert r"\frac{\pi}{2\delta}" in spo("expand", *LAD, "--set", "p=1", "--latex")
    ridge = ["--loss", "square", "--regularizer", "ridge"]
    assert spo("tune", *ridge, "--json")["values"] == {"lam": "sigma_z**2/sigma_x**2"}
    assert "holds" in spo("check", *ridge, "--equation", "kappa*(nu + lam) = 1")
    assert "fails" in spo("check", *ridge, "--equation", "kappa*nu = 1", status=1)
    result = spo("solve", "problem.toml", "--metric", "df", "--expect", "xhat != 0", "--json")
    assert float(result["df"]) == pytest.approx(float(result["E[xhat != 0]"]), rel=1e-12)


def test_sweep_and_simulate(spo, tmp_path):
    rows = spo("sweep", "problem.toml", "--lam", "0.5:1:2", "--csv", "--plot", "a.svg").splitlines()
    assert rows[0].startswith("lam,mse")
    assert relative_error(rows[2].split(",")[1], CASE["mse"]) < 1e-12
    assert "<svg" in (tmp_path / "a.svg").read_text()
    assert r"\toprule" in spo(
        "sweep", "problem.toml", "--set", "rho=[1, 2]", "--tune", "lam", "--latex"
    )
    result = spo("simulate", "problem.toml", "-n", "50", "--trials", "3", "--json")
    assert len(result["errors"]) == 3


def test_report(spo, tmp_path):
    written = spo("report", "problem.toml").split()
    assert written == ["report.tex", "report.pdf"][: 1 + bool(shutil.which("pdflatex"))]
    source = (tmp_path / "report.tex").read_text()
    for piece in (
        "Stationary equations",
        r"\rho = 1",
        CASE["mse"][:20],
        r"\begin{axis}",
        "error bars",
    ):
        assert piece in source


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "missing.toml"], "missing.toml: No such file"),
        (["solve", "problem.toml", "--loss", "hubr(1)"], "Did you mean huber"),
        (["solve", "problem.toml", "--delta", "0"], "delta: the ratio m/n must be positive"),
        (["solve", "problem.toml", "--set", "rho"], "NAME=VALUE"),
        (["solve", "problem.toml", "--set", "rho=1", "--set", "rho=2"], "given twice"),
        (["solve", "problem.toml", "--set", "digits=3"], "not a parameter"),
        (["solve", "problem.toml", "--json", "--latex"], "Choose one"),
        (["solve", "problem.toml", "--digits", "0"], "digits: expected"),
        (["solve", "problem.toml", "-o", "no/such/folder.txt"], "No such file"),
        (["solve", "problem.toml", "--loss", "square", "--noise", "cauchy"], "no finite limit"),
        (["solve", "--loss", "square", "--noise", "normal", "--delta", "2"], "say none"),
        (["simulate", "problem.toml", "--regularizer", "cone(0.3)"], "descent_cone"),
    ],
)
def test_a_refusal_is_one_message(spo, arguments, message):
    error = spo(*arguments, status=2)
    assert message in error
    assert error.count("\n") == 1


def test_a_failed_run_leaves_a_good_file_alone(spo, tmp_path):
    target = tmp_path / "out.txt"
    spo("solve", "problem.toml", "-o", "out.txt")
    good = target.read_text()
    spo("solve", "problem.toml", "--lam", "-1", "-o", "out.txt", status=2)

    def interrupted():
        with files.replacing(target) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert target.read_text() == good
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.txt", "problem.toml"]


def test_help_loads_no_heavy_library_and_solve_no_arrays():
    def loaded(*arguments):
        code = "import sys, derive.cli\ntry: derive.cli.main()\nfinally: print(*sys.modules)"
        run = subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
        )
        return set(run.stdout.split()) & {"sympy", "numpy", "scipy", "matplotlib"}

    assert loaded("--help") == set()
    assert loaded("solve", *OPTIONS) == {"sympy"}
