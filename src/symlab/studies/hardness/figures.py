"""The figures of a hardness study."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from symlab import Runs
from symlab.drawing import PALETTE, REFERENCE, Drawing, panels

from .settings import CONTROLS, TEST_SAMPLES

_ESTIMATED = f"Errors are estimated on {TEST_SAMPLES} held-out samples; chance is 1."
_STUDENTS = {"parity": "GNN", "planar": "CNN"}


def fixed(runs: Runs) -> Drawing:
    group, (figure, all_axes) = runs.cube, panels(2)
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


def fresh(runs: Runs) -> Drawing:
    study, asked = runs.study, (runs.groups[name] for name in runs.study.experiments if name.startswith("fresh"))
    groups = [group for group in asked if not Runs(group).is_unfinished]
    figure, all_axes = panels(len(groups))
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


def optimisers(runs: Runs) -> Drawing:
    group, (figure, all_axes) = runs.cube, panels(2)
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
