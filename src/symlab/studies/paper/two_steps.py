"""A theorem's power, where its logarithms bend the slope at every size that exact SGD can afford.

First, SGD follows the flow: no power is left in its time over the flow's from the same start. Second, the flow has the
theorem's power once d and r are large.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from symlab import Estimate, Finding, Runs, Settings
from symlab.theory import HAS_CONTROL, Premise, against_flow, flow_samples

from .shared import POWER, claim

LARGE_RANKS = (32, 128, 512)
BENT_BELOW = 64
"""A series whose largest r is below this takes the two steps."""


def is_bent(runs: Runs, *over: str) -> xr.DataArray:
    """Whether logarithms bend a series' slope, so that its power must be tested in two steps.

    For p = 2 the logarithm is known exactly. A wide student has no single start for the flow to follow.
    """
    bent = runs.per_cell(lambda run: run.drift_link.p > 2 and run.r < BENT_BELOW and run.width == 1, True)
    return bent.all(over or "d")


def _large_sizes(series: list[Settings], *, jointly: bool) -> list[Settings]:
    """Further along the series' own line r = c d^delta, or on a grid of d and r."""
    first, last = (pick(series, key=lambda run: run.d) for pick in (min, max))
    delta = np.log(last.r / first.r) / np.log(last.d / first.d)
    if jointly:
        sizes = [(2**bits, r) for bits in (24, 30, 36) for r in LARGE_RANKS]
    elif delta > 0.1:
        sizes = [(r * round(last.d * (r / last.r) ** (1 / delta) / r), r) for r in LARGE_RANKS]
    else:
        sizes = [(last.d * 100**power, last.r) for power in (1, 2, 3)]
    return [replace(last, d=d, r=r) for d, r in sizes]


def _power(values: Estimate, name: str, over: list[str]) -> Estimate:
    return values.power(name, beside=next((other for other in over if other != name), ""))


@dataclass(frozen=True)
class TwoSteps:
    source: str
    variable: str  # the time that the theorem is about
    subject: str  # words for it
    passage: Callable[[Settings], Any]
    unit: Callable[[Settings], float]  # what the theorem expects beside its powers
    scaled: str  # words for the time in that unit
    premises: tuple[Premise, ...]
    side: str = "equals"

    def _flow_means(self, runs: Runs, sizes: list[Settings], over: list[str]) -> Estimate:
        """The flow's geometric mean time at each size, in the theorem's unit."""
        parts = []
        for run in sizes:
            logs = np.log(flow_samples(run, self.passage) / self.unit(run))
            part = xr.Dataset(
                {"log": ("seed", logs), "rank": run.r, "stream": run.d % 2**31}, {"seed": range(len(logs))}
            )
            parts.append(part.expand_dims({name: [float(getattr(run, name))] for name in over}))
        cube: Any = xr.merge(parts, join="outer", compat="no_conflicts")
        cube["status"] = xr.where(cube.log.notnull(), "done", "unused")
        flows = Runs(cube, strata=[cube["rank"], cube.stream], resamples=runs.resamples, confidence=runs.confidence)
        means: Estimate = np.e ** flows.mean("log", bootstrap=True)
        return means

    def findings(self, runs: Runs, predictions: Mapping[str, Any]) -> Iterator[Finding]:
        """`predictions` has the theorem's power of d, and of r if that is to be fitted with it."""
        over, ratio = list(predictions), against_flow(runs, self.variable, self.passage).ratio
        left, bent = {name: _power(ratio, name, over) for name in over}, is_bent(runs, *over)
        flows = {name: power * np.nan for name, power in left.items()}
        tied = bent & (runs.cube.procedure == "tied")  # The flow's untied time is its tied one times r: no evidence.
        for at in runs.series(*over):
            series = runs.settings(**at)
            if tied.sel(at) and len({run.d for run in series}) > 1 and all(map(HAS_CONTROL.holds, series)):
                means = self._flow_means(runs, _large_sizes(series, jointly=len(over) > 1), over)
                for name in over:
                    flows[name].draws.loc[at] = _power(means, name, over).draws.values
        jointly = ", fitted over d and r" if len(over) > 1 else ""
        for name, prediction in predictions.items():
            yield {f"{name}_left": left[name], f"flow_power_of_{name}": flows[name]}
            first = claim(
                self.source, f"Power of {name} left in SGD's {self.subject} over the flow's{jointly}", *self.premises
            )
            yield left[name].judge(**{self.side: 0}, within=POWER, claim=first, series=bent)  # type: ignore[arg-type]
            words = f"Power of {name} in the flow's {self.scaled} at large sizes{jointly}"
            # The theorem was derived from the flow, so this could only find a fault in our own code.
            details = {"engine": "flow (approximate)", "rests_on_seeds": False, "counts_as": "Checks of symlab's code"}
            second = claim(self.source, words, *self.premises, **details)
            yield flows[name].judge(**{self.side: prediction}, within=POWER, claim=second, series=tied)
