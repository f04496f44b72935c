"""The figures of a hardness study."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from ...estimates.drawing import PALETTE, REFERENCE, Drawing, intervals, panels, shared_legend
from ...experiments.study import is_complete
from ...store.cubes import Cube
from .settings import CONTROLS, TEST_SAMPLES, HardnessStudy

_ESTIMATED = f"Errors are estimated on {TEST_SAMPLES} held-out samples; chance is 1."
_STUDENTS = {"parity": "GNN", "planar": "CNN"}


def _fixed(study: HardnessStudy, group: xr.Dataset) -> Drawing:
    figure, all_axes = panels(study.plot, 2)
    for axes, (hard, control) in zip(all_axes, CONTROLS.items(), strict=True):
        for target, colour in ((hard, PALETTE[3]), (control, PALETTE[0])):
            for part, dashes in (("test", "-"), ("train", "--")):
                errors = group[f"{part}_mse"].sel(target=target).clip(min=1e-5)
                axes.plot(group.step, errors.T, dashes, color=colour, alpha=0.15, linewidth=0.6)
                axes.plot(
                    group.step, errors.median("seed"), dashes, color=colour, label=f"{target.replace('_', ' ')}, {part}"
                )
        axes.axhline(1, color=REFERENCE, linestyle=":")
        axes.set(title=_STUDENTS[hard], yscale="log", xlabel="step", ylabel="squared error")
        axes.legend(fontsize="x-small", loc="lower left")
    caption = "Each hard target beside its control, on a fixed training set: medians (dark) and single seeds."
    return Drawing("fixed", figure, f"{caption} {_ESTIMATED}")


def _learning_steps(axes: Axes, steps: xr.DataArray, along: str, budget: int, place: int, label: str) -> None:
    """Each seed's step, with the censored ones as arrows above the budget."""
    x = np.arange(steps.sizes[along])[:, None] + 0.22 * place + np.linspace(-0.07, 0.07, steps.sizes["seed"])
    censored = steps.values == np.inf
    axes.plot(x[~censored], steps.values[~censored], "o", markersize=4, color=PALETTE[place % 10], label=label)
    axes.plot(x[censored], np.full(censored.sum(), 1.06 * budget), "^", markersize=4, color=PALETTE[place % 10])
    axes.axhline(budget, color=REFERENCE, linestyle=":")
    axes.set_xticks(range(steps.sizes[along]), steps[along].values)
    axes.set(xlabel=f"${along}$", ylabel="first step with test error below 0.5", ylim=(0, 1.12 * budget))


def _fresh(study: HardnessStudy, groups: list[xr.Dataset]) -> Drawing:
    figure, all_axes = panels(study.plot, len(groups))
    for axes, group in zip(all_axes, groups, strict=True):
        axes.set_title("CNN, planar target" if "k" in group.dims else "GNN, parity")
        if "k" not in group.dims:
            _learning_steps(axes, group.learnt_step, "n", study.fresh.steps, 0, "")
            continue
        for place, n in enumerate(group.n.values):
            _learning_steps(axes, group.learnt_step.sel(n=n), "k", study.fresh.steps, place, f"n = {n}")
        axes.legend(loc="center right")
    caption = (
        "Where learning stops on fresh samples. Each mark is a seed; arrows are runs that had not learnt by the end."
    )
    return Drawing("fresh", figure, f"{caption} {_ESTIMATED}")


def _optimisers(study: HardnessStudy, group: xr.Dataset) -> Drawing:
    figure, all_axes = panels(study.plot, 2)
    for axes, target in zip(all_axes, group.target.values, strict=True):
        for optimiser, marker, colour in (("adam", "o", PALETTE[0]), ("sgd", "x", PALETTE[3])):
            best = group.best_test_mse.sel(target=target, optimiser=optimiser)
            axes.plot(group.rate, best, marker, color=colour)[0].set_label(optimiser)
        axes.axhline(1, color=REFERENCE, linestyle=":")
        axes.set(
            title=f"{_STUDENTS[target]}, {target}",
            xscale="log",
            xlabel="rate",
            ylabel="best test error",
            ylim=(0, None),
        )
        axes.set_ylim(top=1.1 * axes.get_ylim()[1])
        axes.legend(loc="lower left")
    return Drawing(
        "optimisers", figure, f"The lowest test error at any step of each run on a hard target. {_ESTIMATED}"
    )


def _polynomials(study: HardnessStudy, fit: xr.Dataset) -> Drawing:
    figure, all_axes = panels(study.plot, fit.sizes["degree"], columns=3)
    sizes, learners = (
        study.polynomials.samples,
        {"queries": "queries: exact recovery", "network": "network: error below 0.5"},
    )
    for axes, degree in zip(all_axes, fit.degree.values, strict=True):
        for place, (learner, label) in enumerate(learners.items()):
            line, x, colour = fit.sel(degree=degree, learner=learner), fit.n.values * 1.04**place, PALETTE[3 * place]
            capped = line.assign(needed_high=line.needed_high.clip(max=2 * sizes[-1]))
            intervals(axes, x, capped, "needed", color=colour, marker="os"[place], linestyle="-", label=label)
            axes.plot(x, np.where(line.needed == np.inf, 2 * sizes[-1], np.nan), "^", color=colour)
        if (fit.needed == np.inf).any():
            axes.plot([], [], "^", color=REFERENCE, label="more than the most tried")
        for end in (sizes[0], sizes[-1]):
            axes.axhline(end, color=REFERENCE, linestyle=":", label="fewest and most tried", zorder=1)
        axes.set(xscale="log", yscale="log", xlabel="inputs $n$", ylabel="samples needed")
        axes.set(title="degree 1 (control)" if degree == 1 else f"degree {degree}", ylim=(sizes[0] / 2, 3 * sizes[-1]))
        axes.set_xticks(fit.n.values, fit.n.values)
        axes.xaxis.set_minor_locator(NullLocator())
    shared_legend(figure)
    caption = "The median samples with which each learner succeeds on the same data, with intervals over seeds."
    return Drawing("polynomials", figure, f"{caption} {_ESTIMATED}")


def draw(study: HardnessStudy, cube: Cube) -> Iterator[Drawing]:
    complete = {name: cube[name] for name in study.experiments if is_complete(cube[name])}
    if "fixed" in complete:
        yield _fixed(study, complete["fixed"])
    if fresh := [group for name, group in complete.items() if name.startswith("fresh")]:
        yield _fresh(study, fresh)
    if "optimisers" in complete:
        yield _optimisers(study, complete["optimisers"])
    if "polynomials_fit" in cube:
        yield _polynomials(study, cube["polynomials_fit"])
