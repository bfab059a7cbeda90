"""Problem: an estimator under a noise and a signal, and the questions that can be asked of it."""

from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Self

import sympy as sp

from derive.answers.setting import with_values
from derive.answers.solve import bits_of
from derive.api.derivation import Derivation
from derive.api.numbers import checked_digits, handed_over
from derive.api.solution import Solution
from derive.api.statement import Statement
from derive.errors import InputError, MissingValue, about
from derive.model.symbols import LAM

if TYPE_CHECKING:  # these load NumPy or much code, so each call imports what it needs
    from derive.api.simulation import Simulation
    from derive.api.sweep import PhaseDiagram, Sweep
    from derive.api.verdict import Check


class Problem(Statement):
    """xhat = argmin sum loss(y - A x) + lam sum regularizer(x), for y = A x0 + z.

    A is m x n with iid N(0, 1/n) entries, and delta = m/n. Each argument is an object, text or a
    SymPy expression; one left out stays generic. `values` are defaults for the parameters. Every
    call takes more values as keywords, and `digits` for mpmath numbers in place of floats.

    >>> Problem(loss="square", regularizer="none", noise="normal(0, sigma)").derive().closed_form
    sigma**2/(delta - 1)
    """

    @classmethod
    def from_sklearn(
        cls, estimator: Any, n_samples: int, n_features: int, noise: Any, coef: Any
    ) -> Self:
        """The problem that a scikit-learn Lasso, ElasticNet or Ridge solves, for unit-variance X.

        `coef` is the law of a true coefficient. `mse` is then the error per coefficient.
        """
        kind = type(estimator).__name__
        if kind not in ("Lasso", "ElasticNet", "Ridge") or estimator.fit_intercept:
            raise InputError(
                "estimator: expected a Lasso, ElasticNet or Ridge with fit_intercept=False."
            )
        penalty = "ridge" if kind == "Ridge" else f"elastic_net({float(estimator.l1_ratio)!r})"
        sizes = {"n_samples": n_samples, "n_features": n_features, "alpha": estimator.alpha}
        return cls(
            "square",
            penalty + " + nonnegative" * bool(estimator.positive),
            noise,
            coef,
            values=sizes,
            convention="sklearn_ridge" if kind == "Ridge" else "sklearn",
        )

    def derive(self, **values: Any) -> Derivation:
        """The scalar problem (3), its equations and any closed form, with these values put in."""
        model, read = with_values(self._model, self._values(values))
        return Derivation(model, self._symbols, self.title, read)

    def solve(self, digits: int | None = None, certify: bool = False, **values: Any) -> Solution:
        """The error and the rest of the saddle point. `certify` adds a proved enclosure.

        >>> Problem("square", "none", "normal(0, 1)", delta=4).solve(digits=20).mse
        mpf('0.33333333333333333333')
        """
        lam = values.get("lam")
        if isinstance(lam, float) and 1e-300 < lam < 1e300:  # a new lam alone needs no new setting
            lam = float(lam)
            found = self._at_any_lam if len(values) == 1 else self._setting({**values, "lam": LAM})
            if digits is None and not certify and (point := found.shortcut(lam)):
                return Solution(found, lam, point, None)
        else:
            found = self._setting(values)
            lam = found.lam
        digits = checked_digits(digits)
        solution = Solution(found, lam, found.solve(lam, digits), digits)
        return solution._certified() if certify else solution

    def sweep(
        self,
        digits: int | None = None,
        *,
        tune: Any = None,
        metric: str = "mse",
        executor: Executor | None = None,
        **values: Any,
    ) -> "Sweep":
        """Solutions over the product of the grids, with any `tune` names at their best.

        >>> sweep = Problem("square", "none", "normal(0, 1)").sweep(delta=[0.5, 2, 5])
        >>> sweep.mse.round(12).tolist()
        [inf, 1.0, 0.25]
        """
        from derive.answers.metrics import metric_name
        from derive.api.grids import split
        from derive.api.sweep import Sweep

        names, grid, fixed = split(values)
        if not names:
            raise InputError("sweep: give a grid, as in lam=[0.1, 1, 10] or lam='0.1:10:50:log'.")
        tuned = [tune] if isinstance(tune, str | sp.Symbol) else list(tune or ())
        family = self._family([*names, *tuned], fixed)
        return Sweep(
            family, grid, checked_digits(digits), metric_name(metric) if tuned else None, executor
        )

    def tune(
        self, *names: Any, digits: int | None = None, metric: str = "mse", **values: Any
    ) -> Any:
        """The solution at the values of `names` (lam by default) with the least `metric`.

        While other parameters lack values, it is a formula in them if there is one.

        >>> Problem("square", "ridge").tune("lam").values["lam"]
        sigma_z**2/sigma_x**2
        """
        from derive.answers.metrics import metric_name
        from derive.api.formulas import tuned_formula
        from derive.api.tuned import tuned

        names, measure = names or ("lam",), metric_name(metric)
        try:
            return tuned(self._family(names, values), measure, checked_digits(digits))
        except MissingValue:
            derivation = self.derive(**values)
            if len(names) > 1 or measure != "mse" or derivation.closed_form is None:
                raise
        return tuned_formula(self._model, self._values(values), self._name(names[0]), self._symbols)

    def thresholds(self, name: Any, digits: int | None = None, **values: Any) -> list[Any]:
        """The values of a parameter at which the regime changes, in order.

        >>> Problem("square", "nonnegative", "normal(0, 1)", "point(0)").thresholds("delta")
        [0.5]
        """
        from derive.answers.thresholds import regions

        digits = checked_digits(digits)
        cuts, _ = regions(self._family([name], values), bits_of(digits))
        return [handed_over(cut, digits) for cut in cuts]

    def phase_diagram(
        self,
        name: Any,
        digits: int | None = None,
        *,
        executor: Executor | None = None,
        **values: Any,
    ) -> "PhaseDiagram":
        """The thresholds of one parameter over a grid of another."""
        from derive.api.grids import split
        from derive.api.sweep import PhaseDiagram

        names, grid, fixed = split(values)
        if len(names) != 1:
            raise InputError("phase_diagram: give one grid, as in p=[0.1, 0.2, 0.3].")
        return PhaseDiagram(
            self._family([*names, name], fixed), grid, checked_digits(digits), executor
        )

    def crossings(
        self, other: "Problem", name: Any, digits: int | None = None, **values: Any
    ) -> list[Any]:
        """The values of a parameter at which this problem's error and another's change order."""
        from derive.answers.thresholds import crossings

        if not isinstance(other, Problem):
            raise InputError(f"other: expected a Problem, not {type(other).__name__}.")
        own = [{k: v for k, v in values.items() if p._knows(k)} for p in (self, other)]
        own[0] |= {k: v for k, v in values.items() if k not in own[1]}
        # One error may be a constant. If neither problem has the name, the first says so.
        first = self._family([name] * (self._knows(name) or not other._knows(name)), own[0])
        second = other._family([name] * other._knows(name), own[1])
        digits = checked_digits(digits)
        return [handed_over(x, digits) for x in crossings(first, second, bits_of(digits))]

    def lower_bound(self, digits: int | None = None, *, weak: bool = False, **values: Any) -> Any:
        """An error that no convex loss is below, with no regularizer or a cone. `weak` gives (39).

        >>> round(Problem(noise="normal(0, 1)", delta=3).lower_bound(), 12)
        0.5
        """
        from derive.answers.bounds import lower_bound

        model, digits = with_values(self._model, self._values(values))[0], checked_digits(digits)
        return handed_over(lower_bound(model, weak, digits), digits)

    def expand(
        self, name: Any, at: Any, terms: int = 2, digits: int | None = None, **values: Any
    ) -> sp.Expr:
        """A series of mse in one parameter, as it falls to `at` or grows to "inf"."""
        from derive.api.formulas import series

        with about("expand"):
            varying = self._name(name)
        return series(
            self._model,
            self._values(values),
            varying,
            at,
            terms,
            checked_digits(digits),
            self._symbols,
        )

    def check(self, equation: Any, **values: Any) -> "Check":
        """Whether an equation in the saddle-point variables holds, over whatever is left open.

        >>> Problem(regularizer="none").check("kappa*nu = 1")
        The equation holds to 25 digits at 5 sampled problems.
        """
        from derive.answers.claims import check
        from derive.api.verdict import Check

        return Check(**vars(check(self._model, self._values(values), equation)))

    def simulate(
        self,
        n: int,
        trials: int = 10,
        seed: int = 0,
        *,
        design: str = "gaussian",
        executor: Executor | None = None,
        **values: Any,
    ) -> "Simulation":
        """Real instances with n unknowns, solved as convex programs. Keywords may be grids."""
        from derive.api.grids import split
        from derive.api.simulation import Simulation

        names, grid, fixed = split(values)
        return Simulation(self._family(names, fixed), grid, n, trials, seed, design, executor)
