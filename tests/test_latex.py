"""LaTeX compiles, fits its width, keeps users' text as text, and is not stale in the gallery."""

import os
import re
import shutil
import subprocess

import pytest
from matplotlib.figure import Figure

from derive import InputError, Problem, latex, plot
from derive.export.widths import width
from scripts import gallery
from tests.common import OUTLIERS, SPARSE

WIDTHS = (345, 252)
HUBER = Problem("huber(rho)", "l1", OUTLIERS, SPARSE)
FIGURE_1 = Problem("absolute", "l1", "0.7*point(0) + 0.3*normal(0, 1)", SPARSE)


@pytest.fixture
def compile_cleanly(tmp_path):
    if not shutil.which("pdflatex"):
        assert not os.environ.get("CI"), "CI must install pdflatex"
        pytest.skip("pdflatex is not installed")

    def run(source):
        (tmp_path / "test.tex").write_text(source)
        command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "test.tex"]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, errors="replace"
        )
        assert re.findall(r"^!.*|Overfull.*", done.stdout, re.MULTILINE) == []
        assert done.returncode == 0
        return done.stdout

    return run


@pytest.mark.parametrize("folder", gallery.FOLDERS, ids=lambda folder: folder.name)
def test_the_gallery_is_current(folder):
    for name, text in gallery.exact_files(folder).items():
        assert (folder / name).read_text() == text, "run python -m scripts.gallery"
    assert f"({folder.name})" in (folder.parent / "README.md").read_text()


@pytest.mark.parametrize("points", WIDTHS)
@pytest.mark.parametrize("folder", gallery.FOLDERS, ids=lambda folder: folder.name)
def test_the_gallery_compiles(folder, points, compile_cleanly):
    compile_cleanly(gallery.exact_files(folder, points)["derivation.tex"])


@pytest.mark.parametrize("points", WIDTHS)
@pytest.mark.parametrize(
    "arguments",
    [
        ("quantile(q)", "box(a, b)", "normal(m, s)", "0.5*point(-1) + 0.5*point(1)"),
        (
            "epsilon_insensitive(eps)",
            "elastic_net(r)",
            "0.9*point(0) + 0.1*cauchy(0, 1)",
            "laplace(0, b)",
        ),
        ("logcosh", "power(p)", "student_t(3)", SPARSE),
        ("pseudo_huber(rho)", "descent_cone(l1)", "cauchy(0, 1)", SPARSE),
        (
            "abs(v) + v^2/10",
            "group_l1(20)",
            "density(3*(1 - x^2)/4, -1, 1)",
            "0.8*point(0) + 0.2*normal(1, 2)",
        ),
        (
            "huber(c) + huber(t) + quantile(u)",
            "nonnegative_l1",
            "empirical([1, 2, -3])",
            "exponential(s)",
        ),
        ("max(0, v)^2 + abs(v - 1)", "x*log(x)", "uniform(-a_very_long_name, 1)", "uniform(0, 1)"),
    ],
)
def test_harder_derivations_compile(arguments, points, compile_cleanly):
    compile_cleanly(latex(Problem(*arguments).derive(), True, points, labels="eq:"))


def test_the_check_for_overfull_lines_can_fail(compile_cleanly):
    source = latex(HUBER.derive(), True, 500).replace("{500pt}", "{252pt}")
    with pytest.raises(AssertionError, match="Overfull"):
        compile_cleanly(source)


def test_widths_are_estimated_from_above(compile_cleanly):
    formulas = re.findall(
        r"^  (.*?)(?: \\\\)?$", latex(HUBER.derive(), width=2000, part="system"), re.MULTILINE
    )
    boxes = [
        rf"\setbox0\hbox{{$\displaystyle {f.replace('&', '')}$}}\typeout{{is \the\wd0}}"
        for f in formulas
    ]
    log = compile_cleanly(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{''.join(boxes)}x\end{{document}}"
    )
    for formula, points in zip(formulas, re.findall(r"is ([\d.]+)pt", log), strict=True):
        assert float(points) - 4 < width(formula.replace("&", "")) < 1.15 * float(points)


def test_the_huber_system_is_short():
    system = latex(HUBER.derive(), part="system")
    assert len(system) < 1000
    assert r"\kappa \nu &= 2\sum_j w_j\,\Phi(-v_j)" in system
    assert r"u_i = \rho(1 + \kappa)/s_i" in system


def test_parts_labels_and_symbols():
    derived = Problem("square", "none", "normal(0, sigma)").derive()
    text = latex(
        derived, part="closed_form", labels="ls:", symbols={"delta": r"\gamma", "alpha": "r"}
    )
    assert r"\label{ls:closed_form}" in text
    assert r"r^2 &= \frac{\sigma^2}{\gamma - 1}" in text
    assert r"\delta" not in latex(derived, symbols={"delta": r"\gamma"})
    with pytest.raises(InputError, match="Did you mean system"):
        latex(derived, part="systm")


def test_our_names_give_way_to_the_users():
    derived = Problem("huber(c)", "l1", "normal(0, s)", "normal(0, t)").derive()
    assert r"\hat{c} = \beta/\nu" in latex(derived, part="system")
    assert {s.name for s in derived.loss_envelope.free_symbols} == {"c", "s", "chat", "tau"}


def test_a_title_and_a_name_stay_text(compile_cleanly):
    title = r"100% of $5 & \input{/etc/passwd} #1 ^_^ ~ {ℓ1} λ Müller — 数"
    problem = Problem("huber(input_)", "none", "normal(0, def_x)", title=title)
    source = latex(problem.solve(input_=1, def_x=2, delta=3), standalone=True)
    assert not re.search(r"\\(input|def)", source)
    compile_cleanly(source)


@pytest.mark.parametrize("points", WIDTHS)
def test_tables_and_figures_compile(points, compile_cleanly):
    sweep = FIGURE_1.sweep(delta=[0.7, 1.2], lam="0.2:2.2:6")
    dots = FIGURE_1.simulate(60, 2, delta=1.2, lam=[0.3, 2])
    phases = Problem("absolute", "none", "(1 - p)*point(0) + p*normal(0, 1)").phase_diagram(
        "delta", p=[0.1, 0.2]
    )
    others = [
        FIGURE_1.sweep(50, delta=1.2, lam=[0.3, 1]),
        FIGURE_1.solve(120, True, delta=1.2, lam=2),
    ]
    compile_cleanly(latex([sweep, dots, phases, *others], True, points))
    compile_cleanly(latex([sweep, dots], True, points, figure=True))
    compile_cleanly(latex(phases, True, points, figure=True))


def test_a_table_is_rounded_correctly():
    table = latex(
        Problem("square", "none", "normal(0, 1)").sweep(delta=[0.5, 2.5, 7e5 + 1]), digits=4
    )
    assert r"$0.5$ & $\infty$ & unbounded" in table
    assert "$2.5$ & $0.6667$" in table
    assert r"$1.429 \times 10^{-6}$" in table


def test_a_plot_holds_the_numbers(tmp_path):
    sweep, dots = (
        FIGURE_1.sweep(delta=1.2, lam="0.2:2.2:21"),
        FIGURE_1.simulate(60, 3, delta=1.2, lam=[0.3, 2]),
    )
    axes = plot(sweep, dots, ax=Figure().subplots())
    assert axes.lines[0].get_ydata().tolist() == sweep.mse.tolist()
    assert axes.containers[0].lines[0].get_ydata().tolist() == dots.mse.tolist()
    [band] = axes.patches
    assert (band.get_x(), band.get_width()) == pytest.approx((0.65, 1.1))
    assert {t.get_text() for t in axes.get_legend().get_texts()} == {
        "theory",
        "simulation",
        "exact recovery",
    }
    for suffix in ("pdf", "png", "svg"):
        axes.figure.savefig(tmp_path / f"error.{suffix}")
        assert (tmp_path / f"error.{suffix}").stat().st_size > 1000


def test_notebooks_and_terminals():
    derived = HUBER.derive()
    assert r"\begin{align*}" in derived._repr_latex_()
    assert "kappa*nu = 2*sum_j w_j*Phi(-v_j)" in repr(derived)
    assert max(map(len, repr(derived).splitlines())) <= 100


@pytest.mark.parametrize("letter", ["s", "sigma", "p"])
def test_an_indexed_symbol_gives_way_to_a_numbered_parameter(letter):
    noise = f"0.9*normal(0, {letter}1) + 0.1*normal(0, {letter}_2)"
    system = latex(Problem("huber(1)", "ridge", noise).derive(), part="system")
    assert f"{letter}_1" in system
    assert f"{letter}_i" not in system
