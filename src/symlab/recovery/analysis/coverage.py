"""Corollary 3.5: how many weights, and how many samples, it takes to cover the teacher's orbit.

Under the correlation loss weights do not interact, so the first s weights of a wide student are a student of width s.
"""

from typing import Any

import numpy as np
import xarray as xr

from ...estimates.chances import coupon_collector
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import CHANCE, GROWTH
from ..premises import DIRECTIONAL, NOISY, PAPERS_MODEL, THEOREM
from ..slices import named
from .claims import judge
from .runs import Runs


def _cover_times(hits: xr.DataArray) -> xr.DataArray:
    """When the first s weights had covered every direction. NaN pads the directions of a smaller r."""
    earliest = hits.copy(data=np.minimum.accumulate(hits.values, axis=hits.get_axis_num("weight")))
    return earliest.max("direction").rename(weight="s").assign_coords(s=1 + np.arange(hits.sizes["weight"]))


def analyse(runs: Runs) -> Findings:
    cube = runs.cube
    if "hit_samples" not in cube:
        return Findings()
    times = _cover_times(cube.hit_samples)
    ranks = (cube.r * cube.orbits).fillna(1).astype(int)
    formula = xr.apply_ufunc(coupon_collector, ranks, times.sizes["s"], output_core_dims=[["s"]], vectorize=True)
    one_weight = runs.over_seeds(cube.hit_samples.min("direction").median("weight"))
    covered = runs.over_seeds(times)
    relative = covered / one_weight
    several = ((cube.hit_samples < np.inf).sum("direction") > 1).where(cube.hit_samples.notnull().any("direction"))
    group = xr.Dataset(
        {"cover_samples": times, "coupon_collector": formula.where(runs.holds([PAPERS_MODEL], "procedure"))}
        | runs.share("chance", times < np.inf, ["seed"])
        | runs.interval(runs.over_seeds(several.mean("weight"), np.mean), "several")
        | runs.ratio(covered, one_weight, "relative_time")
    )

    # The corollary's width at eps = 1, or none if the study is narrower than that.
    wide = times.s == np.ceil(2 * ranks * np.log(ranks)).clip(min=1)

    def at_width(values: xr.DataArray) -> xr.DataArray:
        return values.where(wide, 0).sum("s", skipna=False).where(wide.any("s"))

    group.update({f"wide_{name}": at_width(group[name]) for name in ("chance", "chance_low", "chance_high")})
    group.update(runs.interval(power_law(cube.d, at_width(relative), runs.used, "d")[0], "power_of_d"))
    shared: dict[str, Any] = {"source": "Corollary 3.5", "premises": (DIRECTIONAL, *THEOREM, NOISY)}
    chance = judge(
        runs,
        group,
        "wide_chance",
        statement="Chance of coverage at s = 2 r log r, against the coupon collector",
        rule=CHANCE,
        prediction=at_width(formula),
        needs="a width of 2 r log r",
        d=runs.best_sampled_d,
        **shared,
    )
    time = judge(
        runs,
        group,
        "power_of_d",
        statement="Power of d in the time to cover over one weight's time to recover",
        rule=GROWTH,
        prediction=0,
        concerns=lambda own: own.sizes["d"] > 1,
        needs="three sizes at which a width of 2 r log r covers most seeds",
        **shared,
    )
    rows: list[list[Cell]] = [
        [
            named(at),
            estimate(cell, "wide_chance"),
            Number(float(cell.wide_formula), ".2f"),
            estimate(cell, "several", ".3f"),
        ]
        for at, cell in runs.cells_of(group.assign(wide_formula=at_width(group.coupon_collector)))
    ]
    header = ["setting", "chance of coverage", "coupon collector", "share of weights that hit several directions"]
    return Findings({"coverage": group}, [Table("coverage", "coverage at s = 2 r log r", header, rows)]) + chance + time
