"""The error of leaps, and the slopes that they reach."""

from collections.abc import Iterator

from ...estimates.drawing import REFERENCE, Drawing, panels
from ...store.cubes import Cube
from ..analysis.leap_error import TOLERANCES
from ..analysis.local_slope import WINDOW
from ..design import Design
from ..slices import named
from .marks import COLOURS, estimates, facets, legend, log_axes, provenance, reference, series, used_values

_ERRORS = {
    "median_ratio": "paired median",
    "iqr_ratio": "interquartile range",
    "noise_iqr_ratio": "IQR of the noise alone",
}


def error(study: Design, cube: Cube) -> Iterator[Drawing]:
    group = cube["leap_error"].drop_sel(leaps=0)
    names = [name for name in _ERRORS if name in group]
    figure, all_axes = panels(study.plot, len(names), columns=3)
    for axes, name in zip(all_axes, names, strict=True):
        series(axes, group.leaps.values, group, name, "leaps", dodge=1.05)
        reference(axes, 1, "as exact SGD")
        if name in TOLERANCES:
            axes.axhspan(1 - TOLERANCES[name], 1 + TOLERANCES[name], color="0.92", zorder=0, label="tolerance")
        log_axes(axes, group.leaps.values, "leaps $N$", "leaps / exact SGD", log_y=False)
        axes.set_xlim(right=max(axes.get_xlim()[1], 1.1 * axes.dataLim.intervalx[1]))  # Series stand side by side.
        axes.set_title(_ERRORS[name])
    legend(all_axes[0])
    caption = "Recovery times with leaps over exact SGD's from the same starts."
    yield Drawing("leap_error", figure, f"{caption} {provenance(study, cube[''])}")


def local_slope(study: Design, cube: Cube) -> Iterator[Drawing]:
    figure, all_panels = facets(study, cube[""], "d", "procedure", "leaps")
    for axes, selection in all_panels:
        group, fit = cube["local_slope"].sel(selection), cube["fit"].sel(selection)
        if "leaps" not in group.dims:
            group, fit = group.expand_dims("leaps"), fit.expand_dims("leaps")
        for procedure in group.procedure.values:
            own = group.sel(procedure=procedure)
            way = "" if own.sizes["leaps"] == 1 else f", {named({'leaps': int(own.leaps[-1])})}"
            series(
                axes,
                own.d,
                own.isel(leaps=-1),
                "slope",
                "d",
                label=procedure + way,
                shaded=True,
                color=COLOURS[procedure],
            )
            if own.sizes["leaps"] > 1 and own.leaps[0] == 0:
                estimates(axes, own.d, own.sel(leaps=0), "slope", procedure, label=f"{procedure}, exact SGD")
            axes.axhline(
                float(fit.theory_exponent.sel(procedure=procedure).max()), color=COLOURS[procedure], linestyle=":"
            )
        if fit.theory_exponent.notnull().any():
            axes.plot([], [], ":", color=REFERENCE, label="theory")
        log_axes(axes, used_values(fit, "d"), "dimension $d$", "local slope", log_y=False)
        legend(axes)
    caption = (
        f"The slope of log samples against log d, over the sizes within a factor {WINDOW} of d and within a quarter of "
        "their range in log d."
    )
    yield Drawing("local_slope", figure, f"{caption} {provenance(study, cube[''])}")
