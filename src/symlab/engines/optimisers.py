"""The optimisers that a study can name, with their options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..config.sections import clean_keys
from ..config.values import BadValueError, Parser, choice, exactly, flag, number, whole
from ..freezing import Frozen, freeze
from .written import names_code


def below_one(value: Any) -> float:
    if (parsed := float(number(0, 1)(value))) == 1:
        raise BadValueError(value, "choose a number from 0 to below 1, such as 0.9.")
    return parsed


def _betas(value: Any) -> tuple[float, ...]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise BadValueError(value, "write `betas` as two numbers, such as [0.9, 0.999].")
    return tuple(map(below_one, value))


_OPTIONS: dict[str, dict[str, tuple[Any, Parser]]] = {
    "sgd": {},
    "adam": {"betas": ((0.9, 0.999), _betas), "eps": (1e-8, number(1e-300, 1e6))},
    "muon": {"momentum": (0.95, below_one), "nesterov": (True, flag), "ns_steps": (5, whole(1, 99))},
    "sign": {},
}
"""Each option's default, which is PyTorch's, and its parser."""


@dataclass(frozen=True)
class NamedOptimiser:
    """An optimiser's name, and those of its options that are away from their defaults.

    >>> adam = parse_optimiser({"name": "Adam", "betas": ["0.9", "0.99"], "eps": "1e-8"})
    >>> adam.label, adam.options
    ('adam(betas=0.9 0.99)', {'betas': (0.9, 0.99), 'eps': 1e-08})
    """

    name: str
    changed: tuple[tuple[str, Any], ...] = ()

    @property
    def options(self) -> dict[str, Any]:
        """Every option, with the defaults filled in."""
        return {key: default for key, (default, _) in _OPTIONS[self.name].items()} | dict(self.changed)

    @property
    def label(self) -> str:
        spelt = ((key, value if isinstance(value, tuple) else (value,)) for key, value in self.changed)
        options = ", ".join(f"{key}={' '.join(map(exactly, values))}" for key, values in spelt)
        return f"{self.name}({options})" if options else self.name

    def stored(self) -> dict[str, Any]:
        changed = {key: list(value) if isinstance(value, tuple) else value for key, value in self.changed}
        return {"name": self.name} | changed


SGD = NamedOptimiser("sgd")


def parse_optimiser(value: Any) -> NamedOptimiser | Frozen:
    if isinstance(value, NamedOptimiser):
        return value
    if names_code(value):
        return freeze(value)
    if not isinstance(value, Mapping):
        return NamedOptimiser(choice(*_OPTIONS)(value))
    given = {str(key).strip().lower(): entry for key, entry in value.items()}
    if "name" not in given:
        raise BadValueError(value, "give its name too, as in {name: adam, betas: [0.9, 0.99]}.")
    options = _OPTIONS[name := choice(*_OPTIONS)(given.pop("name"))]
    given |= dict(given.pop("changed", ()))  # As a stored study has them.
    for key, home in (("lr", "step_size"), ("weight_decay", "weight_decay"), ("momentum", "momentum")):
        if key in given and key not in options:
            raise BadValueError(value, f"{name} has no option `{key}`. Write `{home}` beside `optimiser`.")
    parsed = {key: options[key][1](entry) for key, entry in clean_keys(given, options).items()}
    return NamedOptimiser(name, tuple((key, parsed[key]) for key in sorted(parsed) if parsed[key] != options[key][0]))
