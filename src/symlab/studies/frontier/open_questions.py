"""First answers to the questions that the paper leaves open. Each sentence is made from its study's numbers."""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
import xarray as xr

import symlab
from symlab import Estimate, Finding, Interval, Number, Runs, named
from symlab.theory import PAPERS_MODEL, includes, listed, only

from ..paper.rates import choose_rate
from ..paper.shared import BOTH, leader_won

PAPERS_RATE = 0.1
Values = TypeVar("Values", bound=Interval)


def _series(values: Values, *kept: str) -> Iterator[tuple[str, dict[str, Any], Values]]:
    """Each series that has a value, with the words that open a sentence about it, and its labels."""
    for at, line in values.series(*kept):
        if line.value.notnull().any():
            yield f"For {named(at)}: " if at else "", at, line


def _along(line: Interval) -> str:
    return "; ".join(f"{one:.2f} at {named(at)}" for at, one in line.series() if one.value.notnull())


def _tuned(runs: Runs) -> tuple[xr.DataArray, Estimate] | None:
    """The best rates and the medians at those that are bracketed, if the study sweeps enough rates."""
    if runs.cube.sizes.get("rate", 0) < 3 or runs.cube.sizes["seed"] < 2:
        return None
    choice = choose_rate(runs)
    return choice.label, choice.median().where(choice.bracketed)


def _over_r(runs: Runs, medians: Estimate) -> Estimate:
    return (medians.sel(procedure="untied") / runs.cube.r).ratio(medians.sel(procedure="tied"))


@symlab.analysis(needs=[PAPERS_MODEL, listed("r"), BOTH])
def high_rank(runs: Runs) -> Iterator[Finding]:
    """The factor r, and the starting leader, as r grows."""
    small = runs.sel(rate=slice(max(PAPERS_RATE, float(runs.cube.rate.min()))))
    tied = small.sel(procedure="tied")
    wins = tied.share(leader_won(tied.cube))
    yield {"ratio_over_r": _over_r(runs, small.median()), "leader_wins": wins}
    for opening, _, line in _series(wins, "r"):
        yield f"{opening}the tied student's starting leader wins with chance {_along(line)}."
    caption = "How often tied SGD recovers the direction that leads at its start."
    yield wins.plot("r", col=[], label="share won by the starting leader", caption=caption, log="x", zero=True)
    if tuned := _tuned(runs):
        yield {"tuned_ratio_over_r": (ratio := _over_r(runs, tuned[1]))}
        for opening, _, line in _series(ratio, "r"):
            yield f"{opening}at each procedure's best rate, untied / tied samples over r is {_along(line)}."
        caption = "Whether the factor r persists at high rank, with each procedure at its best rate."
        plot = ratio.plot(
            "r",
            col=[],
            name="high_rank_factor",
            label="untied / tied samples, over $r$",
            caption=caption,
            log="x",
            zero=True,
        )
        yield plot.guide(1, label="a factor $r$")


@symlab.analysis(needs=[PAPERS_MODEL, listed("shifts"), includes("procedure", "augmented")])
def partial(all_runs: Runs) -> Iterator[Finding]:
    """Samples and computation against q."""
    runs = all_runs.sel(procedure="augmented")
    q = runs.cube.shifts.where(runs.cube.shifts > 0, runs.cube.r)
    medians = {"fixed": runs.sel(rate=runs.cube.rate.values.min()).median()}
    yield {"q": q}
    if tuned := _tuned(runs):
        yield {"best_rate": tuned[0]}
        medians["tuned"] = tuned[1]
    for name, samples in medians.items():
        power = samples.power("shifts", x=q)
        yield {f"{name}_samples": samples, f"{name}_gradients": samples * q}
        yield {f"{name}_power": power, f"{name}_gradients_power": power + 1}
    if not (tuned or runs.study.searches):
        yield "No power of q is given, since the step sizes build in a factor r/q. Give a list of rates."
    elif power.value.isnull().all():
        yield "No power of q is given. It needs three values of q, each with a best rate that is bracketed."
    else:
        for opening, _, one in _series(power):
            yield (
                f"{opening}at each q's best rate, samples go as q to the power {one:.2f}, and computation "
                f"(q gradients a sample) as q to the power {one + 1:.2f}."
            )
    rate = "each q's best rate" if tuned or runs.study.searches else "one rate, which builds in a factor r/q"
    look = dict[str, Any](x=q.rename("shifts"), col=[], xlabel="shifts a sample, $q$", log="xy")
    caption = f"With q random shifts of each sample, at {rate}: the median samples, and q times as many gradients."
    work = np.exp(np.log((samples * q).value.where(np.isfinite)).mean("shifts")) * xr.ones_like(q)
    left = samples.plot(label="samples to recovery", caption=caption, **look)
    right = (samples * q).plot(label="gradient evaluations to recovery", **look)
    yield left.guide(work / q, label="equal computation") | right.guide(work, label="equal computation")


@symlab.analysis(needs=[PAPERS_MODEL, includes("loss", "correlation", "squared"), BOTH])
def squared(runs: Runs) -> Iterator[Finding]:
    """The squared loss against the correlation loss."""
    cost = runs.median().ratio(loss=("squared", "correlation"))
    yield {"over_correlation": cost, "ratio_over_r": _over_r(runs, runs.median().sel(loss="squared"))}
    for opening, _, line in _series(cost.sel(d=[runs.cube.d.values.max()]), "procedure"):
        costs = ", ".join(f"{one:.2f} ({named(at)})" for at, one in line.series())
        yield f"{opening}the squared loss takes {costs} times the samples of the correlation loss."
    caption = "Median samples under the squared loss over those under the correlation loss, from the same starts."
    plot = cost.plot(
        "d", hue="procedure", label="samples: squared / correlation loss", caption=caption, marks="points", log="x"
    )
    yield plot.guide(1, label="equal")


@symlab.analysis(needs=[PAPERS_MODEL, listed("rho"), only("prediction_error", True), includes("procedure", "tied")])
def strong(runs: Runs) -> Iterator[Finding]:
    """The cost of high thresholds, and the prediction error at each."""
    cube, (first, last), d = runs.cube, runs.cube.rho.values[[0, -1]].tolist(), runs.cube.d.values.max()
    relative, reached = runs.median().ratio(runs.median().sel(rho=first)), runs.share(cube.status == "recovered")
    # A run that never reached a threshold counts as the worst there.
    errors = cube.get("error_at_recovery", xr.full_like(cube.recovery_samples, np.nan))
    error = runs.median(errors.where(cube.recovery_samples != np.inf, np.inf).where(cube.procedure != "untied"))
    yield {"relative_samples": relative, "reached": reached, "error": error}
    columns = {
        "share that reached it": reached,
        "samples over the lowest threshold's": relative,
        "median prediction error": error,
    }
    note = "The prediction error is the tied network's, so untied runs have none." if "untied" in cube.procedure else ""
    columns_at = {header: (values, ".3g") for header, values in columns.items()}
    yield runs.table("strong recovery at the largest d", columns_at, name="strong", note=note, where=cube.d == d)
    for opening, at, line in _series(reached.sel(d=[d], procedure="tied"), "rho"):
        start, end = error.sel(**at, procedure="tied", rho=[first, last]).value.values
        yield (
            f"{opening}{float(line.value[-1]):.0%} of the tied runs reach {Number(last)}, in "
            f"{relative.sel(**at, procedure='tied', rho=last):.2f} times the samples for {Number(first)}. "
            f"The median prediction error goes from {start:.2g} to {end:.2g}."
        )
    look = dict[str, Any](x=(1 - cube.rho).rename("rho"), col=[], xlabel=r"$1 - \rho$")
    caption = f"The cost of higher thresholds, and the tied student's median error on reaching each, at d = {d}."
    left = relative.sel(d=d).plot(label=rf"samples / samples to $\rho$ = {first:g}", caption=caption, log="x", **look)
    yield left | error.sel(d=d).plot(label="tied prediction error", log="xy", **look)


@symlab.analysis(needs=[PAPERS_MODEL, only("recovery", "both")])
def two_notions(runs: Runs) -> Iterator[Finding]:
    """Subspace and directional recovery from the same runs."""
    subspace, directional = runs.median("subspace_samples"), runs.median("directional_samples")
    delay, powers = directional.ratio(subspace), [subspace.power("d"), directional.power("d")]
    yield {"delay": delay, "subspace": subspace, "directional": directional}
    yield {"subspace_exponent": powers[0], "directional_exponent": powers[1]}
    for opening, at, line in _series(delay, "d"):
        first, second = (power.sel(**at) for power in powers)
        words = f"the subspace takes d to the power {first:.2f} samples, and a direction d to the power {second:.2f}."
        if first.value.isnull() or second.value.isnull():
            words = "the powers of d need three sizes, with finite medians above zero."
        yield f"{opening}{words} Directional over subspace samples is {_along(line)}."
    look = dict[str, Any](hue=[], label="samples to recovery", log="xy")
    caption = "Median samples to subspace and to directional recovery, both from the same runs."
    yield subspace.plot("d", legend="subspace", caption=caption, **look) + directional.plot(
        "d", legend="direction", **look
    )
