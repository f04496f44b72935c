"""Verdicts on the fitted powers of d."""

import numpy as np
import xarray as xr

from ...config.values import exactly
from ...engines.settings import RunSettings
from ...estimates.bootstrap import RESAMPLE
from ...estimates.findings import Findings, estimate
from ...estimates.power_laws import power_law
from ...estimates.verdicts import ONE_DRAW, POWER
from ..premises import EVIDENCE, FIGURE_1, HAS_A_THEOREM, THEOREM
from . import control
from .claims import judge
from .runs import Runs
from .scaling import PUBLISHED, PUBLISHED_SIZES, fit_group, log_factor
from .two_steps import TwoSteps, is_bent

PUBLISHED_SEEDS = 10


def _logarithms(run: RunSettings) -> float:
    return float(log_factor(xr.Dataset({"d": float(run.d), "r": run.r, "p": run.link.p, "damping": run.damping})))


def recovery_steps(runs: Runs) -> TwoSteps:
    damping = runs.cube.damping
    damped = f" with A = {exactly(float(damping))}" if not damping.ndim and damping else ""
    premises = (HAS_A_THEOREM, *THEOREM, *EVIDENCE)
    return TwoSteps(
        "Theorem 3.2", f"time{damped}", control.recovery, _logarithms, f"log-corrected time{damped}", premises
    )


def against_theory(runs: Runs) -> Findings:
    """The log-corrected power is that of 1 / (eta gamma^(p-2)), so this also tests the theorem's finer form."""
    fit, steps = fit_group(runs), recovery_steps(runs)
    group, findings = steps.findings(runs, control.recovery_against_flow(runs)[0], {"d": fit.theory_exponent})
    for source, notion, concerns in (
        ("Theorem 3.2", "a direction", lambda own: (own.p != 2).any() and not is_bent(own)),
        ("Theorem 3.7", "the subspace", lambda own: (own.p == 2).all()),
    ):
        findings += judge(
            runs,
            fit,
            "corrected_exponent",
            source=source,
            statement=f"Power of d in the log-corrected {steps.subject} to recover {notion}",
            rule=POWER,
            prediction=fit.theory_exponent,
            premises=steps.premises,
            concerns=concerns,
        )
    return findings + Findings({"powers": group})


def _other_sizes(runs: xr.Dataset) -> str | None:
    sizes = runs.d.values[(runs.status != "unused").any("seed").values]
    # Logarithms bend the slope, so it depends on the range.
    return (
        None if (sizes[0], sizes[-1]) == PUBLISHED_SIZES else "its powers are for d = {} to {}".format(*PUBLISHED_SIZES)
    )


def _ten_seed_median(pool: np.ndarray, ratios: np.ndarray, d: int, count: int) -> np.ndarray:
    """Many medians of ten times, each a flow's from a fresh start times some run's ratio to its own flow."""
    generator, pool, ratios = np.random.default_rng(d), pool[~np.isnan(pool)], ratios[~np.isnan(ratios)]
    if not len(ratios):
        return np.full(count, np.nan)
    # The ratios are a sample too, so each median draws from a resample of them.
    resamples = generator.choice(ratios, (count, len(ratios)))
    drawn = np.take_along_axis(resamples, generator.integers(len(ratios), size=(count, PUBLISHED_SEEDS)), 1)
    return np.median(generator.choice(pool, drawn.shape) * drawn, axis=1)


def _beside_published(fit: xr.Dataset) -> str:
    if fit.exponent.dims != ("procedure",) or fit.exponent.isnull().any():
        return ""
    powers = (
        f"{estimate(fit.sel(procedure=name), 'exponent')} if {name} (published: {PUBLISHED[name]})"
        for name in fit.procedure.values
    )
    return f"The samples to recovery grow as d to the power {', '.join(powers)}."


def against_figure_1(runs: Runs) -> Findings:
    """Each published power is one draw of a ten-seed estimate, so it is held against the spread of those."""
    cube, (controls, pool) = runs.cube, control.controls_and_pool(runs, control.recovery)
    medians = xr.apply_ufunc(
        _ten_seed_median,
        pool.rename(seed="start"),
        cube.recovery_samples / controls,
        cube.d,
        kwargs={"count": runs.bootstrap.resamples + 1},
        input_core_dims=[["start"], ["seed"], []],
        output_core_dims=[[RESAMPLE]],
        vectorize=True,
    )
    slopes = power_law(cube.d, medians, runs.used, "d")[0]
    published = cube.procedure.copy(data=[PUBLISHED[name] for name in cube.procedure.values])
    group = xr.Dataset(runs.interval(slopes, "ten_seeds") | {"ten_seeds": slopes.median(RESAMPLE, skipna=False)})
    group["share_below_published"] = (slopes < published).mean(RESAMPLE).where(group.ten_seeds.notnull())
    verdicts = judge(
        runs,
        group,
        "ten_seeds",
        source="Figure 1",
        statement="The published power of d, against the spread of ten-seed fits",
        rule=ONE_DRAW,
        prediction=published,
        premises=(FIGURE_1, *EVIDENCE),
        objects=_other_sizes,
    )
    answer = _beside_published(fit_group(runs)) if verdicts.claims else ""
    return Findings({"published": group}, answer=answer) + verdicts
