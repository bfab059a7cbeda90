"""Yardsticks: system (15) worked out by hand for four estimators, as a specialist would solve it.

`iterate` is the recursion of Remark 4.3.3 in doubles, and `polish` is mpmath.findroot from there.
"""

import math

import mpmath

SPARSE = "0.9*point(0) + 0.1*normal(0, var=10)"
OUTLIERS = "0.9*normal(0, 1) + 0.1*normal(0, 5)"
# Problem's arguments, then the lam at which the hand-written map below is written.
WORKLOADS = {
    "huber_ridge": (("huber(1)", "ridge", OUTLIERS, "normal(0, 1)", 2), 0.5),
    "lad_ridge": (("absolute", "ridge", OUTLIERS, "normal(0, 1)", 2), 0.5),
    "lasso": (("square", "l1", "normal(0, var=0.1)", SPARSE, 0.7), 0.3),
    "huber_l1_cauchy": (("huber(1)", "l1", "0.9*point(0) + 0.1*cauchy(0, 1)", SPARSE, 0.7), 0.5),
}


def clip_moments(lib, variance, level):
    """The chance that a centred normal lies within +-level, and its second moment once clipped."""
    x = level / lib.sqrt(2 * variance)
    within = lib.erf(x)
    return within, (
        variance * (within - 2 * x * lib.exp(-x * x) / lib.sqrt(lib.pi))
        + level * level * (1 - within)
    )


def under_ridge(lib, mse, level, unit):
    near, near_square = clip_moments(lib, mse + 1, level)
    far, far_square = clip_moments(lib, mse + 25, level)
    nu = (9 * near + far) / (5 * unit)
    beta_square = (9 * near_square + far_square) / (5 * unit * unit)
    return (4 * beta_square + 1) / (2 * nu + 1) ** 2, 2 / (2 * nu + 1)


def under_l1(lib, beta_square, nu, lam):
    c_square = beta_square / (nu * nu)
    idle, idle_square = clip_moments(lib, c_square, lam / nu)
    active, active_square = clip_moments(lib, c_square + 10, lam / nu)
    zeroed = (9 * idle + active) / 10
    return c_square * (1 - 2 * zeroed) + (9 * idle_square + active_square) / 10, (1 - zeroed) / nu


def huber_ridge(lib, mse, kappa):
    return under_ridge(lib, mse, 1 + kappa, 1 + kappa)


def lad_ridge(lib, mse, kappa):
    return under_ridge(lib, mse, kappa, kappa)


def lasso(lib, mse, kappa):
    nu = 7 / (10 + 10 * kappa)
    return under_l1(lib, nu * (10 * mse + 1) / (10 + 10 * kappa), nu, 3 * kappa**0 / 10)


def huber_l1_cauchy(lib, mse, kappa):
    """A Cauchy variable is a normal one divided by the magnitude of another."""
    level, one = 1 + kappa, kappa**0
    cutoff = lib.eps ** (one / 2)  # below it the second moment cancels, and has reached level^2

    def mixed(which):
        def integrand(w):
            moment = (
                clip_moments(lib, mse + 1 / (w * w), level)[which]
                if w > cutoff
                else which * level * level
            )
            return 2 * lib.exp(-w * w / 2) / lib.sqrt(2 * lib.pi) * moment

        return lib.quad(integrand, [0, 1, 4, 20])

    clean, clean_square = clip_moments(lib, mse, level)
    nu = 7 * (9 * clean + mixed(0)) / (100 * level)
    return under_l1(lib, 7 * (9 * clean_square + mixed(1)) / (100 * level * level), nu, one / 2)


def iterate(update, lib=math, tolerance=1e-14):
    mse = kappa = 0.5
    for _ in range(10_000):
        next_mse, next_kappa = update(lib, mse, kappa)
        if abs(next_mse - mse) + abs(next_kappa - kappa) < tolerance:
            return next_mse, next_kappa
        mse, kappa = next_mse, next_kappa
    raise ArithmeticError("the recursion did not converge")


def polish(update, digits):
    def residuals(mse, kappa):
        next_mse, next_kappa = update(mpmath, mse, kappa)
        return next_mse - mse, next_kappa - kappa

    start = iterate(update, mpmath.fp, 1e-8)
    with mpmath.workdps(digits + 5):
        return tuple(mpmath.findroot(residuals, start))
