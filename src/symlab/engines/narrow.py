"""Which runs seed lanes train. The rule reads the settings alone, so a run gets the same kernel on every machine.

They take up to 4 weights, free or on the sphere, with a fixed or trained readout. The optimiser must be SGD, with or
without momentum, and with either `repeats` or batches of up to 160. The group may have up to 128 sites, with 256 units
in all. The parts must be built in, or be formulas in one pre-activation without `sin`, `cos`, `tan`, `atan`, `floor`,
`ceil` or a fractional power other than a square root.

They leave to other kernels: schedules, weight decay, biases, `shifts`, a `covariance`, `data`, `start_scale`, and a d
so small that nothing is saved. One weight in the paper's model stays with its own chain at the paper's rate of 0.1 or
less, wherever windows pay, and for r above 24.
"""

from ..formulas import Formula
from ..formulas.functions import Tree
from ..model.blocks import blocks_of
from .settings import RunSettings

MAX_WIDTH = 4
"""A wider student fills the lanes of the network kernel with its own weights."""
MAX_BATCH = 160  # `kernels.seeds` draws this many samples at once
# These keep a kernel's machine code short enough to compile in a second or two.
MAX_SITES, MAX_UNITS, MAX_PRODUCTS = 128, 256, 6000
MAX_TAUGHT = 256
PAPERS_RATE, MAX_PLAIN_R = 0.1, 24

_ONE_AT_A_TIME = {"sin", "cos", "tan", "atan", "floor", "ceil"}


def _takes_vectors(tree: Tree) -> bool:
    match tree:
        case ("^", base, float(power)):
            return (power == 0.5 or power in range(-32, 33)) and _takes_vectors(base)
        case ("^", *_):
            return False
        case (name, *arguments):
            return name not in _ONE_AT_A_TIME and all(map(_takes_vectors, arguments))
    return True


def _is_small(run: RunSettings) -> bool:
    """Whether its kernel is short, and d leaves each block some channels that no vector uses."""
    group, sites = run.frame
    if sites > MAX_SITES or run.width * run.student.group.order * run.repeats > MAX_UNITS:
        return False
    teachers, vectors = run.directions if run.imperfection or sites == 1 else run.orbits, run.moving_vectors
    sizes = [rows.stop - rows.start for rows in blocks_of(group, sites).rows]
    columns = teachers + vectors + run.width
    products = run.repeats * vectors**2 * columns * sum(size**3 for size in sizes)
    taught = teachers * sum(size**2 for size in sizes)
    return products <= MAX_PRODUCTS and taught <= MAX_TAUGHT and max(sizes) * columns <= run.d // sites


def fits_seed_lanes(run: RunSettings) -> bool:
    parts = (run.link, run.student.activation, run.loss_formula)
    if run.joint_link or not all(_takes_vectors(part.tree) for part in parts if isinstance(part, Formula)):
        return False
    if run.weights == "free" and "n" in getattr(run.student.activation, "variables", ()):
        return False
    one_step_a_batch = run.batch == 1 or run.repeats == 1
    return run.width <= MAX_WIDTH and run.batch <= MAX_BATCH and one_step_a_batch and _is_small(run)


def stays_with_chains(run: RunSettings) -> bool:
    """The paper's own runs keep their draws, and so their published counts. At a high rank its chain is the faster."""
    if not run.in_spectrum or run.batch > 1:
        return False
    at_papers_pace = run.eta <= 1.001 * PAPERS_RATE * run.d**-run.default_rate_power
    return at_papers_pace or (run.plain and run.r > MAX_PLAIN_R)
