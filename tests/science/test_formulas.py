"""A formula means what was typed, in every form that it is run in, or it is refused with the cause."""

import math
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.special import eval_hermitenorm

from symlab import SettingsError
from symlab.formulas import FUNCTIONS, Formula, FormulaError
from symlab.kinds import parse_study

REFERENCE = {
    **{name: getattr(math, name) for name in FUNCTIONS if hasattr(math, name)},
    **{"abs": abs, "min": min, "max": max, "sign": lambda x: (x > 0) - (x < 0), "relu": lambda x: x * (x > 0)},
    "sigmoid": lambda x: (1 + math.tanh(x / 2)) / 2,
    "softplus": lambda x: math.log(1 + math.exp(x)),
    "normal_cdf": lambda x: (1 + math.erf(x / 2**0.5)) / 2,
    "gelu": lambda x: x * (1 + math.erf(x / 2**0.5)) / 2,
    **{f"he{n}": lambda x, n=n: float(eval_hermitenorm(n, x)) for n in range(1, 13)},
    **{f"h{n}": lambda x, n=n: float(eval_hermitenorm(n, x)) / math.factorial(n) ** 0.5 for n in range(1, 13)},
}
POINT = {"u": 0.7312, "n": -1.2345}


def by_python(text, **values):
    """Python's own reading of a text that the test made. It is None where that is no moderate real number."""
    try:
        value = eval(text, {"__builtins__": {}, **REFERENCE, "pi": math.pi, "e": math.e}, POINT | values)
    except (ArithmeticError, ValueError, TypeError, SyntaxError, NameError):
        return None
    return float(value) if isinstance(value, int | float) and abs(value) < 1e6 else None


def random_formula(rng, depth):
    """One text as people type it, and the same in Python."""
    if not depth or rng.random() < 0.1:
        return rng.choice(
            [("u", "u"), ("u", "u"), ("n", "n"), ("π", "pi"), ("02", "2.0"), (".5", ".5"), ("3E-1", ".3")]
        )
    (a, x), (b, y), gap = random_formula(rng, depth - 1), random_formula(rng, depth - 1), rng.choice(["", " "])
    name = rng.choice(list(FUNCTIONS))
    typed, python = rng.choice([("+", "+"), ("-", "-"), ("\N{MINUS SIGN}", "-"), ("*", "*"), ("·", "*"), ("/", "/")])
    arguments = (f"{a}, {b}", f"{x}, {y}") if name in ("min", "max") else (a, x)
    return rng.choice(
        [
            *3 * [(f"{a}{gap}{typed}{gap}{b}", f"{x} {python} {y}")],
            *3 * [(f"{name if name[0] == 'h' else name.title()}({arguments[0]})", f"{name}({arguments[1]})")],
            (f"({a}){typed}({b})", f"({x}){python}({y})"),
            (f"-({a})^2", f"-({x})**2"),
            (f"({a})³", f"({x})**3"),
            (f"(2^-({a}))", f"(2**-({x}))"),
            (f"(3{gap}({a}))", f"(3*({x}))"),
            (f"(({a}) if ({b}) > 0.31 else u)", f"(({x}) if ({y}) > 0.31 else u)"),
        ]
    )


def test_a_random_formula_means_the_same_in_every_form():
    rng, compared = random.Random(0), 0
    for trial in range(600):
        typed, python = random_formula(rng, 3)
        if (expected := by_python(python)) is None:
            continue
        written = Formula.read(typed)
        formula, close = written.given(), pytest.approx(expected, rel=1e-8, abs=1e-9)
        assert Formula.read(written.label) == written and Formula.read(formula.label).given() == formula, typed
        assert formula(**POINT) == close, typed
        u, n = (torch.tensor(value, dtype=torch.float64, requires_grad=True) for value in POINT.values())
        assert formula.in_torch()(u=u, n=n).item() == close, typed
        ends = [by_python(python, u=POINT["u"] + step) for step in (-1e-6, 1e-6)]
        if trial % 3 == 0 and None not in ends:
            slope = pytest.approx((ends[1] - ends[0]) / 2e-6, rel=1e-3, abs=1e-4)
            assert formula.derivative("u")(**POINT) == slope, typed
        compared += 1
    assert compared > 450


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_the_slope_that_autograd_finds(name):
    formula = Formula.read(f"{name}(u/2, 0.4)" if name in ("min", "max") else f"{name}(u/2)")
    u = torch.tensor([0.3, 0.8, 2.5] if name[:3] in ("log", "sqr") else [-1.3, 0, 0.8, 2.5], dtype=torch.float64)
    (slopes,) = torch.autograd.grad(formula.in_torch()(u=u.requires_grad_()).sum(), u)
    assert formula.derivative("u")(u=u.detach().numpy()) == pytest.approx(slopes.numpy(), rel=1e-10, abs=1e-12)


def test_random_text_is_refused_or_read_as_python_reads_it():
    pieces = [*"uuuunn+-*/^(()),.<=|[]!_ ", "2.", "1.", "0.5", "e", "exp(", "max(", "**", " if ", " else ", "j", "'"]
    pieces += ["lambda", ":", "#", "\\", "\n", "\0", " or ", "not ", "%", "//"]
    rng, compared = random.Random(1), 0
    for _ in range(20_000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        try:
            formula = Formula.read(text)
        except FormulaError as refusal:
            assert str(refusal).startswith("at "), text
            continue
        assert Formula.read(formula.label) == formula, text
        if formula.variables <= POINT.keys() and (expected := by_python(text.replace("^", "**").strip())) is not None:
            assert formula(**POINT) == pytest.approx(expected), text
            compared += 1
    assert compared > 300


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("z^2", 9), ("2z", 6), ("2 z^2", 18), ("Relu(z)", 3), ("1e-3/z", 1e-3 / 3), ("\N{MINUS SIGN}z", -3)],
        *[("-z^2", -9), ("2^-z", 1 / 8), ("h2(z)", 8 / 2**0.5), ("He_2(z)", 8), ("z²", 9), ("z⁻¹", 1 / 3)],
        *[("z^2/2", 4.5), ("2^z^2", 512), ("010*z", 30), ("ln(e^z)", 3), ("log(1 + exp(300z))", 900)],
    ],
)
def test_a_formula_as_people_type_it(typed, meant):
    assert Formula.read(typed).given()(z=3) == pytest.approx(meant)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        *[(text, "two ways") for text in ("1/2z", "e^2z", "1/-2 z", "z^1/2", "z^-3/2", "1/2(z)")],
        *[("|z|", r"abs\(u\)"), ("h3*h4", "h3 is a function"), ("z z", "operator is missing"), ("2e-z", "missing")],
        *[("max(z", "in quotes"), ("0)", "in quotes"), ("z(1+z)", r"z\*\(\.\.\.\)"), ("H2(z)", "no function H2")],
        *[("sigmod(z)", "Did you mean sigmoid"), ("log(z, 2)", "one argument"), ("np.exp(z)", "bare name")],
        *[("y = z", "right-hand side"), ("0 < z < 1", "two values at a time"), ("1e999*z", "choose a number")],
        *[("z" + "+z" * 600, "1000 characters"), ("-" * 900 + "z", "60 operations"), ("z + 9^9^9", "not finite")],
        ("(" * 300 + "z" + ")" * 300, "at "),
    ],
)
def test_what_could_be_misread_is_refused(typed, cause):
    with pytest.raises(SettingsError, match=f"link = .*{cause}"):
        parse_study({"link": typed, "d": 8, "step_size": 0.1, "max_samples": 10})


def test_a_number_may_be_a_formula_and_only_its_value_counts():
    def hashes(**settings):
        return [(run.hash, run.budget) for run in parse_study({"p": 3, "r": 4, "seeds": 1} | settings).runs()]

    plain = hashes(d=64, width=3, noise=0.25, max_samples=6400, rate=0.5)
    formulas = {"d": "2^6", "width": "sqrt(2r)", "noise": "1 / r", "max_samples": "lambda * d", "rate": "1/(p - 1)"}
    assert hashes(let={"lambda": "25 r"}, **formulas) == plain


def test_a_list_of_names_or_of_formulas_is_a_dimension():
    study = parse_study({"p": 3, "d": [16, 64], "let": {"a": [2, 1]}, "noise": ["a/d", 0.5], "batch": "d / 8"})
    assert list(study.axes.items())[:4] == [
        ("a", [1, 2]),
        ("noise", ["0.5", "a/d"]),
        ("d", [16, 64]),
        ("procedure", ["untied"]),
    ]
    runs = [each.settings for each in study.combinations if each.point["noise"] == "a/d"]
    assert {(run.noise, run.batch) for run in runs} == {(1 / 16, 2), (2 / 16, 2), (1 / 64, 8), (2 / 64, 8)}
    assert parse_study(study.definition()).runs() == study.runs()


def test_a_formula_is_read_without_heavy_imports():
    code = "import sys, symlab.formulas as f; f.Formula.read('tanh(z)^2').given().label; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "symlab.formulas" in loaded and not {"sympy", "torch", "numba", "scipy"} & set(loaded)


def test_a_call_broadcasts_over_unused_arguments():
    assert Formula.read("2")(j=np.arange(3)).tolist() == [2, 2, 2]
