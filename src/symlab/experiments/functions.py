"""A user's function as a study of one experiment, whose settings are the function's arguments."""

import inspect
from collections.abc import Collection
from typing import Any, Self

from pydantic import BaseModel

from ..config.sections import key_of
from ..config.values import BadValueError, as_list, seed_list, seeds, shown, suggestion
from ..errors import SettingsError, UserCodeError
from ..freezing import Frozen
from ..store.runs import Run
from ..store.shards import Record
from .arguments import Argument
from .decorator import Forecast
from .files import unchanged
from .grid import Experiment
from .outputs import CUBE_VARIABLES, Checked, check_name, is_computation
from .runs import new_run

SUPPLIED = ("seed", "device", "saved")
"""The arguments that symlab gives a function, if it takes them."""
_SWEEPS_KEYS = ("results", "name", "cores", "returns", "profile")
_COLUMNS = ("study", "point", "run", "code", "current", "path")  # of `query` and `open_runs`
DEFAULT_SEEDS = 5


class Signature(BaseModel, frozen=True, extra="forbid"):
    """All that planning and opening a study need of its function."""

    arguments: dict[str, Argument]
    seeded: bool
    forecast: Forecast

    @classmethod
    def of(cls, function: Any, keys: Collection[str]) -> Self:
        """`keys` are those that every study has."""
        if not callable(function):
            raise ValueError("it is neither a function nor a subclass of symlab.experiments.ExperimentStudy.")
        parameters, arguments = inspect.signature(function).parameters, {}
        scope = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
        for name, parameter in parameters.items():
            try:
                if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                    raise ValueError("cannot be given by its own name. Use neither /, *args nor **kwargs.")
                if name in SUPPLIED:
                    continue
                if name in (*keys, "seeds", *_SWEEPS_KEYS, *_COLUMNS, *CUBE_VARIABLES):
                    raise ValueError("has a name that symlab uses for a key or a variable of its own. Rename it.")
                check_name(name)
                arguments[name] = Argument.of(parameter, scope)
            except ValueError as error:
                raise ValueError(f"its argument `{name}` {error}") from None
        forecast = {key: getattr(function, key) for key in Forecast.model_fields if hasattr(function, key)}
        return cls(arguments=arguments, seeded="seed" in parameters, forecast=Forecast.parse(forecast))

    def _seeds(self, value: Any) -> Any:
        if (parsed := seeds(value)) != 1 and not self.seeded:
            raise BadValueError(value, "the function has no argument `seed`. Add one, or drop this key.")
        return parsed

    def parse(self, given: dict[Any, Any], keys: Collection[str], where: str) -> dict[str, Any]:
        """Every argument's value or values, and the seeds. `keys` are the study's others, for a suggestion."""
        parsers = {name: argument.parse for name, argument in self.arguments.items()} | {"seeds": self._seeds}
        values = {name: argument.default[0] for name, argument in self.arguments.items() if argument.default}
        values["seeds"] = DEFAULT_SEEDS if self.seeded else 1
        prefix, problems, typed_keys = f"{where}." if where else "", [], set()
        for typed, value in given.items():
            key = typed if typed in parsers else key_of(typed)
            if key not in parsers:
                problems.append(f"{prefix}{typed}: unknown key. {suggestion(key, [*parsers, *keys])}")
            elif key in typed_keys:
                problems.append(f"{prefix}{typed}: the key '{key}' appears twice. Keep one.")
            typed_keys.add(key)
            values[key] = value
        parsed = {}
        for key, parse in parsers.items():
            if key not in values:
                problems.append(f"{prefix}{key} is missing: the function gives this argument no default.")
                continue
            try:
                parsed[key] = parse(values[key])
            except BadValueError as error:
                problems.append(f"{prefix}{key} = {shown(error.value)}: {error}")
        if problems:
            raise SettingsError("\n".join(problems))
        return parsed

    def single_labels(self, values: dict[str, Any]) -> dict[str, Any]:
        """The label of each argument that is not swept."""
        single = (name for name in self.arguments if not isinstance(values[name], list))
        return {name: self.arguments[name].labels(values[name])[0] for name in single}

    def experiment(self, name: str, values: dict[str, Any], options: dict[str, Any]) -> Experiment:
        """The function's runs, along each argument that has a list, and then along the seeds."""
        labels = {key: argument.labels(values[key]) for key, argument in self.arguments.items()}
        by_label = {key: dict(zip(own, as_list(values[key]), strict=True)) for key, own in labels.items()}
        axes = {key: own for key, own in labels.items() if isinstance(values[key], list)}
        paths = [key for key, argument in self.arguments.items() if argument.type == "Path"]

        def run_at(seed: int, **at: Any) -> Run:
            chosen = {key: by_label[key][at[key]] if key in at else values[key] for key in self.arguments}
            files = {key: chosen[key] for key in paths if chosen[key]}
            settings = chosen | {key: file["checksum"] for key, file in files.items()} | {"seed": seed}
            return new_run(name, settings, **self.forecast.model_dump(), options=options | {"files": files})

        return Experiment(axes | {"seed": seed_list(values["seeds"])}, run_at)


def start_function(code: Frozen, run: Run, saved: Record | None) -> Checked:
    function, files = code.load(), {key: unchanged(file) for key, file in run.options["files"].items()}
    offered = run.settings | files | {"device": run.device, "saved": saved}
    arguments = {key: offered[key] for key in inspect.signature(function).parameters}
    computation = Checked(returned := function(**arguments), run, code.name, run.settings)
    if is_computation(returned) and "saved" not in arguments:
        raise UserCodeError(f"`{code.name}` returns a Computation, so it needs an argument `saved` to carry on from.")
    return computation
