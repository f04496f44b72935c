"""Recovery time against d, and the ratio of the untied student's to the tied one's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

import symlab
from symlab import Finding, Interval, Number, Plot, Runs, Table
from symlab.theory import FIGURE_1, PAPERS_SGD, THEORY

from . import figures

PUBLISHED = {"tied": 2.86, "augmented": 2.86, "untied": 3.38}
"""The paper's Figure 1, as given in a third party's reading notes."""
PUBLISHED_SIZES = (36, 576)

BUILT_IN = "The paper's step sizes make the untied drift 1/r of the tied one, so this ratio is built in."
NO_RATIO = (
    "No ratio of untied over tied samples is given, since the step sizes build in a factor r. "
    "`rate: best` compares each procedure at its own best rate."
)


def published_power(runs: Runs) -> xr.DataArray:
    return runs.cube.procedure.copy(data=[PUBLISHED[name] for name in runs.cube.procedure.values])


def _exponents(runs: Runs) -> Table:
    fit, published = runs.groups["fit"], published_power(runs).where(runs.holds([FIGURE_1], "d"))
    columns: dict[str, Any] = {
        "exponent": runs.stored("fit", "exponent"),
        "log-corrected": runs.stored("fit", "corrected_exponent"),
        "theory": (fit.theory_exponent, ".3g"),
        "published": (published, ""),
        "recovered": lambda at: runs.sel(**at).recovered,
        "engine": lambda at: runs.sel(**at).method,
        "note": fit.note,
    }
    note = f"Brackets: {runs.confidence:.0%} bootstrap intervals over seeds."
    if published.where(runs.used.any("d")).notnull().any():
        note += " The published exponents are second-hand, and for d = {} to {}.".format(*PUBLISHED_SIZES)
    return runs.table("the power of d in the median sample count", columns, name="exponents", note=note)


def ratio_cell(ratio: Interval, medians: xr.DataArray, at: dict[str, Any]) -> Number:
    """The ratio of the medians at one setting, or which of them is censored."""
    censored = [name for name in ("tied", "untied") if medians.sel(at).sel(procedure=name) == np.inf]
    return ratio.sel(**at).number(".3g", f"{' and '.join(censored)} censored" if censored else "{}")


def ratio_plot(runs: Runs, ratio: Interval, name: str, caption: str) -> Plot:
    r = runs.cube.r if runs.cube.r.ndim else runs.cube.r.broadcast_like(runs.cube.d)
    plot = ratio.plot(r, name=name, label="untied / tied samples", caption=caption, marks="points", log="xy")
    return plot.guide(r, label="$r$") if runs.groups["fit"].papers_model.all() else plot


def _ratios(runs: Runs) -> Iterator[Finding]:
    """They are shown only at the best rates, or as the paper shows them."""
    fit, ratio, used = runs.groups["fit"], runs.stored("fit", "ratio"), runs.used.any("procedure")
    shown = (runs.sel(procedure="tied").holds([PAPERS_SGD]) | runs.study.searches) & used
    predicted = runs.cube.r.where(runs.holds(THEORY).sel(procedure=["tied", "untied"]).all("procedure"))
    note = "Each procedure is at its own best rate." if runs.study.searches else BUILT_IN
    columns = {
        "r (theory)": (predicted.broadcast_like(shown), ""),
        "ratio": lambda at: ratio_cell(ratio, fit["median"], at),
    }
    few = " With under 5 seeds, an interval is unreliable." if runs.has_few_seeds else ""
    yield runs.table("untied over tied, in median samples", columns, name="ratios", note=note + few, where=shown)
    yield ratio_plot(runs, ratio.only(shown), "ratio", f"Untied over tied median samples. {note}")
    if (used & ~shown).any():
        yield NO_RATIO


@symlab.analysis(figures=[figures.scaling, figures.trajectories])
def scaling(runs: Runs) -> Iterator[Finding]:
    """Recovery time against d, the untied/tied ratio, and trajectories."""
    if runs.study.never_recovers:
        return
    yield _exponents(runs)
    if runs.cube.sizes["d"] == 1:
        caption = "Median samples to recovery, with bootstrap intervals."
        yield runs.stored("fit", "median").plot(name="scaling", label="samples to recovery", caption=caption)
    if "ratio" in runs.groups["fit"]:
        yield from _ratios(runs)
