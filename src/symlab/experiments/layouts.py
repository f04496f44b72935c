"""The runs that a user's class lays out, as text. With it their study is planned and opened without their code."""

import base64
import json
import re
import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..store.runs import Run
from .grid import Experiment
from .outputs import CUBE_VARIABLES, check_name
from .study import ExperimentStudy

_LABEL = re.compile(r"(runs|inputs)(/[\w+-][\w.+-]*){2}", re.ASCII)


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic | range):
        return np.asarray(value).tolist()
    raise ValueError(f"a run or an axis holds a {type(value).__name__}. Use numbers, text, and lists or dicts of them.")


def _run_at(cells: dict[tuple, Run], axes: dict[str, list[Any]], /, **at: Any) -> Run | None:
    return cells.get(tuple(at[axis] for axis in axes))


@dataclass(frozen=True)
class Layout:
    experiments: dict[str, Experiment]
    labels: dict[str, list[Any]]
    headlines: dict[str, list[str]]
    exact: bool
    shapes_results: bool  # whether the class defines `results` or `completed`

    @staticmethod
    def packed(study: ExperimentStudy) -> str:
        runs: list[dict[str, Any]] = []
        places: dict[int, int] = {}

        def place_of(run: Run) -> int:
            """Each run is written once, after its inputs."""
            if id(run) not in places:
                if "code" in run.settings:
                    raise ValueError("a run has the setting `code`, which symlab gives it. Rename yours.")
                needs = list(map(place_of, run.needs))
                places[id(run)] = len(runs)
                runs.append(replace(run, needs=()).to_json() | {"needs": needs, "worst_seconds": run.worst_seconds})
            return places[id(run)]

        experiments, own = study.lay_out(), type(study)
        groups = [
            [name, list(experiment.axes.items()), [[cell, place_of(run)] for cell, run in experiment.cells.items()]]
            for name, experiment in experiments.items()
        ]
        content = {
            "runs": runs,
            "groups": groups,
            "labels": dict(study.labels()),
            "headlines": dict(study.headlines()),
            "exact": study.exact,
            "shapes_results": (own.results, own.completed) != (ExperimentStudy.results, ExperimentStudy.completed),
        }
        return base64.b64encode(zlib.compress(json.dumps(content, default=_listed).encode())).decode()

    @classmethod
    def unpacked(cls, packed: str) -> Self:
        try:
            content = json.loads(zlib.decompress(base64.b64decode(packed)))
        except (zlib.error, ValueError):
            raise ValueError("its stored layout is damaged.") from None
        runs: list[Run] = []
        for stored in content.pop("runs"):
            if not _LABEL.fullmatch(stored["label"]):
                raise ValueError(f"a run has the label {stored['label']!r}. Make each run with `new_run`.")
            needs = tuple(runs[place] for place in stored["needs"])
            runs.append(replace(Run.from_json(stored | {"needs": []}), needs=needs))
        experiments = {}
        for name, pairs, cells in content.pop("groups"):
            axes = dict(pairs)
            for each in [name, *axes] if name else axes:
                check_name(each, CUBE_VARIABLES)
            for axis, labels in axes.items():
                if not any(all(isinstance(label, kind) for label in labels) for kind in (str, int | float)):
                    raise ValueError(f"the labels of `{axis}` must be all numbers, or all text.")
            by_labels = {tuple(map(list.__getitem__, axes.values(), cell)): runs[place] for cell, place in cells}
            experiments[name] = Experiment(axes, partial(_run_at, by_labels, axes))
        return cls(experiments, **content)
