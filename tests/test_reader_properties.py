"""Any text gives a value or a refusal, and a printed formula reads back as itself."""

from contextlib import suppress

import sympy as sp
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from derive import DeriveError
from derive.model import reader
from derive.model.arguments import CATALOGUE, VARIABLE, as_formula, as_function, as_law, as_number
from derive.model.exact import shown

repeatable = settings(derandomize=True, deadline=None, database=None, max_examples=200)
NUMBERS = ["0", "1", "2", "0.5", "1e300", "1e-9", "inf", "pi"]
NAMES = ["v", "x", "a", "e", "λ", "True", "None", *CATALOGUE, *reader.MATHS, "max", "Piecewise"]
OPERATORS = [*"+-*/^<>&|,", "==", " and ", " if v < 1 else "]
TOKENS = [*NUMBERS, *NAMES, *OPERATORS, *"()[]=.² ", "if", "j"]


def formulas(atoms, forms):
    def longer(inner):
        return st.builds(str.format, st.sampled_from(forms), inner, inner)

    return st.recursive(st.sampled_from(atoms), longer, max_leaves=6)


BINARY = [f"({{}}){operator}({{}})" for operator in OPERATORS]
CALLS = [name + args for name in NAMES for args in ("({})", "({}, {})", "([{}, {}])")]
TEXTS = st.one_of(
    st.text(max_size=20),
    st.lists(st.sampled_from(TOKENS), max_size=8).map("".join),
    formulas([*NUMBERS, "v", "a", "l1", "normal"], BINARY * 10 + CALLS),
)
FORMULAS = formulas(
    ["v", "a", "E", "1", "2", "0.3", "pi"],
    [
        *(f"({{}}) {operator} ({{}})" for operator in "+-*/"),
        *(f"{name}({{}})" for name in ("exp", "abs", "cosh", "atan", "Phi")),
        *("({})^2", "max({}, {})", "({} if v < 1 or v > 2 else {})", "(v != 1)*({})"),
    ],
)


@settings(repeatable, max_examples=600)
@given(TEXTS)
def test_any_text_gives_a_value_or_a_refusal(text):
    for read in (as_function, as_law, as_number):
        with suppress(DeriveError):
            read(text)


@repeatable
@given(FORMULAS)
def test_a_printed_formula_reads_back(text):
    try:
        formula = as_formula(text, VARIABLE)
    except DeriveError:
        reject()
    again = as_formula(shown(formula), VARIABLE)
    assert again == formula or sp.expand(again) == sp.expand(formula)  # 2*(a + b) distributes


@repeatable
@given(st.floats(allow_nan=False, allow_infinity=False))
def test_a_float_is_the_decimal_that_it_prints_as(number):
    assert as_number(number) == as_number(repr(number))
    assert float(as_number(number)) == number
