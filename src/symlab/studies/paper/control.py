"""Geometric means, sharpened by the flow as a control variate."""

from collections.abc import Iterator

import xarray as xr

import symlab
from symlab import Finding, Runs
from symlab.theory import HAS_CONTROL, against_flow, log_factor, to_recovery


def _range(values: xr.DataArray, form: str) -> str:
    return " to ".join(dict.fromkeys(f"{float(value):{form}}" for value in (values.min(), values.max())))


@symlab.analysis(needs=[HAS_CONTROL])
def control_variate(runs: Runs) -> Iterator[Finding]:
    """Geometric means and their power of d, [sharpened by the flow](statistics.md#the-control-variate)."""
    ratio, mean, quality = against_flow(runs, "recovery_samples", to_recovery)
    power, corrected = mean.power("d"), (mean / log_factor(runs.cube)).power("d")
    yield quality | {"geometric_mean": mean, "over_flow": ratio, "exponent": power, "corrected_exponent": corrected}
    columns = {
        "exponent": (power, ".3f"),
        "log-corrected": (corrected, ".3f"),
        "variance cut by": lambda at: _range(quality["variance_ratio"].sel(at), ".0f"),
        "starts left out": lambda at: _range(quality["left_out"].sel(at), ".0%"),
        "runs at the cap": (quality["at_cap"].sum("d"), ""),
    }
    title = "the power of d in the geometric mean, with the flow as a control variate"
    note = "A run that did not recover counts as its budget, the cap. Ranges are over the sizes."
    yield runs.table(title, columns, name="controlled", note=note, where=mean.value.notnull())
    caption = "Geometric means of SGD's samples, by the control variate (left), and of their ratio to the flow's."
    left = mean.plot("d", col=[], name="controlled", label="samples to recovery", caption=caption, log="xy")
    yield left | ratio.plot("d", col=[], label="SGD / flow, from the same start", log="x").guide(1, label="as the flow")
