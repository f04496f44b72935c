"""The runs of an experiment: what identifies each, where it is stored, and what it is predicted to cost."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from ..store.runs import Cost, Run


def escaped(name: str) -> str:
    """Any text as one part of a label. A shard's name ends in its run's hash, so two texts may give the same part.

    >>> [escaped(name) for name in ("rate1e-05_seed0", "../a b", "x_upto5", "")]
    ['rate1e-05_seed0', '-.-a-b', 'x-upto5', '-']
    """
    return re.sub(r"^\.|[^\w.+-]|_(?=upto\d)", "-", name, flags=re.ASCII)[:160] or "-"


def new_run(
    folder: str,
    settings: dict[str, Any],
    seconds: float,
    budget: float = 0,
    disk_bytes: float = 15e3,
    *,
    named: Sequence[str] | None = None,
    megabytes: float = 600,
    needs: Sequence[Run] = (),
    options: dict[str, Any] | None = None,
    generated: bool = False,
    worst_seconds: float = 0,
    parameters: float = 0,
) -> Run:
    """A run that its `settings` identify. The study that lays it out gives it a kind and a version.

    Its shard lies in `folder`, under a name made of its settings, or only of the `named` ones. A larger `budget`
    continues it. A `generated` run is an input, which others list in `needs`. `options` reach it without being part of
    its identity. The other arguments are forecasts: `parameters` is the size of a model that is kept.
    """
    if not seconds > 0:
        raise ValueError(f"a run in `{folder}` is predicted to take {seconds} seconds. Give a positive number.")
    parts = []
    for key in named or settings:
        value = settings[key]
        if not value and key != "seed":  # Zero means "off", except for a seed.
            continue
        if isinstance(value, str):
            parts.append(value)
        elif isinstance(value, Real):
            parts.append(f"{key}{value:g}")
    label = f"{'inputs' if generated else 'runs'}/{escaped(folder)}/{escaped('_'.join(parts))}"
    kept = 20 * parameters if "kept_by" in (options or ()) else 0  # The last and the best model, and Adam's state.
    cost = Cost(seconds, megabytes, disk_bytes + kept)
    return Run("", settings, 0, label, cost, budget, options or {}, (*needs,), worst_seconds)


def with_inputs(change: Callable[[Run], Run]) -> Callable[[Run], Run]:
    """A function that changes a run and all its inputs. Many runs share an input, which is changed only once."""
    inputs: dict[int, tuple[Run, Run]] = {}  # Holding each original keeps its id from being used again.

    def changed(run: Run) -> Run:
        for need in run.needs:
            if id(need) not in inputs:
                inputs[id(need)] = need, changed(need)
        return change(replace(run, needs=tuple(inputs[id(need)][1] for need in run.needs)))

    return changed
