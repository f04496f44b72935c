"""Figures for the questions beyond the paper's model."""

from collections.abc import Iterator

import numpy as np
import seaborn as sns

from ...estimates.drawing import REFERENCE, Drawing, panels, tidy
from ...store.cubes import Cube
from ..analysis.gains import FACTOR
from ..design import Design
from .learning import plot_curves
from .marks import facets, legend, log_axes, provenance, reference, series, used_values


def groups(study: Design, cube: Cube) -> Iterator[Drawing]:
    group = cube["groups"]
    table = tidy(group, "gain", order=group.r, distinct=group.distinct_directions, family=group.group)
    table = table[np.isfinite(table.value)]
    figure, all_axes = panels(study.plot, 2)
    for axes, x, label in zip(
        all_axes, ("order", "distinct"), ("order of the group $r$", "distinct directions"), strict=True
    ):
        if len(table):
            axes.vlines(table[x], table.low, table.high, color="0.6", linewidth=1, zorder=0)
            sns.scatterplot(table, x=x, y="value", hue="family", style="family", palette="colorblind", s=40, ax=axes)
        ends = [1, 1.2 * float(group.r.max())]
        axes.plot(ends, ends, ":", color=REFERENCE, label="equal")
        axes.set(xscale="log", yscale="log", xlabel=label, ylabel="untied / tied samples")
        legend(axes)
    caption = "The gain of tying against the group's order (left), and against its number of distinct directions."
    yield Drawing("groups", figure, f"{caption} {provenance(study, cube[''])}")


def factor(study: Design, cube: Cube) -> Iterator[Drawing]:
    group, fit = cube["factor"], cube["fit"]
    along = next((name for name in ("orbits", "d", "r") if fit.sizes.get(name, 0) > 1), "d")
    label = {"orbits": "teacher features $k$", "d": "dimension $d$", "r": "order of the group $r$"}[along]
    figure, (samples, gain) = panels(study.plot, 2)
    series(samples, fit[along], fit.sel(procedure="tied", drop=True), "median", along, dodge=1.02)
    log_axes(samples, used_values(fit, along), label, "tied samples to recovery")
    series(gain, fit[along], group, "over_r", along, dodge=1.02)
    reference(gain, 1, "a factor $r$")
    gain.axhspan(1 / FACTOR, FACTOR, color="0.93", zorder=0, label=f"within a factor {FACTOR}")
    log_axes(gain, used_values(fit, along), label, "untied / tied samples, over $r$", log_y=False)
    gain.set_ylim(0, None)
    legend(gain)
    caption = "The tied student's median samples (left), and how many times r the untied one needs beyond those."
    yield Drawing("factor", figure, f"{caption} {provenance(study, cube[''])}")


def wrong_symmetry(study: Design, cube: Cube) -> Iterator[Drawing]:
    group, r = cube["wrong_symmetry"], int(cube[""].r)
    figure, (orders, flaws) = panels(study.plot, 2)
    series(orders, group.student_r, group.sel(procedure="tied", imperfection=0, drop=True), "error", "student_r")
    orders.axvline(r, color=REFERENCE, linestyle=":", label="the teacher's order")
    log_axes(orders, group.student_r, "order of the student's group", "test error")
    own = group.sel(student_r=r, drop=True).transpose(..., "samples")
    series(flaws, own.imperfection, own, "error", "imperfection")
    flaws.set(xlabel="imperfection of the teacher", ylabel="test error", yscale="log")
    legend(orders)
    legend(flaws)
    caption = "Median test errors at the study's best rate: with a perfect teacher (left), and the right group (right)."
    yield Drawing("wrong_symmetry", figure, f"{caption} {provenance(study, cube[''])}")


def invariance(study: Design, cube: Cube) -> Iterator[Drawing]:
    runs = cube[""].isel(rho=-1, missing_dims="ignore")
    for name in ("error", "asymmetry"):
        figure, all_panels = facets(study, runs, "procedure", "rate")
        for axes, selection in all_panels:
            plot_curves(axes, cube["invariance"].sel(selection), name)
        caption = f"The median {name}, at the rate that gives the least test error by each count of samples."
        yield Drawing(f"tuned_{name}", figure, f"{caption} {provenance(study, runs)}")
