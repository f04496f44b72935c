"""The powers of d and of r, fitted together."""

import xarray as xr

from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import joint_power_law
from ...estimates.tables import Cell, Table
from ...estimates.verdicts import POWER
from ...model.theory import predicted_exponent
from ..premises import DIRECTIONAL, EVIDENCE, THEOREM
from ..slices import named, slices
from .claims import judge
from .control import recovery_against_flow
from .powers import recovery_steps
from .runs import Runs
from .scaling import log_corrected
from .two_steps import is_bent


def analyse(runs: Runs) -> Findings:
    cube, group = runs.cube, xr.Dataset()
    for prefix, medians in (("", runs.medians), ("corrected_", log_corrected(runs))):
        for name, power in joint_power_law(medians, runs.used, ("d", "r")).items():
            group.update(runs.interval(power, f"{prefix}power_of_{name}"))
    columns = [f"{prefix}power_of_{name}" for prefix in ("", "corrected_") for name in "dr"]
    rows: list[list[Cell]] = [[named(at), *(estimate(group.sel(at), name) for name in columns)] for at in slices(group)]
    header = ["series", "power of d", "power of r", "log-corrected power of d", "log-corrected power of r"]

    predictions = {"d": xr.apply_ufunc(predicted_exponent, cube.p, vectorize=True), "r": cube.procedure == "untied"}
    steps, findings = recovery_steps(runs).findings(runs, recovery_against_flow(runs)[0], predictions)
    findings += Findings(
        {"rank": group.assign(steps)}, [Table("joint_exponents", "the powers of d and r", header, rows)]
    )
    for name, prediction in predictions.items():
        findings += judge(
            runs,
            group,
            f"corrected_power_of_{name}",
            source="Theorem 3.2",
            statement=f"Log-corrected power of {name}, fitted jointly over d and r",
            rule=POWER,
            prediction=prediction,
            premises=(DIRECTIONAL, *THEOREM, *EVIDENCE),
            concerns=lambda own: not is_bent(own),
            needs="three values each of d and r, with finite medians above zero",
        )
    return findings
