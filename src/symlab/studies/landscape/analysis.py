"""Tables and verdicts of a landscape study."""

from collections.abc import Callable
from typing import Any

import xarray as xr

from ...estimates.chances import share
from ...estimates.findings import Claim, Findings, estimate
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import BOUND, CHANCE, FLOOR, IDENTITY, READING, Rule
from ...store.cubes import Cube
from .settings import LandscapeStudy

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


def _claim(statement: str, rule: Rule, prediction: float, value: Any, name: str = "value") -> Claim:
    group = value if isinstance(value, xr.Dataset) else xr.Dataset({name: float(value)})
    wording: dict[str, Any] = {
        "source": "Landscape",
        "order": 100,
        "statement": statement,
        "engine": "closed form (exact)",
    }
    return Claim.judged(rule, prediction, group, name, **wording)


def _share(study: LandscapeStudy, event: xr.DataArray) -> xr.Dataset:
    return xr.Dataset(share("share", event.sum("seed"), event.count("seed"), study.fit.confidence))


def _point_table(name: str, title: str, group: xr.Dataset, along: str) -> Table:
    rows: list[list[Cell]] = [
        [str(at), *(Number(float(group[key].sel({along: at})), ".5g") for key in _POINT_COLUMNS)]
        for at in group[along].values
    ]
    return Table(name, title, [along, *_POINT_COLUMNS.values()], rows)


def _critical_points(_study: LandscapeStudy, group: xr.Dataset) -> Findings:
    spurious = group.sel(point="spurious")
    claims = [
        _claim("The loss at the minimum beyond the wall is not the teacher's", FLOOR, SOLVED_LOSS, spurious.loss),
        _claim("Its lowest Hessian eigenvalue within the constraint", FLOOR, 0, spurious.lowest_inside),
        _claim(
            "Its lowest eigenvalue without the constraint, over the published -0.0286",
            READING,
            1,
            spurious.lowest_outside / -0.0286,
        ),
        _claim(
            "Hypothesis: the smallest eigenvalue in size, at the three critical points",
            FLOOR,
            1e-6,
            group.flattest_inside.min(),
        ),
    ]
    return Findings(tables=[_point_table("critical_points", "critical points in E", group, "point")], claims=claims)


def _hypotheses(_study: LandscapeStudy, group: xr.Dataset) -> Findings:
    group = group.squeeze()
    claims = [
        _claim("Hypothesis: the gradient across the wall vanishes on it", IDENTITY, 0, group.wall_gradient),
        _claim(
            "Hypothesis: the loss rises outwards far out (least slope at radius 100)",
            FLOOR,
            0,
            group.radial_slope_at_100,
        ),
        _claim(
            "Hypothesis: the loss is smooth (jump of the gradient across a zero row)", IDENTITY, 0, group.gradient_jump
        ),
    ]
    return Findings(claims=claims)


def _basins(_study: LandscapeStudy, group: xr.Dataset) -> Findings:
    starts = group.sizes["theta1"] * group.sizes["theta2"]
    solved, side = group.final_loss < SOLVED_LOSS, group.teachers_side == 1
    events = {
        "start on the teacher's side": side,
        "reach the teacher": solved,
        "end across the wall": group.crossed == 1,
        "rescued": solved & ~side,
        "lost": ~solved & side,
        "ever across": group.ever_crossed == 1,
    }
    counts = xr.Dataset({name: event.sum(("theta1", "theta2")) for name, event in events.items()})
    rows: list[list[Cell]] = [
        [*labels, *map(Number, row)]
        for labels, row in counts.to_dataframe(["optimiser", "basis"])[list(events)].iterrows()
    ]
    crossings = counts["ever across"].sel(optimiser="descent", basis="orthonormal")
    claim = _claim(f"Descents, of {starts}, that ever cross the wall in the orthonormal basis", BOUND, 0, crossings)
    return Findings(
        tables=[Table("basins", f"outcomes of {starts} starts", ["optimiser", "basis", *events], rows)], claims=[claim]
    )


def _relaxation(study: LandscapeStudy, group: xr.Dataset) -> Findings:
    pushed, still, noisy = (
        group.sel(nudge="unstable").isel(seed=0),
        group.sel(nudge="none").isel(seed=0),
        group.sel(nudge="noise"),
    )
    matched = _share(study, noisy.distance_to_teacher < MATCHED_DISTANCE)
    claims = [
        _claim("Chance that a relaxed run ends at the teacher, up to a reordering", CHANCE, 1, matched, "share"),
        _claim("Peak equivariance error on the way, over the published 0.089", READING, 1, pushed.eq_err.max() / 0.089),
        _claim("Lowest eigenvalue at the end, over the published 0.0123", READING, 1, pushed.min_eig[-1] / 0.0123),
    ]
    sentence = (
        f"Relaxed and nudged along its unstable direction, the network peaks in equivariance error at step "
        f"{int(pushed.eq_err.idxmax())}, and ends at loss {float(pushed.loss[-1]):.1e}, with its rows nearest the "
        f"teacher's rows {pushed.order.values.astype(int).tolist()}, at a distance of "
        f"{float(pushed.distance_to_constraint):.2f} from the constraint. "
        f"With no nudge it ends at loss {float(still.loss[-1]):.4g}."
    )
    return Findings(claims=claims, sentences=[sentence])


def _random_teachers(study: LandscapeStudy, group: xr.Dataset) -> Findings:
    spurious = (group.loss > 1e-9) & (group.lowest_inside > 0)
    losses = group.loss.where(spurious)
    sentence = (
        f"Of {group.sizes['seed']} random teachers, {int(spurious.sum())} have a spurious minimum past the wall, with "
        f"median loss {float(losses.median()):.2g} ({float(losses.min()):.1g} to {float(losses.max()):.2g}). "
        f"Once relaxed, {int((spurious & (group.negatives_outside > 0)).sum())} of those are saddles."
    )
    claim = _claim("Chance that a random teacher has a spurious minimum", CHANCE, 1, _share(study, spurious), "share")
    return Findings(claims=[claim], sentences=[sentence])


def _symmetric_groups(_study: LandscapeStudy, group: xr.Dataset) -> Findings:
    note = "Where no eigenvalue is negative, relaxing the constraint cannot help."
    table = _point_table("symmetric_groups", "the spurious minimum for S_n", group, "n")
    return Findings(tables=[Table(table.name, table.title, table.header, table.cells, note)])


def _width(study: LandscapeStudy, group: xr.Dataset) -> Findings:
    solved = _share(study, group.loss < SOLVED_LOSS)
    rows: list[list[Cell]] = [
        [Number(int(blocks)), estimate(solved.sel(blocks=blocks), "share")] for blocks in group.blocks.values
    ]
    title = f"share of {group.sizes['seed']} random starts that reach a loss below {SOLVED_LOSS:g}"
    return Findings({"width_fit": solved}, [Table("width", title, ["blocks", "share"], rows)])


_ANALYSES: dict[str, Callable[[LandscapeStudy, xr.Dataset], Findings]] = {
    function.__name__[1:]: function
    for function in (_critical_points, _hypotheses, _basins, _relaxation, _random_teachers, _symmetric_groups, _width)
}


def analyse(study: LandscapeStudy, cube: Cube) -> Findings:
    return Findings.of_experiments(study, cube, {name: _ANALYSES[name] for name in study.experiments})
