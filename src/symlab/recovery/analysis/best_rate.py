"""What `rate: best` found, and the separation at those rates. This is the test of the factor r that can fail."""

import math

import xarray as xr

from ...estimates.bootstrap import RESAMPLE
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import MIN_POINTS, power_law
from ...estimates.tables import Cell, Number, Table
from ...estimates.verdicts import POWER
from ..premises import PAPERS_MODEL
from ..slices import named
from .claims import judge
from .runs import Runs
from .scaling import untied_and_tied
from .tuned_rate import PREMISES, lasting_share, passage_note


def bracketed(runs: Runs) -> xr.DataArray:
    """False where a better rate may lie beyond those tried. True without a search."""
    found = xr.ones_like(runs.used)
    for each, choice in zip(runs.study.combinations, runs.study.choices if runs.study.searches else [], strict=False):
        found.loc[{name: each.point[name] for name in runs.study.axes if name != "seed"}] = choice.bracketed
    return found


def gains(runs: Runs) -> xr.DataArray:
    """Untied over tied medians, with their resamples, where a search has bracketed both rates and tied recovers."""
    untied, tied = untied_and_tied(runs.medians.where(bracketed(runs) & runs.study.searches))
    return (untied / tied).where(tied.isel({RESAMPLE: 0}, drop=True) < math.inf)


def analyse(runs: Runs) -> Findings:
    cube = runs.cube
    rates = runs.of_settings(lambda run: run.rate).where(cube.rate.notnull())
    group = xr.Dataset({"best_rate": rates, "bracketed": bracketed(runs)})
    group.update(runs.interval(runs.medians, "median") | lasting_share(runs))
    rows: list[list[Cell]] = [
        [
            named(at),
            Number(float(cell.best_rate), words="{}" if cell.bracketed else "{} (not bracketed)"),
            estimate(cell, "median", ".3g"),
            estimate(cell, "lasting"),
        ]
        for at, cell in runs.cells_of(group)
    ]
    note = (
        f"Each rate was chosen on {runs.study.search_seeds} other seeds. One not bracketed may not be the best: "
        f"no rate learnt, the search ran out, or a larger one recovers by chance. {passage_note(runs)}"
    )
    header = ["setting", "rate", "median samples", "first passages that last"]
    findings = Findings({"best_rate": group}, [Table("best_rates", "the best rates", header, rows, note)])
    if not runs.has("tied", "untied") or not runs.holds([PAPERS_MODEL]).all():
        return findings
    used = runs.used.all("procedure")
    for name in (name for name in ("d", "r") if cube.sizes.get(name, 0) >= MIN_POINTS):
        group.update(runs.interval(power_law(cube[name], gains(runs), used, name)[0], f"power_of_{name}"))
        findings += judge(
            runs,
            group,
            f"power_of_{name}",
            source="Theorem 3.2",
            statement=f"Power of {name} in untied / tied samples, each at its best rate",
            rule=POWER,
            prediction=power_law(cube[name], cube.r.broadcast_like(used), used, name)[0].round(6),
            premises=PREMISES,
            needs=f"three values of {name}, each with best rates that are bracketed",
        )
    return findings
