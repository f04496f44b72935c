"""How users write the settings that are more than a number or a word."""

import re
from collections.abc import Mapping
from typing import Any

from ..config.values import BadValueError, as_list, choice, parse_number, plain, whole
from ..formulas import Formula
from ..freezing import Frozen, freeze
from ..model.activations import NAMES, named_link
from ..model.groups import FAMILIES, MAX_ORDER, Family, Generated, canonical
from ..model.links import Link
from .written import Written, bound_formula, count, names_code, read_formula, real, several

BEST = "best"
MAX_DEGREE = 12
MAX_GENERATORS = 32
BUILT_IN_LINKS = f"Without a formula, write a sum such as h4+0.5h6, or one of {', '.join(NAMES)}."

_UNSIGNED = r"\s*(?:((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*\*?\s*)?h\s*_?(\d+)\s*"
_TERM, _SUM = re.compile(f"([+-]?){_UNSIGNED}"), re.compile(f"[+-]?{_UNSIGNED}(?:[+-]{_UNSIGNED})*")


def parse_link(value: Any) -> Link:
    """Read a link from {degree: coefficient}, or from a label or a name.

    >>> parse_link("H4 + 0.5 h_6") == parse_link({"6": "1/2", 4: 1})
    True
    """
    if (name := value.label if isinstance(value, Link) else str(value).strip().lower()) in NAMES:
        return named_link(name)
    if isinstance(value, Link):
        terms: list[tuple[Any, Any]] = list(value.terms)
    elif isinstance(value, Mapping):
        terms = list(value.items())
    else:
        label = name.replace("\N{MINUS SIGN}", "-")
        if not _SUM.fullmatch(label):
            forms = "{degree: coefficient}, as in {4: 1, 6: 0.5}, or a sum such as h4+0.5h6"
            raise BadValueError(value, f"write {forms}, or one of {', '.join(NAMES)}.")
        terms = [(degree, sign + (factor or "1")) for sign, factor, degree in _TERM.findall(label)]
    coefficients = {whole(0, MAX_DEGREE)(degree): parse_number(factor) for degree, factor in terms}
    link = Link.of(coefficients)
    if len(coefficients) < len(terms):
        raise BadValueError(value, "a degree appears twice. Keep one.")
    if not link.terms or not all(1e-6 <= abs(factor) <= 1e6 for _, factor in link.terms):
        raise BadValueError(value, "give one or more coefficients, each of a size from 1e-6 to 1e6.")
    if link.p == 0:
        raise BadValueError(value, "a constant term (degree 0) says nothing of the teacher. Remove it.")
    return link


def _is_built_in(value: Any) -> bool:
    """Whether it is meant for `parse_link`: a name, degrees with their coefficients, or a sum such as h4+0.5h6."""
    if not isinstance(value, str):
        return not isinstance(value, Formula)
    text = value.strip().lower().replace("\N{MINUS SIGN}", "-")
    return text in NAMES or bool(_SUM.fullmatch(text))


def parse_function(value: Any) -> str | Frozen:
    """Read a link or an activation: a built-in one as its label, a formula, or a user's code."""
    if not isinstance(value, Link | Formula) and names_code(value):
        return freeze(value)
    if _is_built_in(value):
        return parse_link(value).label
    try:
        formula = read_formula(value)
    except BadValueError as error:
        raise BadValueError(value, f"{error} {BUILT_IN_LINKS}") from None
    if not formula.variables:
        raise BadValueError(value, f"this is a constant. {BUILT_IN_LINKS}")
    return Written(formula.label)


def read_function(value: Any) -> Link | Formula | Frozen:
    if isinstance(value, Frozen) or Frozen.from_json(value):
        return freeze(value)
    return parse_link(value) if _is_built_in(value) else bound_formula(value)


def _permutations(value: Any) -> tuple[tuple[int, ...], ...]:
    if not isinstance(value, list) or not value or not all(isinstance(row, list) and row for row in value):
        raise BadValueError(value, "write `generators` as a list of permutations, such as [[1, 2, 0], [1, 0, 2]].")
    if len(value) > MAX_GENERATORS or len(value[0]) > MAX_ORDER:
        raise BadValueError(value, f"the limit is {MAX_GENERATORS} generators, of {MAX_ORDER} sites.")
    return tuple(tuple(map(whole(0, MAX_ORDER), row)) for row in value)


def parse_group(value: Any) -> Family:
    """Read a group from a family's name, or from {name, generators}.

    >>> parse_group({"Name": "S3", "generators": [[1, 2, 0], ["1", 0, 2]]})
    Generated(name='S3', generators=((1, 2, 0), (1, 0, 2)))
    """
    form = "write a group of your own as {name: S3, generators: [[1, 2, 0], [1, 0, 2]]}."
    if isinstance(value, list):
        raise BadValueError(value, form)
    if not isinstance(value, Mapping | Generated):
        return choice(*FAMILIES)(value)
    keys = {
        str(key).strip().lower(): entry
        for key, entry in (vars(value) if isinstance(value, Generated) else value).items()
    }
    if keys.keys() != {"name", "generators"}:
        raise BadValueError(value, form)
    if not re.fullmatch(r"\w[\w .+-]{0,39}", name := str(keys["name"] or "").strip()) or name.lower() in FAMILIES:
        raise BadValueError(name, "name the group with up to 40 letters and digits, and not after a family.")
    generators = _permutations(plain(keys["generators"]))
    try:
        canonical(own := Generated(name, generators))
    except ValueError as error:
        raise BadValueError(name, str(error)) from None
    return own


def parse_support(value: Any) -> Any:
    return 0 if str(value).strip().lower() == "all" else count(0, 2**22)(value)


def parse_rates(value: Any) -> Any:
    if BEST not in (typed := [str(entry).strip().lower() for entry in as_list(value)]):
        return several(real(1e-12, 1e300))(value)
    if len(typed) > 1:
        raise BadValueError(value, "`best` stands alone. Put the fixed rates in a study of their own.")
    return BEST
