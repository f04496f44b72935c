"""What the analyses of the companion studies share."""

from collections.abc import Iterator
from typing import Any

import xarray as xr

from symlab import Claim, Finding, Interval


def control_verdicts(
    checked: str, errors: xr.DataArray, controls: str, control_errors: xr.DataArray, **wording: Any
) -> Iterator[Finding]:
    """That a symmetry holds up to rounding, and that the same check fails where it should."""
    wording |= {"engine": "float64, at random points"}
    worst, least = Interval.between(errors.max(skipna=False)), Interval.between(control_errors.min(skipna=False))
    yield worst.judge(at_most=1e-10, form=".1e", claim=Claim(f"Largest relative error of {checked}", **wording))
    yield least.judge(at_least=0.01, form=".2g", claim=Claim(f"Smallest error of a control: {controls}", **wording))


def training_tally(name: str, group: xr.Dataset, most_epochs: int | None = None) -> Iterator[str]:
    """A sentence that counts the trainings that went wrong. One that fills several cells counts once."""
    if "epochs_run" not in group:
        return
    columns = [key for key in ("run_hash", "epochs_run", "diverged", "overflowed") if key in group]
    runs = group[columns].to_dataframe().dropna().drop_duplicates("run_hash")
    counts = [f"{runs.diverged.sum():.0f} diverged"]
    if most_epochs:
        counts.append(f"{(runs.epochs_run == most_epochs).sum()} ran to the limit of {most_epochs} epochs")
    if "overflowed" in runs:
        counts.append(f"{(runs.overflowed > 0).sum()} overflowed on a test network")
    yield f"Trainings in {name}: {len(runs)}, of which {' and '.join(counts)}."
