"""Theorem 5.4: no escape before c / (eta gamma^(p-2)) samples, or r times that for untied."""

import xarray as xr

from ....stats.power_laws import power_law
from ....stats.verdicts import POWER
from ...findings import Findings
from ..premises import EVIDENCE, THEOREM, covered_link
from .claims import judge
from .runs import Runs


def analyse(runs: Runs) -> Findings:
    cube = runs.cube
    scaled = cube.escape_samples / runs.samples_per_time * runs.gamma ** (cube.p - 2)
    medians = runs.over_seeds(scaled)
    power, _ = power_law(cube.d, medians, runs.used, "d")
    group = xr.Dataset({"scaled_time": scaled} | runs.interval(medians, "median") | runs.interval(power, "power_of_d"))
    return Findings({"escape": group}) + judge(
        runs,
        group,
        "power_of_d",
        source="Theorem 5.4",
        statement="Power of d left in the escape time after the theorem's scaling",
        rule=POWER,
        prediction=0,
        premises=(covered_link, *THEOREM, *EVIDENCE),
    )
