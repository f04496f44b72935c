"""The figures of a landscape study."""

import math

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from symlab import Runs
from symlab.drawing import PALETTE, REFERENCE, Drawing, panels

_EXACT = "The loss is the exact Gaussian one."


def spectra(runs: Runs) -> Drawing:
    group = runs.cube
    figure, all_axes = panels(3, columns=3)
    for axes, point in zip(all_axes, group.point.values, strict=True):
        for space, marker in (("constrained", "o"), ("free", "x")):
            axes.plot(group.spectrum.sel(point=point, space=space), marker, markersize=4, label=space)
        axes.axhline(0, color=REFERENCE, linewidth=0.7)
        axes.set_yscale("symlog", linthresh=0.01)
        axes.autoscale()  # The margins were set on the linear scale.
        loss = max(float(group.loss.sel(point=point)), 0)
        axes.set(title=f"{point}: loss {loss:.5f}", xlabel="index", ylabel="Hessian eigenvalue")
    all_axes[0].legend()
    return Drawing("spectra", figure, f"Hessian spectra within the constraint and over all 30 weights. {_EXACT}")


def _map(axes: Axes, values: xr.DataArray, title: str, **style: object) -> None:
    mesh = axes.pcolormesh(values.theta1, values.theta2, values.transpose("theta2", "theta1"), rasterized=True, **style)  # type: ignore[arg-type]
    axes.figure.colorbar(mesh, ax=axes)
    axes.axline((0, 0), slope=math.sqrt(2), color="white", linestyle="--", linewidth=1)
    axes.set(title=title, xlabel=r"$\theta_1$", ylabel=r"$\theta_2$")


def basins(runs: Runs) -> Drawing:
    group = runs.cube
    figure, (landscape, *maps) = panels(5, columns=3)
    _map(landscape, group.start_loss.isel(optimiser=0, basis=0).clip(min=1e-3), "loss at the start", norm=LogNorm())
    variants = [(optimiser, basis) for optimiser in group.optimiser.values for basis in group.basis.values]
    for axes, (optimiser, basis) in zip(maps, variants, strict=True):
        final = group.final_loss.sel(optimiser=optimiser, basis=basis)
        _map(axes, final, f"final loss: {optimiser}, {basis} basis", vmin=0, vmax=0.06)
    caption = "A slice of the loss, and where training all 13 values ends from each of its points. The wall is dashed."
    return Drawing("basins", figure, f"{caption} {_EXACT}")


def relaxation(runs: Runs) -> Drawing:
    group = runs.cube
    pushed = group.sel(nudge="unstable").isel(seed=0)
    figure, all_axes = panels(6, columns=3)
    for axes, (name, label) in zip(
        all_axes, {"loss": "loss", "eq_err": "equivariance error", "min_eig": "lowest eigenvalue"}.items(), strict=False
    ):
        axes.plot(group.step, group[name].sel(nudge="noise").T[:, :40], color=PALETTE[0], alpha=0.2, linewidth=0.6)
        axes.plot(group.step, pushed[name], color=PALETTE[3], label="unstable direction")
        axes.plot(group.step, group[name].sel(nudge="none")[0], "--", color=REFERENCE, label="no nudge")
        axes.set(xlabel="step", ylabel=label)
    all_axes[0].plot([], [], color=PALETTE[0], linewidth=0.6, label="noise")
    all_axes[0].legend(fontsize="x-small")
    matrices = {"start": pushed.start_weights, "end": pushed.weights, "teacher": pushed.teacher}
    for axes, (title, weights) in zip(all_axes[3:], matrices.items(), strict=True):
        image = axes.imshow(weights, cmap="RdBu_r", vmin=-1.6, vmax=1.6)
        axes.set(title=title, xlabel="input", ylabel="neuron", xticks=range(5), yticks=range(6))
    figure.colorbar(image, ax=all_axes[-1])
    caption = "Descent on all 30 weights from the spurious minimum. Below: the run nudged the unstable way."
    return Drawing("relaxation", figure, f"{caption} {_EXACT}")


def _teachers(axes: Axes, cube: dict[str, xr.Dataset]) -> None:
    group = cube["random_teachers"]
    axes.plot(group.loss.clip(min=1e-12), group.lowest_outside, "o", markersize=3)
    axes.axhline(0, color=REFERENCE, linewidth=0.7)
    axes.set(xscale="log", title="random teachers", xlabel="loss beyond the wall", ylabel="lowest free eigenvalue")


def _groups(axes: Axes, cube: dict[str, xr.Dataset]) -> None:
    group = cube["symmetric_groups"]
    axes.plot(group.n, group.lowest_outside, "o-", markersize=4)
    axes.axhline(0, color=REFERENCE, linewidth=0.7)
    axes.set(title="larger groups", xlabel="$n$ of $S_n$", ylabel="lowest free eigenvalue", xticks=group.n.values)


def _widths(axes: Axes, cube: dict[str, xr.Dataset]) -> None:
    fit = cube["width_fit"]
    axes.errorbar(fit.blocks, fit.share, np.abs([fit.share - fit.share_low, fit.share_high - fit.share]), fmt="o")
    axes.set(
        title="width",
        xlabel="permuted blocks",
        ylabel="share of starts solved",
        ylim=(0, 1.03),
        xticks=fit.blocks.values,
    )


def generality(runs: Runs) -> Drawing:
    every = {"random_teachers": _teachers, "symmetric_groups": _groups, "width": _widths}
    plots = [plot for name, plot in every.items() if name in runs.groups and not Runs(runs.groups[name]).is_unfinished]
    figure, all_axes = panels(len(plots), columns=3)
    for axes, plot in zip(all_axes, plots, strict=True):
        plot(axes, runs.groups)
    caption = "How general the spurious minimum is. Below zero it is a saddle once the constraint is dropped."
    return Drawing("generality", figure, f"{caption} {_EXACT}")
