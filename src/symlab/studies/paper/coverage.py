"""Corollary 3.5: how many weights, and how many samples, it takes to cover the teacher's orbit.

Under the correlation loss weights do not interact, so the first s weights of a wide student are a student of width s.
"""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import symlab
from symlab import Finding, Interval, Runs
from symlab.theory import DIRECTIONAL, NOISY, PAPERS_MODEL, THEOREM, only, single

from .shared import CHANCE, POWER, best_sampled_d, claim

PREMISES = (DIRECTIONAL, *THEOREM, NOISY)
AS_COUPONS = claim(
    "Corollary 3.5",
    "Chance of coverage at s = 2 r log r, against the coupon collector",
    *PREMISES,
    needs="a width of 2 r log r",
)
AS_FAST = claim(
    "Corollary 3.5",
    "Power of d in the time to cover over one weight's time to recover",
    *PREMISES,
    needs="three sizes at which a width of 2 r log r covers most seeds",
)


def coupon_collector(r: int, widths: int) -> np.ndarray:
    """The chance that s uniform picks cover all r directions, for s = 1 to `widths`.

    This equals sum_j (-1)^j C(r, j) (1 - j/r)^s, but follows the number covered, which avoids that sum's cancellation.

    >>> coupon_collector(2, 3).tolist()
    [0.0, 0.5, 0.75]
    """
    covered, repeat, chances = np.eye(1, r + 1)[0], np.arange(r + 1) / r, []
    for _ in range(widths):
        covered = covered * repeat + np.roll(covered * (1 - repeat), 1)
        chances.append(covered[-1])
    return np.array(chances)


def _cover_times(hits: xr.DataArray) -> xr.DataArray:
    """When the first s weights had covered every direction. NaN pads the directions of a smaller r."""
    earliest = hits.copy(data=np.minimum.accumulate(hits.values, axis=hits.get_axis_num("weight")))
    return earliest.max("direction").rename(weight="s").assign_coords(s=1 + np.arange(hits.sizes["weight"]))


@symlab.analysis(needs=[only("recovery", "every_weight"), single("rho")])
def coverage(runs: Runs) -> Iterator[Finding]:
    """Orbit coverage at every width up to the study's."""
    if (hits := runs.cube.get("hit_samples")) is None:
        return
    times, ranks = _cover_times(hits), (runs.cube.r * runs.cube.orbits).fillna(1).astype(int)
    formula = xr.apply_ufunc(coupon_collector, ranks, times.sizes["s"], output_core_dims=[["s"]], vectorize=True)
    formula = formula.assign_coords(s=times.s).where(runs.holds([PAPERS_MODEL], "procedure"))
    chance, relative = (
        runs.share(times < np.inf),
        runs.median(times).ratio(runs.median(hits.min("direction").median("weight"))),
    )
    several = runs.mean(
        ((hits < np.inf).sum("direction") > 1).where(hits.notnull().any("direction")).mean("weight"), bootstrap=True
    )

    def at_width(values: xr.DataArray) -> xr.DataArray:
        """The values at the corollary's width for eps = 1. There are none if the study is narrower than that."""
        wide = times.s == np.ceil(2 * ranks * np.log(ranks)).clip(min=1)
        return values.where(wide, 0).sum("s", skipna=False).where(wide.any("s"))

    wide, power = (
        Interval.between(*map(at_width, (chance.value, *chance.interval())), runs=runs),
        relative.apply(at_width).power("d"),
    )
    yield {"cover_samples": times, "coupon_collector": formula, "chance": chance, "several": several}
    yield {"relative_time": relative, "wide_chance": wide, "power_of_d": power}
    columns = {
        "chance of coverage": wide,
        "coupon collector": at_width(formula),
        "share of weights that hit several directions": (several, ".3f"),
    }
    yield runs.table("coverage at s = 2 r log r", columns, name="coverage")
    yield wide.judge(at_width(formula), within=CHANCE, claim=AS_COUPONS, at={"d": best_sampled_d(runs)})
    yield power.judge(at_most=0, within=POWER, claim=AS_FAST, series=runs.cube.sizes["d"] > 1)

    look: dict = {"hue": "procedure", "marks": "band", "log": "", "zero": True}
    caption = "The share of seeds whose first s weights cover all r directions."
    plot = chance.plot("s", name="coverage_chance", label="chance of coverage", caption=caption, **look)
    yield plot.guide(formula, label="coupon collector")
    caption = "The median time to cover, where most seeds are covered."
    plot = relative.plot(
        "s", name="coverage_relative_time", label="time to cover / one weight's time", caption=caption, **look
    )
    yield plot.guide(x=ranks * np.log(ranks), label=r"$r \log r$")
