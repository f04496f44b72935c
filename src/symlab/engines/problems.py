"""The problem that a run's settings describe: its features, its start, its masks and its data."""

from dataclasses import replace

import numpy as np

from ..errors import SettingsError
from ..formulas import Formula
from ..model.data import DataSet
from ..model.problem import Problem, unit
from ..model.streams import normals, stream_key
from .arrays import Rows
from .outputs import labels_of
from .settings import RunSettings


def _key(run: RunSettings, purpose: str) -> int:
    return stream_key(run.d, run.r, run.seed, purpose, run.group)


def _features(run: RunSettings, drawn: np.ndarray) -> np.ndarray:
    if isinstance(run.features, Rows):
        return run.features.load()[0]
    if isinstance(run.features, Formula):
        return run.features(i=np.arange(1, run.orbits + 1)[:, None], j=np.arange(1, run.d + 1))
    if run.features == "random":
        return drawn
    # Cholesky's factor makes this Gram-Schmidt, so the first features stay as they are, zeros included.
    for _ in range(2):
        drawn = np.linalg.solve(np.linalg.cholesky(drawn @ drawn.T), drawn)
    return drawn


def _masks(run: RunSettings) -> np.ndarray:
    """A tied filter lies at the origin, and untied weights take the positions in turn."""
    group = run.teacher.group
    near = group.near_origin(run.student_support).reshape(-1, group.side)
    places = np.arange(run.width) * (run.student.symmetry.order == 1)
    sites = [np.roll(near, divmod(place, group.side), (0, 1)).ravel() for place in places]
    return np.repeat(sites, run.d // group.sites, axis=1)


def _warmed(run: RunSettings, starts: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Unit vectors with the overlaps that are asked for, and with the rest of each along its random start."""
    asked, warm = run.start_overlaps, []
    for start, overlaps in zip(starts, asked, strict=True):
        given = ~np.isnan(overlaps)
        towards = unit(features[given])
        inverse = np.linalg.pinv(towards)
        along, rest = inverse @ overlaps[given], start - inverse @ (towards @ start)
        room = 1 - along @ along
        if room < -1e-9 or not np.allclose(towards @ along, overlaps[given]) or (room > 1e-9 > np.linalg.norm(rest)):
            raise SettingsError(
                f"start_overlap = {run.start_overlap}: no unit vector has these overlaps with the features of seed "
                f"{run.seed}. Choose smaller ones, or features: orthonormal."
            )
        warm.append(unit(along + np.sqrt(room) * unit(rest)) if room > 1e-15 and rest.any() else unit(along))
    return np.array(warm)


def _readout(run: RunSettings) -> np.ndarray:
    if run.readout_start is None:
        return np.full(run.width, run.signal.sign)
    if isinstance(run.readout_start, Formula):
        return run.readout_start(j=np.arange(1, run.width + 1))
    drawn = np.array([normals(_key(run, "readout"), j, 1)[0] for j in range(run.width)])
    return drawn if run.readout_start == "normal" else np.copysign(1, drawn)


def _data(run: RunSettings, directions: np.ndarray) -> DataSet:
    """A smaller set is the first rows of a larger one."""
    if isinstance(run.data, Rows):
        inputs, labels = run.data.load()
    else:
        key, inputs, labels = _key(run, "data"), np.empty((run.data, run.d)), None
        for position, row in enumerate(inputs):
            row[:] = normals(key, position, run.d)
        inputs *= run.deviations
    if labels is None:
        labels = labels_of(run, inputs @ directions.T)
    n = run.training_rows
    noisy = labels[:n] + run.noise * normals(_key(run, "data noise"), 0, n)
    held_out = (inputs[n:], labels[n:]) if n < len(inputs) else (None, None)
    return DataSet(inputs[:n], noisy, _key(run, "epochs"), *held_out)


def problem_of(run: RunSettings, teacher: np.ndarray | None = None, starts: np.ndarray | None = None) -> Problem:
    """The seed's problem. A `teacher` (k, d) or `starts` (s, d) take the place of its own."""
    drawn = Problem.draw(run.d, run.r, run.seed, run.width, run.teacher)
    features = _features(run, np.atleast_2d(drawn.teacher)) if teacher is None else teacher
    masks = _masks(run) if run.student_support else None
    if starts is None:
        starts = drawn.starts if masks is None else unit(drawn.starts * masks)
        if run.start_overlap is not None:
            starts = _warmed(run, starts, features)
        if run.start_scale is not None:
            starts = starts * run.start_scale(j=np.arange(1, run.width + 1))[:, None]
    problem = replace(
        drawn,
        teacher=features.reshape(drawn.teacher.shape),
        starts=starts,
        readout=_readout(run),
        biases=np.zeros(run.width),
        masks=masks,
    )
    return replace(problem, data=_data(run, problem.directions())) if run.data else problem
