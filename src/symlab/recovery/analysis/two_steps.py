"""A theorem's power, where its logarithms bend the slope at every size that exact SGD can afford.

First, SGD follows the flow: no power is left in its time over the flow's from the same start. Second, the flow has the
theorem's power once d and r are large.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from ...engines.settings import RunSettings
from ...estimates.control_variates import Controlled
from ...estimates.findings import Findings
from ...estimates.power_laws import joint_power_law, power_law
from ...estimates.verdicts import POWER, Rule
from ..premises import HAS_CONTROL, Premise
from ..slices import slices
from .claims import judge
from .control import PassageOf, flow_samples
from .runs import Runs

LARGE_RANKS = (32, 128, 512)
BENT_BELOW = 64
"""A series whose largest r is below this takes the two steps."""


def is_bent(runs: xr.Dataset) -> bool:
    """Whether logarithms bend this series' slope, so that its power must be tested in two steps.

    For p = 2 the logarithm is known exactly. A wide student has no single start for the flow to follow.
    """
    largest = runs.r.where(runs.status != "unused").max()
    return bool((runs.p > 2).all() and largest < BENT_BELOW and (runs.width == 1).all())


def _powers(values: xr.DataArray, used: xr.DataArray, over: list[str]) -> dict[str, xr.DataArray]:
    return (
        joint_power_law(values, used, ("d", "r")) if "r" in over else {"d": power_law(values.d, values, used, "d")[0]}
    )


@dataclass(frozen=True)
class TwoSteps:
    source: str
    subject: str  # the time that the theorem is about
    passage: PassageOf
    unit: Callable[[RunSettings], float]  # what the theorem expects beside its powers
    scaled: str  # words for the time in that unit
    premises: tuple[Premise, ...]
    rule: Rule = POWER

    def _at_large_sizes(self, runs: Runs, series: list[RunSettings], over: list[str]) -> dict[str, xr.DataArray]:
        """The flow's powers, further along the series' own line r = c d^delta, or on a grid of d and r."""
        first, last = (pick(series, key=lambda run: run.d) for pick in (min, max))
        delta = np.log(last.r / first.r) / np.log(last.d / first.d)
        if "r" in over:
            sizes = [(2**bits, r) for bits in (24, 30, 36) for r in LARGE_RANKS]
        elif delta > 0.1:
            sizes = [(r * round(last.d * (r / last.r) ** (1 / delta) / r), r) for r in LARGE_RANKS]
        else:
            sizes = [(last.d * 100**power, last.r) for power in (1, 2, 3)]
        means = []
        for d, r in sizes:
            run = replace(last, d=d, r=r)
            logs = xr.DataArray(np.log(flow_samples(run, self.passage) / self.unit(run)), dims="seed")
            mean = runs.bootstrap.over_seeds(logs, logs.notnull(), [xr.DataArray(r), xr.DataArray(d % 2**31)], np.mean)
            means.append(np.e ** mean.expand_dims({name: [float(getattr(run, name))] for name in over}).rename("mean"))
        values = xr.combine_by_coords(means)["mean"]
        return _powers(values, xr.ones_like(values.isel(resample=0), bool), over)

    def findings(self, runs: Runs, means: Controlled, predictions: Mapping[str, Any]) -> tuple[xr.Dataset, Findings]:
        """`predictions` has the theorem's power of d, and of r if that is to be fitted with it."""
        over, group, findings = list(predictions), xr.Dataset(), Findings()
        left = _powers(means.ratio, runs.used, over)
        flows = {name: xr.full_like(power, np.nan) for name, power in left.items()}
        for at in slices(left["d"]):
            series = [each.settings for each in runs.combinations(at)]
            # The flow's untied time is its tied one times r, which is no evidence.
            if at["procedure"] == "tied" and len({run.d for run in series}) > 1 and all(map(HAS_CONTROL.holds, series)):
                for name, power in (
                    self._at_large_sizes(runs, series, over).items() if is_bent(runs.cube.sel(at)) else ()
                ):
                    flows[name].loc[at] = power.values
        shared: dict[str, Any] = {"source": self.source, "rule": self.rule, "premises": self.premises}
        for name, prediction in predictions.items():
            group.update(
                runs.interval(left[name], f"{name}_left") | runs.interval(flows[name], f"flow_power_of_{name}")
            )
            jointly = ", fitted over d and r" if len(over) > 1 else ""
            statement = f"Power of {name} left in SGD's {self.subject} over the flow's{jointly}"
            findings += judge(
                runs, group, f"{name}_left", statement=statement, prediction=0, concerns=is_bent, **shared
            )
            findings += judge(
                runs,
                group,
                f"flow_power_of_{name}",
                statement=f"Power of {name} in the flow's {self.scaled} at large sizes{jointly}",
                prediction=prediction,
                concerns=lambda own: is_bent(own) and own.procedure == "tied",
                by="flow (approximate)",
                **shared,
            )
        return group, findings
