"""A local student needs as many times the tied one's samples as there are positions."""

from compare import comparison, evenly, swept

import symlab


@symlab.analysis
def filters(runs):
    runs = swept(runs)
    sgd, tied = runs.sel(engine="reduced"), runs.sel(engine="ode", procedure="tied", width=1)
    error = sgd.mean(evenly(sgd.cube.curve_error, "time", 0.5))
    limit = tied.mean(evenly(tied.cube.curve_error, "time", 0.5)).value
    plot = error.plot("time", marks="points", label="test error", xlabel="samples / ($D$ width)", log="y")
    yield plot.guide(limit, label="the tied student's ODE")
    yield comparison(sgd, "E", error.sel(time=[2, 6]), limit.sel(time=[2, 6]), "tied ODE")
