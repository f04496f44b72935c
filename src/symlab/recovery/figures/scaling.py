"""Figure 1: recovery time against d, and the untied/tied ratio against r."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from ...config.values import exactly
from ...estimates.drawing import REFERENCE, Drawing
from ...store.cubes import Cube
from ..analysis.scaling import BUILT_IN, shown_ratios
from ..design import Design
from .marks import COLOURS, by_procedure, estimates, facets, legend, log_axes, log_scale_y, provenance, used_values


def plot_scaling(axes: Axes, fit: xr.Dataset) -> None:
    """Medians, fits and reference powers, from a `fit` group whose dimensions are d and procedure."""
    fit = fit.isel(d=fit.seeds.any("procedure").values)
    d, powers_drawn = fit.d.values.astype(float), set()
    for procedure in fit.procedure.values[fit.seeds.any("d").values]:
        line = fit.sel(procedure=procedure)
        exponent, theory = float(line.exponent), float(line.theory_exponent)
        label = procedure if np.isnan(exponent) else f"{procedure}: $d^{{{exponent:.2f}}}$"
        estimates(axes, d, line, "median", procedure, label=label)
        if np.isnan(exponent):
            continue
        fitted = float(line.prefactor) * d**exponent
        dashes = (5 if procedure == "augmented" else 0, (4, 6 if procedure != "untied" else 2))
        axes.plot(d, fitted, color=COLOURS[procedure], linestyle=dashes, linewidth=1.1)
        if not np.isnan(theory) and theory not in powers_drawn:
            powers_drawn.add(theory)
            # Moved off the data, since theory gives the slope alone.
            guide = fitted[-1] * (d / d[-1]) ** theory * (3.5 if procedure == "untied" else 1 / 3)
            axes.plot(d, guide, ":", color=REFERENCE, linewidth=1.1)
            power = Fraction(theory).limit_denominator(12)
            middle = np.sqrt(d[0] * d[-1]) * (d[-1] / d[0]) ** 0.2
            side = {"ha": "right", "va": "bottom"} if procedure == "untied" else {"ha": "left", "va": "top"}
            axes.text(middle, guide[-1] * (middle / d[-1]) ** theory, f"$d^{{{power}}}$", color=REFERENCE, **side)  # type: ignore[arg-type]
    if fit.exponent.notnull().any():
        axes.plot([], [], "--", color=REFERENCE, label="fit")
    if powers_drawn:
        axes.plot([], [], ":", color=REFERENCE, label="theory's slope")
    log_axes(axes, d, "dimension $d$", "samples to recovery")
    legend(axes)


def plot_against_r(axes: Axes, fit: xr.Dataset) -> None:
    by_procedure(axes, fit.r, fit, "median", linestyle="-")
    log_axes(axes, used_values(fit, "r"), "order of the group $r$", "samples to recovery")
    legend(axes)


def plot_against(axes: Axes, fit: xr.Dataset, setting: str) -> None:
    """Medians against any other setting, whose values stand evenly apart."""
    places = np.arange(fit.sizes[setting])
    by_procedure(axes, places, fit, "median", linestyle="-")
    axes.set_xticks(places, [exactly(label) for label in fit[setting].values.tolist()])
    axes.set(xlabel=setting, ylabel="samples to recovery")
    log_scale_y(axes)
    legend(axes)


def plot_ratio(axes: Axes, fit: xr.Dataset) -> None:
    r = np.unique(fit.r.where(fit.seeds.any("procedure")))
    estimates(axes, fit.r.values, fit, "ratio", "untied", label="measured")
    if np.all(fit.get("papers_model", True)):
        axes.plot(r, r, ":", color=REFERENCE, label="$r$")
    log_axes(axes, r, "order of the group $r$", "untied / tied samples")
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    legend(axes)


def draw(study: Design, cube: Cube) -> Iterator[Drawing]:
    if study.never_recovers:
        return
    runs, fit = cube[""], cube["fit"]
    swept = [name for name in ("d", "r", *map(str, fit.dims)) if name != "procedure" and fit.sizes.get(name, 0) > 1]
    along = swept[0] if swept else "d"
    plot = {"d": plot_scaling, "r": plot_against_r}.get(along, partial(plot_against, setting=along))
    figure, panels = facets(study, runs, along, "procedure")
    for axes, selection in panels:
        plot(axes, fit.sel(selection))
    caption = "Median samples to recovery, with bootstrap intervals."
    yield Drawing("scaling", figure, f"{caption} {provenance(study, runs)}")
    if "ratio" in fit and (shown := shown_ratios(study, fit)).any():
        fit = fit.assign({name: fit[name].where(shown) for name in ("ratio", "ratio_low", "ratio_high")})
        figure, panels = facets(
            study, runs.assign(status=runs.status.where(shown, "unused")), "r" if "r" in fit.dims else "d", "procedure"
        )
        for axes, selection in panels:
            plot_ratio(axes, fit.sel(selection))
        caption = "The untied student's median sample count over the tied one's, with paired bootstrap intervals."
        caption += "" if study.searches else f" {BUILT_IN}"
        yield Drawing("ratio", figure, f"{caption} {provenance(study, runs)}")
