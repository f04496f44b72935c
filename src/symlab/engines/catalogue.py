"""Every engine: which settings it takes, what it costs, and how to build it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..config.values import exactly
from ..errors import SettingsError
from ..lazy import lazily
from ..store.provenance import INPUT_FREE_KERNEL, LITERAL_KERNEL, SEEDS_KERNEL, draws_of
from . import costs, limits
from .engine import BESIDE_THE_PATH, Engine
from .in_torch import planning
from .limits import MAX_MEGABYTES
from .narrow import fits_seed_lanes, stays_with_chains
from .settings import BASICS, DEFAULTS, FORMULAS, IN_PYTHON, MAX_TUNED_R, OPEN_MODEL, STARTS, RunSettings
from .shells import can_compress
from .spellings import in_papers_terms
from .written import label_of

if TYPE_CHECKING:
    from ..model import reduction
    from . import compiled, flow, reduced, reduced_general, seed_lanes, time_lanes
    from .in_torch import engine as in_torch
    from .ode import integration
else:
    (integration,) = lazily(f"{__package__}.ode", "integration")
    (reduction,) = lazily("symlab.model", "reduction")
    (in_torch,) = lazily(f"{__package__}.in_torch", "engine")
    compiled, flow, reduced, reduced_general, seed_lanes, time_lanes = lazily(
        __package__, "compiled", "flow", "reduced", "reduced_general", "seed_lanes", "time_lanes"
    )

LARGE_BATCH = 64


_PACED = BASICS | {"step_size"}  # An engine that steps by `eta` follows either key.
_VARIATIONS = frozenset({"shifts", "noise", "batch", "loss=squared"})
GENERAL_MODEL = frozenset(
    {"width", "group", "activation", "orbits", "support", "imperfection", "student_r", "student_group", "readout_rate"}
)
OPTIMISERS = frozenset({"weights=free", "momentum", "repeats"})


def _too_wide(run: RunSettings) -> str | None:
    if (megabytes := engine_for(run).megabytes(run)) <= MAX_MEGABYTES:
        return None
    return (
        f"d = {run.d}, r = {run.r}, width = {run.width}, batch = {run.batch}: a run would need about "
        f"{megabytes / 1000:.0f} GB, and the limit is {MAX_MEGABYTES // 1000}. Lower one of them."
    )


def _windows_pay(run: RunSettings) -> bool:
    """Past the limit, more rounds and replayed blocks eat the gain. Float32 cannot square the tiniest steps."""
    limit = 0.01 if run.plain else 0.04
    return run.spectrum_suffices and run.r <= MAX_TUNED_R and 1e-13 < run.window_feedback < limit


def _spares_inputs(run: RunSettings) -> bool:
    """Whether the step without inputs can train a run, and more cheaply than literal steps."""
    if WITHOUT_INPUTS.lacks(run) or planning.input_free_megabytes(run) > max(MAX_MEGABYTES, AMBIENT.megabytes(run)):
        return False
    return AMBIENT.megabytes(run) > MAX_MEGABYTES or planning.input_free_seconds(run) < planning.literal_seconds(run)


def _torch_pays(engine: Engine, run: RunSettings) -> bool:
    """A step in torch has a fixed cost, which only a large batch repays. The paper's own chains stay quicker."""
    if run.batch < LARGE_BATCH or run.in_spectrum or engine.lacks(run):
        return False
    if not SEED_LANES.lacks(run) and SEED_LANES.suits(run):
        return False
    rival = BLOCKS if can_compress(run) else UNCOMPRESSED
    return engine.seconds_per_sample(run) < rival.seconds_per_sample(run) and engine.megabytes(run) <= MAX_MEGABYTES


AMBIENT = Engine(
    name="ambient",
    called="the ambient engine",
    version=1,
    module="in_torch.engine",
    build=lambda run, problem, at: in_torch.literal(run, problem, at.device, at.inputs),
    seconds_per_sample=planning.literal_seconds,
    megabytes=planning.literal_megabytes,
    follows=BASICS | _VARIATIONS | GENERAL_MODEL | OPTIMISERS | OPEN_MODEL,
    suits=lambda run: not run.compiled,
    limits=(limits.too_large,),
    kernel="autograd",
    has_weights=True,
)
COMPILED_AMBIENT = replace(
    AMBIENT,
    called="the compiled ambient engine",
    module="compiled",
    build=lambda run, problem, _: compiled.CompiledSGD(run, problem),
    seconds_per_sample=costs.compiled_ambient,
    megabytes=lambda run: (
        450 + 8e-6 * run.d * (max(run.directions, run.shifts_used) * (8 + run.width) + 200 * run.width)
    ),
    follows=BASICS
    | _VARIATIONS
    | GENERAL_MODEL
    | OPTIMISERS
    | (OPEN_MODEL - IN_PYTHON - {"optimiser=muon"})
    | {"link=code"},
    suits=lambda run: run.compiled,
    limits=(limits.too_large, limits.student_in_python),
    kernel="",
)
FLOW = Engine(
    name="flow",
    called="the flow",
    version=1,
    module="flow",
    build=lambda run, problem, _: flow.PopulationFlow(run, problem.geometry()),
    seconds_per_sample=lambda run: 0.1 * run.width / run.typical_samples,
    megabytes=lambda run: 300 + 8e-5 * run.d,
    follows=_PACED | {"shifts", "batch"},
    unaffected_by=BESIDE_THE_PATH | {"noise"},
    suits=lambda run: run.spectrum_suffices,
    limits=(limits.too_fast,),
    comes_to_rest=True,
)
BLOCK_FLOW = replace(
    FLOW,
    build=lambda run, problem, _: flow.PopulationFlow(run, reduction.Reduction.of(problem, *run.frame)),
    megabytes=costs.reduction_megabytes,
    follows=FLOW.follows | GENERAL_MODEL,
    suits=lambda _: True,
    limits=(limits.too_fast, _too_wide),
)
ODE = Engine(
    name="ode",
    called="the ODE",
    version=1,
    module="ode.integration",
    build=lambda run, problem, _: integration.LimitODE(run, problem),
    seconds_per_sample=costs.ode,
    megabytes=lambda run: 500 + 4e-4 * costs.ode_numbers(run) + 3e-5 * run.d * (run.directions + run.width),
    follows=(BASICS | GENERAL_MODEL | FORMULAS | STARTS)
    | {"noise", "batch", "loss=squared", "weights=free", "step_size", "schedule", "weight_decay", "bias"}
    | {"strengths", "teacher_scale", "output_scale", "covariance", "student_support"},
    limits=(limits.too_many_equations,),
)
BLOCKS = Engine(
    name="reduced",
    called="the reduced engine",
    version=1,
    module="compiled",
    build=COMPILED_AMBIENT.build,
    seconds_per_sample=costs.blocks,
    megabytes=costs.reduction_megabytes,
    follows=COMPILED_AMBIENT.follows,
    suits=lambda run: can_compress(run) and not limits.student_in_python(run),
    limits=(_too_wide,),
)
UNCOMPRESSED = replace(
    BLOCKS,
    seconds_per_sample=costs.compiled_ambient,
    megabytes=costs.uncompressed_megabytes,
    suits=lambda run: not limits.student_in_python(run),
    limits=(limits.too_long,),
)
GENERAL_CHAIN = replace(
    BLOCKS,
    module="reduced_general",
    build=lambda run, problem, _: reduced_general.GeneralChain(run, problem.geometry()),
    seconds_per_sample=costs.general_chain,
    megabytes=lambda run: 300 + 8e-6 * (10 * run.d + 2 * min(run.r, MAX_TUNED_R) ** 2 + 400 * run.r),
    follows=_PACED | _VARIATIONS,
    unaffected_by=BESIDE_THE_PATH | {"prediction_error"},
    suits=lambda run: run.spectrum_suffices,
    limits=(),
)
TUNED_CHAIN = replace(
    GENERAL_CHAIN,
    build=lambda run, problem, _: reduced.ReducedChain(run, problem.geometry()),
    seconds_per_sample=costs.tuned_chain,
    follows=_PACED,
    unaffected_by=BESIDE_THE_PATH,
    suits=lambda run: run.spectrum_suffices and run.r <= MAX_TUNED_R,
)
TIME_LANES = replace(
    GENERAL_CHAIN,
    module="time_lanes",
    build=lambda run, problem, _: time_lanes.TimeLanes(run, problem.geometry()),
    seconds_per_sample=costs.time_lanes,
    follows=_PACED | {"shifts", "noise", "loss=squared"},
    suits=_windows_pay,
    kernel="windows",
)
SEED_LANES = replace(
    BLOCKS,
    module="seed_lanes",
    build=lambda run, problem, _: seed_lanes.SeedLane(run, problem),
    seconds_per_sample=costs.seed_lanes,
    follows=(_PACED | GENERAL_MODEL | FORMULAS | STARTS) - {"start_scale"}
    | OPTIMISERS
    | {"noise", "batch", "loss=squared", "strengths", "teacher_scale", "output_scale"},
    suits=lambda run: not stays_with_chains(run) and fits_seed_lanes(run),
    kernel=SEEDS_KERNEL,
    abreast=8,
)
LITERAL_STEPS: Engine = replace(
    AMBIENT,
    name="reduced",
    called="the reduced engine",
    suits=lambda run: not _spares_inputs(run),
    limits=(_too_wide,),
    goes_first=lambda run: _torch_pays(LITERAL_STEPS, run),
    kernel=LITERAL_KERNEL,
    has_weights=False,
)
WITHOUT_INPUTS: Engine = replace(
    LITERAL_STEPS,
    build=lambda run, problem, at: in_torch.without_inputs(run, problem, at.device),
    seconds_per_sample=planning.input_free_seconds,
    megabytes=planning.input_free_megabytes,
    follows=AMBIENT.follows - {"data", "repeats"},
    suits=_spares_inputs,
    goes_first=lambda run: _torch_pays(WITHOUT_INPUTS, run),
    kernel=INPUT_FREE_KERNEL,
)
# A leap follows the drift of plain SGD on the sphere under the correlation loss, and stands for single samples.
LEAPING_CHAIN = replace(
    GENERAL_CHAIN,
    called="a leap",
    follows=_PACED | {"leaps", "shifts", "noise"},
    suits=lambda run: run.leaps > 0 and run.spectrum_suffices,
    limits=(limits.too_few_leaps,),
)
LEAPING_BLOCKS = replace(
    BLOCKS,
    called="a leap",
    follows=LEAPING_CHAIN.follows | GENERAL_MODEL,
    suits=lambda run: run.leaps > 0,
    limits=(limits.too_few_leaps, _too_wide),
)

ENGINES = (
    *(TIME_LANES, SEED_LANES, TUNED_CHAIN, GENERAL_CHAIN, BLOCKS, UNCOMPRESSED, WITHOUT_INPUTS, LITERAL_STEPS),
    *(LEAPING_CHAIN, LEAPING_BLOCKS),
    *(AMBIENT, COMPILED_AMBIENT),
    *(FLOW, BLOCK_FLOW, ODE),
)
"""A run gets the first of its name that takes it, so the more general ones come later."""

ENGINE_VERSIONS = dict(sorted({engine.name: engine.version for engine in ENGINES}.items()))
_INSTEAD = {"prediction_error": "It is for one weight in the paper's model. Use error_curve: true."}


def _spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else exactly(label_of(value))


def _remedy(run: RunSettings, key: str) -> str:
    """Name an engine that takes a setting: one that takes the whole run, if there is one."""
    for engine in ENGINES:
        for changes in ({}, {"leaps": 0}, {"compiled": False}):
            other = replace(run, **changes)
            if key not in changes and not engine.lacks(other) and engine.suits(other):
                ways = (f" with {name}: {_spelt(DEFAULTS[name])}" for name in changes)
                return f"Use engine: {engine.name}{''.join(ways)}."
    if key in _INSTEAD:
        return _INSTEAD[key]
    takers = [engine for engine in ENGINES if key not in engine.lacks(run) and engine.lacks(run)]
    if not takers:
        return "No engine does. Leave it out."
    nearest = min(takers, key=lambda engine: len(engine.lacks(run)))
    return f"Use engine: {nearest.name}, and leave out {' and '.join(f'`{each}`' for each in nearest.lacks(run))}."


def _trains_twin(twin: RunSettings, kernel: str | None) -> Engine:
    """The engine of a run in the paper's model, for the same run in another spelling."""
    own = engine_for(twin, kernel)
    return replace(
        own,
        build=lambda _, problem, at: own.build(twin, problem, at),
        seconds_per_sample=lambda _: own.seconds_per_sample(twin),
    )


def engine_for(run: RunSettings, kernel: str | None = None) -> Engine:
    """The engine that trains a run. If none of its name does, the refusal names one that would.

    To carry a stored run on, or to compute it again, give its `kernel`. The engine then draws as that one did.
    """
    if (twin := in_papers_terms(run)) and kernel not in (INPUT_FREE_KERNEL, LITERAL_KERNEL):
        return _trains_twin(twin, kernel)
    named = [engine for engine in ENGINES if engine.name == run.engine]
    for engine in named if kernel is not None else ():
        same_draws = draws_of(engine.kernel) == draws_of(kernel)
        if same_draws and not engine.lacks(run) and (draws_of(kernel) or engine.suits(run)):
            return engine
    for engine in (*(each for each in named if each.goes_first(run)), *named):
        if not engine.lacks(run) and engine.suits(run):
            return engine
    widest = next(engine for engine in reversed(named) if engine.suits(run))
    key = max(widest.lacks(run), key=lambda each: sum(each in engine.lacks(run) for engine in named))
    raise SettingsError(f"{key} = {_spelt(getattr(run, key))}: {widest.called} does not take it. {_remedy(run, key)}")
