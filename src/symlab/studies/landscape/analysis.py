"""Tables and verdicts of a landscape study."""

from collections.abc import Iterator
from typing import Any

import symlab
from symlab import Claim, Finding, Interval, Runs, Table

from . import figures

SOLVED_LOSS = 5e-4
MATCHED_DISTANCE = 0.1
"""The distance from the teacher, after reordering, that counts as a match. Reorderings lie more than 2 apart."""

_POINT_COLUMNS = {
    "loss": "loss",
    "a": "a",
    "b": "b",
    "lowest_inside": "lowest eigenvalue in E",
    "lowest_outside": "lowest of all",
    "negatives_outside": "negatives",
    "shortest_row": "shortest row",
    "gradient_norm": "full gradient",
}
ZERO, AS_READ, CERTAIN = {"equals": 0, "within": 1e-6}, {"equals": 1, "within": 0.1}, {"equals": 1, "within": 0.15}


def _judged(statement: str, value: Any, **prediction: Any) -> Finding:
    values = value if isinstance(value, Interval) else Interval.between(float(value))
    return values.judge(
        claim=Claim(statement, "Landscape", order=100, engine="closed form (exact)"), form=".3g", **prediction
    )


def _point_table(runs: Runs, name: str, title: str, note: str = "") -> Table:
    columns = {header: (runs.cube[key], ".5g") for key, header in _POINT_COLUMNS.items()}
    return runs.table(title, columns, name=name, note=note)


@symlab.analysis(group="critical_points", figures=[figures.spectra])
def critical_points(runs: Runs) -> Iterator[Finding]:
    spurious, flattest = runs.cube.sel(point="spurious"), runs.cube.flattest_inside.min()
    yield _point_table(runs, "critical_points", "critical points in E")
    yield _judged("The loss at the minimum beyond the wall is not the teacher's", spurious.loss, at_least=SOLVED_LOSS)
    yield _judged("Its lowest Hessian eigenvalue within the constraint", spurious.lowest_inside, at_least=0)
    statement = "Its lowest eigenvalue without the constraint, over the published -0.0286"
    yield _judged(statement, spurious.lowest_outside / -0.0286, **AS_READ)
    yield _judged("Hypothesis: the smallest eigenvalue in size, at the three critical points", flattest, at_least=1e-6)


@symlab.analysis(group="hypotheses")
def hypotheses(runs: Runs) -> Iterator[Finding]:
    found = runs.cube.squeeze()
    yield _judged("Hypothesis: the gradient across the wall vanishes on it", found.wall_gradient, **ZERO)
    statement = "Hypothesis: the loss rises outwards far out (least slope at radius 100)"
    yield _judged(statement, found.radial_slope_at_100, at_least=0)
    yield _judged(
        "Hypothesis: the loss is smooth (jump of the gradient across a zero row)", found.gradient_jump, **ZERO
    )


@symlab.analysis(group="basins", figures=[figures.basins])
def basins(runs: Runs) -> Iterator[Finding]:
    cube = runs.cube
    starts, solved, side = (
        cube.sizes["theta1"] * cube.sizes["theta2"],
        cube.final_loss < SOLVED_LOSS,
        cube.teachers_side == 1,
    )
    events = {
        "start on the teacher's side": side,
        "reach the teacher": solved,
        "end across the wall": cube.crossed == 1,
        "rescued": solved & ~side,
        "lost": ~solved & side,
        "ever across": cube.ever_crossed == 1,
    }
    counts = {name: event.sum(("theta1", "theta2")) for name, event in events.items()}
    yield runs.table(
        f"outcomes of {starts} starts", {name: (count, "") for name, count in counts.items()}, name="basins"
    )
    crossings = counts["ever across"].sel(optimiser="descent", basis="orthonormal")
    yield _judged(f"Descents, of {starts}, that ever cross the wall in the orthonormal basis", crossings, at_most=0)


@symlab.analysis(group="relaxation", figures=[figures.relaxation])
def relaxation(runs: Runs) -> Iterator[Finding]:
    pushed, still = (runs.cube.sel(nudge=name).isel(seed=0) for name in ("unstable", "none"))
    matched = (noisy := runs.sel(nudge="noise")).share(noisy.cube.distance_to_teacher < MATCHED_DISTANCE)
    yield _judged("Chance that a relaxed run ends at the teacher, up to a reordering", matched, **CERTAIN)
    yield _judged(
        "Peak equivariance error on the way, over the published 0.089", pushed.eq_err.max() / 0.089, **AS_READ
    )
    yield _judged("Lowest eigenvalue at the end, over the published 0.0123", pushed.min_eig[-1] / 0.0123, **AS_READ)
    yield (
        f"Relaxed and nudged along its unstable direction, the network peaks in equivariance error at step "
        f"{int(pushed.eq_err.idxmax())}, and ends at loss {float(pushed.loss[-1]):.1e}, with its rows nearest the "
        f"teacher's rows {pushed.order.values.astype(int).tolist()}, at a distance of "
        f"{float(pushed.distance_to_constraint):.2f} from the constraint. "
        f"With no nudge it ends at loss {float(still.loss[-1]):.4g}."
    )


@symlab.analysis(group="random_teachers", figures=[figures.generality])
def random_teachers(runs: Runs) -> Iterator[Finding]:
    cube = runs.cube
    losses = cube.loss.where(spurious := (cube.loss > 1e-9) & (cube.lowest_inside > 0))
    yield _judged("Chance that a random teacher has a spurious minimum", runs.share(spurious), **CERTAIN)
    yield (
        f"Of {cube.sizes['seed']} random teachers, {int(spurious.sum())} have a spurious minimum past the wall, with "
        f"median loss {float(losses.median()):.2g} ({float(losses.min()):.1g} to {float(losses.max()):.2g}). "
        f"Once relaxed, {int((spurious & (cube.negatives_outside > 0)).sum())} of those are saddles."
    )


@symlab.analysis(group="symmetric_groups", figures=[figures.generality])
def symmetric_groups(runs: Runs) -> Iterator[Finding]:
    note = "Where no eigenvalue is negative, relaxing the constraint cannot help."
    yield _point_table(runs, "symmetric_groups", "the spurious minimum for S_n", note)


@symlab.analysis(group="width", figures=[figures.generality])
def width_fit(runs: Runs) -> Iterator[Finding]:
    yield {"share": (solved := runs.share(runs.cube.loss < SOLVED_LOSS))}
    title = f"share of {runs.cube.sizes['seed']} random starts that reach a loss below {SOLVED_LOSS:g}"
    yield runs.table(title, {"share": solved}, name="width")


ALL = (critical_points, hypotheses, basins, relaxation, random_teachers, symmetric_groups, width_fit)
