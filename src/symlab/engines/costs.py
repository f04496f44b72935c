"""Seconds a sample for each engine. They only forecast, order, group and size jobs.

They lie midway between a slow and a fast server's. `make bench` prints each forecast beside the time that it measures.
"""

import math

from .keys import HIT_NOTIONS
from .settings import AMBIENT_BLOCK, RunSettings
from .shells import can_compress, shells_of
from .written import label_of

RUN_SECONDS = 0.015
"""To record and store a run, however short."""
_TICK = 0.55e-9


def block_size(run: RunSettings) -> float:
    """The mean number of rows in a site's block, roughly. It is at most 2 in a commutative group."""
    group, sites = run.frame
    return min(
        sites, 2 if group.family in ("cyclic", "torus") else 1 if group.negates else 0.5 * group.order / sites + 1
    )


def _columns(run: RunSettings, samples: float) -> tuple[float, float]:
    """The numbers in a reduced vector after so many samples of a block, and those of them that are the teacher's."""
    sites, teachers = run.frame[1], run.directions if run.imperfection or run.frame[1] == 1 else run.orbits
    whole, taught = (sites * block_size(run) * count for count in (teachers + run.moving_vectors + samples, teachers))
    if run.covariance:
        shells, rest = shells_of(run)
        whole, taught = (len(shells) * count + len(rest) * run.teacher.group.sites for count in (whole, taught))
    return min(whole, run.d), min(taught, run.d)


def reduction_megabytes(run: RunSettings) -> float:
    (whole, taught), vectors = _columns(run, run.block_samples), run.width + run.orbits
    pulls = run.directions * max(run.shifts_used, 1) ** bool(run.imperfection and not run.exact)
    literal = run.d * (2 * vectors + 4 * run.directions * bool(run.imperfection) + 4)
    own = whole * (2 * (run.moving_vectors + 8) + run.block_samples + run.batch + 4 * pulls)
    return 300 + 8e-6 * (literal + own + 4 * pulls * taught + run.batch * run.frame[1] * 4 * (run.width + 8))


def uncompressed_megabytes(run: RunSettings) -> float:
    vectors = 7 * (run.width + 8) + 6 * (run.directions + 8) + run.batch * (1 + run.shifts_used) + AMBIENT_BLOCK
    return 300 + 8e-6 * run.d * (vectors + 2 * (run.training_rows or 0))


def shard_bytes(run: RunSettings) -> float:
    """The bytes of a shard that grow with the settings."""
    in_full = run.engine == "ambient" or not can_compress(run)
    whole = run.d if in_full else 2 * run.r if run.in_spectrum else _columns(run, run.block_samples)[0]
    per_direction = run.keep_overlaps + len(run.rho) * (run.recovery in HIT_NOTIONS)
    gram = run.gram * 100 * (run.directions + run.width) ** 2
    return 8 * (gram + whole * run.moving_vectors + per_direction * run.width * run.directions)


def overhead(run: RunSettings, samples: float) -> float:
    """To set a run up, to measure its network along the way, and to store it."""
    if run.in_spectrum and not run.reads_network:
        return RUN_SECONDS
    setup = _TICK * (run.d * (run.width + run.orbits) * (20 + run.frame[1] / 8 + run.width) + run.directions**3 / 4)
    looks = math.log10(samples + 10) * (96 if run.recovery == "error" else 12) + 30
    terms = 200 if label_of(run.student.activation) == "tanh" else 1
    look = 2e-4 * (1 + run.width / 4) + 30 * _TICK * terms * run.width * run.r * (run.width + run.orbits)
    if run.curve_every and run.recovery != "error":
        looks = samples / max(run.curve_every, run.batch) + 2
    if run.data or not run.error_is_exact:
        vectors = run.directions + run.width * run.student.symmetry.order
        each = run.training_rows * run.d / 8 if run.data else 0
        look += _TICK * vectors * (each + (not run.error_is_exact) * run.test_samples * (15 + vectors / 16))
    return RUN_SECONDS + setup + looks * look * (len(run.measured) + (run.recovery == "error"))


def ode_numbers(run: RunSettings) -> int:
    """The numbers in the ODE's state, roughly, and in its table of the student's group."""
    rows, shells = run.width * run.sites_apart, 1 if run.covariance is None else len(set(run.variances))
    taught = min(run.directions * run.sites_apart, run.d // run.sites_apart)
    return shells * rows * (rows + taught) + (run.student.group.order * run.sites_apart) ** 2 // 16


def ode(run: RunSettings) -> float:
    """The solver takes about one stride in the time that a weight needs to relax."""
    units = run.width * run.student.group.order
    velocity = 3e-4 + _TICK * (30 * ode_numbers(run) + 5e4 * (units + run.directions) + 30 * min(units**4, 2**20))
    relaxing = min(run.actual_step_size * run.output_factor**2 * units, 1) / run.batch
    return 12 * velocity * min(relaxing, 100 / run.typical_samples if run.has_theory else 1)


def _compiled(run: RunSettings, numbers: float, taught: float, products: float, entries: float) -> float:
    """Seconds a sample, from a vector's numbers, the teacher's share of them, and a weight's products and entries."""
    copies = run.student.group.order
    group = run.width * (30 + entries * (1 + copies / 8)) if copies > 1 else 0
    step = math.ceil(run.width / 8) * (40 + (1.5 + bool(run.momentum)) * numbers + 1.2 * products) + group
    in_python = 1500 if "link=code" in run.departures else 0
    return 1.7 * _TICK * (80 + in_python + numbers + taught * (1 + run.directions / 16) + run.repeats * step)


def compiled_ambient(run: RunSettings) -> float:
    extra_passes = 10 * ("optimiser=adam" in run.departures) + 3 * (not can_compress(run) and not run.data)
    products = run.d * (run.shifts_used + extra_passes / run.batch)
    return _compiled(run, run.d, 0 if run.data else run.d, products, run.shifts_used)


def blocks(run: RunSettings) -> float:
    (numbers, taught), size = _columns(run, (run.block_samples + run.batch) / 2), block_size(run)
    pieces = len(shells_of(run)[0]) + 1 if run.covariance else 1
    step = _compiled(run, numbers, taught, 1.5 * numbers * size, pieces * run.frame[1] * size)
    return step * (min(2 * run.leaps * (1 + run.width) / run.typical_samples, 2) or 1)


def seed_lanes(run: RunSettings) -> float:
    """With every lane in use."""
    (numbers, taught), copies = _columns(run, 1), run.student.group.order
    entries = run.frame[1] * block_size(run)
    step = run.width * copies * (8 + entries / 4) + run.moving_vectors**2 * numbers * block_size(run) / 2
    return 0.4 * _TICK * (90 + 2 * numbers + run.directions * (3 + min(taught, 32) / 16) + run.repeats * step)


def general_chain(run: RunSettings) -> float:
    r, transforms = run.r, (3 if run.method.uses_group else 1.5) + 2 * bool(run.leaps)
    step = _TICK * transforms * (130 + min(11 * r + r**2 / 10, 4 * r * math.log2(r + 256)))
    return step * min(run.leaps / run.typical_samples or 1, 1)


def tuned_chain(run: RunSettings) -> float:
    r = run.r
    return _TICK * (114 + 5.4 * r + r**2 / 4.5 if run.method.uses_group else 56 + 1.4 * r + r**2 / 45)


def time_lanes(run: RunSettings) -> float:
    r = run.r
    window = 33 + 4 * r + r**2 / 15 + 8 * run.shifts if run.method.uses_group else 14 + 1.3 * r + r**2 / 80
    # Larger steps need more rounds, and bring a threshold within reach of more blocks.
    replays = 20 * run.window_feedback * (tuned_chain if run.plain else general_chain)(run)
    return _TICK * window * (1 + 4 * math.sqrt(run.window_feedback)) + replays
