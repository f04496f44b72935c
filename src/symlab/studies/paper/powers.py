"""Verdicts on the fitted powers of d and of r."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

import symlab
from symlab import Answer, Finding, Interval, Runs, Settings
from symlab.theory import (
    DIRECTIONAL,
    EVIDENCE,
    FIGURE_1,
    HAS_A_THEOREM,
    HERMITE,
    THEOREM,
    Premise,
    flow_controls,
    listed,
    log_corrected,
    log_factor,
    predicted_exponent,
    to_recovery,
)

from .scaling import PUBLISHED, PUBLISHED_SIZES, published_power
from .shared import POWER, claim
from .two_steps import TwoSteps, is_bent

PUBLISHED_SEEDS = 10


def _logarithms(run: Settings) -> float:
    return float(log_factor(xr.Dataset({"d": float(run.d), "r": run.r, "p": run.link.p, "damping": run.damping})))


def _steps(runs: Runs) -> TwoSteps:
    damping = runs.cube.damping
    time = f"time with A = {symlab.Number(float(damping))}" if not damping.ndim and damping else "time"
    premises = (HAS_A_THEOREM, *THEOREM, *EVIDENCE)
    return TwoSteps(
        "Theorem 3.2", "recovery_samples", time, to_recovery, _logarithms, f"log-corrected {time}", premises
    )


@symlab.analysis(needs=[HERMITE])
def powers(runs: Runs) -> Iterator[Finding]:
    """Verdicts on the powers of d (Theorems 3.2 and 3.7)."""
    steps, theory, power = _steps(runs), runs.groups["fit"].theory_exponent, runs.stored("fit", "corrected_exponent")
    yield from steps.findings(runs, {"d": theory})
    quadratic = ((runs.cube.p == 2) | ~runs.used).all("d")
    for source, notion, series in (
        ("Theorem 3.2", "a direction", ~quadratic & ~is_bent(runs)),
        ("Theorem 3.7", "the subspace", quadratic),
    ):
        statement = f"Power of d in the log-corrected {steps.subject} to recover {notion}"
        yield power.judge(theory, within=POWER, claim=claim(source, statement, *steps.premises), series=series)


@symlab.analysis(needs=[HERMITE, listed("r")])
def rank(runs: Runs) -> Iterator[Finding]:
    """A joint fit of the powers of d and r."""
    cube, fits = runs.cube, dict[str, Interval]()
    for prefix, medians in (("", runs.median()), ("corrected_", log_corrected(runs))):
        fits |= {f"{prefix}power_of_{own}": medians.power(own, beside=other) for own, other in (("d", "r"), ("r", "d"))}
    yield fits
    columns = {name.replace("corrected", "log-corrected").replace("_", " "): power for name, power in fits.items()}
    yield runs.table("the powers of d and r", columns, name="joint_exponents")
    predictions = {"d": xr.apply_ufunc(predicted_exponent, cube.p, vectorize=True), "r": cube.procedure == "untied"}
    yield from _steps(runs).findings(runs, predictions)
    for name, prediction in predictions.items():
        statement = f"Log-corrected power of {name}, fitted jointly over d and r"
        needs = "three values each of d and r, with finite medians above zero"
        theorem = claim("Theorem 3.2", statement, DIRECTIONAL, *THEOREM, *EVIDENCE, needs=needs)
        yield fits[f"corrected_power_of_{name}"].judge(
            prediction, within=POWER, claim=theorem, series=~is_bent(runs, "d", "r")
        )
    caption = "Median samples to recovery against r, at each d."
    yield runs.median().plot("r", hue="procedure", label="samples to recovery", caption=caption, log="xy")


def _ten_seed_medians(pool: np.ndarray, ratios: np.ndarray, d: int, count: int) -> np.ndarray:
    """Many medians of ten times, each a flow's from a fresh start times some run's ratio to its own flow."""
    generator, pool, ratios = np.random.default_rng(d), pool[~np.isnan(pool)], ratios[~np.isnan(ratios)]
    if not len(ratios):
        return np.full(count, np.nan)
    # The ratios are a sample too, so each median draws from a resample of them.
    resamples = generator.choice(ratios, (count, len(ratios)))
    drawn = np.take_along_axis(resamples, generator.integers(len(ratios), size=(count, PUBLISHED_SEEDS)), 1)
    return np.median(generator.choice(pool, drawn.shape) * drawn, axis=1)


@symlab.analysis(needs=[HERMITE])
def published(runs: Runs) -> Iterator[Finding]:
    """Verdicts on the exponents of the paper's Figure 1."""
    cube, (controls, pool), theirs = runs.cube, flow_controls(runs), published_power(runs)
    draws = xr.apply_ufunc(
        _ten_seed_medians,
        *(pool.rename(seed="start"), cube.recovery_samples / controls, cube.d, runs.resamples + 1),
        input_core_dims=[["start"], ["seed"], [], []],
        output_core_dims=[["draw"]],
        vectorize=True,
    )
    # Each published power is one draw of a ten-seed estimate, so it is held against the spread of those.
    slopes = runs.median().apply(lambda _: draws).power("d")
    spread = Interval.between(slopes.draws.median("draw", skipna=False), *slopes.interval(), runs=runs)
    yield {
        "ten_seeds": spread,
        "share_below_published": (slopes.draws < theirs).mean("draw").where(spread.value.notnull()),
    }
    sizes = cube.d.values[runs.used.any([name for name in runs.used.dims if name != "d"]).values]
    # Logarithms bend the slope, so it depends on the range.
    same_sizes = Premise(
        lambda _: (sizes[0], sizes[-1]) == PUBLISHED_SIZES, "its powers are for d = {} to {}".format(*PUBLISHED_SIZES)
    )
    statement = "The published power of d, against the spread of ten-seed fits"
    yield (verdicts := spread.judge(covers=theirs, claim=claim("Figure 1", statement, FIGURE_1, *EVIDENCE, same_sizes)))
    ours = runs.stored("fit", "exponent")
    if verdicts.rows and ours.value.dims == ("procedure",) and ours.value.notnull().all():
        parts = (
            f"{one:.2f} if {at['procedure']} (published: {PUBLISHED[at['procedure']]})" for at, one in ours.series()
        )
        yield Answer(f"The samples to recovery grow as d to the power {', '.join(parts)}.")
