"""The reduced engine for narrow students of any group: each run takes one lane of a kernel made for its design.

A vector has four lanes with AVX2, and eight with AVX-512. When a run ends, the next one takes its lane, and runs at
other rates and other d can share the lanes too. Lanes never exchange a number, so each run is stopped, carried on and
verified on its own. A *design* is a group, a width, an activation, a loss and an optimiser. Compiling its kernel takes
0.1 to 2 s, once on each machine.

The kernel takes the four steps of `spaces` for each sample, in fewer numbers. A block that the group only rotates is
treated as one complex row, so any commutative group has the cyclic group's Fourier reduction, whatever the activation.
Labels are float32.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..formulas import Formula
from ..kernels.draws import PADDING
from ..kernels.layout import Fence, aligned, padded_to
from ..kernels.seeds import training
from ..kernels.seeds.labels import trace_labels
from ..kernels.seeds.layout import ABSENT, DIRECTIONS_AT_ONCE, READOUT, ROW, SCALE, TINY, Block, Design, Goals, Lanes
from ..kernels.seeds.steps import trace_steps
from ..kernels.tracing.machine_code import address_of, vector_bytes
from ..model import compact
from ..model.blocks import mirrored_blocks
from ..model.groups import Group
from ..model.problem import Problem, unit
from ..model.reduction import Network, Reduction, span_of
from ..model.streams import stream_key
from .compiled_model import rule_of, zeros
from .dynamics import Goal
from .programs import program_of
from .settings import RunSettings
from .spaces import up


class _Kernel(NamedTuple):
    """Runs with equal kernels can train side by side."""

    steps: int
    labels: int
    directions: int
    lanes: int


@lru_cache(maxsize=16)
def _group_tables(frame: Group, sites: int, student: Group) -> tuple[list[bool], np.ndarray]:
    rotating = compact.rotating_blocks(blocks := mirrored_blocks(frame, sites), frame)
    return rotating, compact.table_of(blocks, student, rotating)


def _design(run: RunSettings, pieces: list[compact.Piece], table: np.ndarray) -> Design:
    activation, loss = run.student.activation, run.loss_formula
    assert loss is not None
    return Design(
        blocks=tuple(Block(len(piece.starts[0]), piece.directions.shape[2], piece.is_complex) for piece in pieces),
        table=table,
        width=run.width,
        activation=program_of(activation.given({"n": 1}) if isinstance(activation, Formula) else activation, "u", "n"),
        loss=program_of(Formula(("neg", loss.tree)), "f", "y"),
        tied=run.method.shares_weights,
        sphere=run.weights == "sphere",
        trains_readout=bool(run.readout_rate),
        has_momentum=bool(run.momentum),
        batch=run.batch,
        repeats=run.repeats,
    )


def _scatter(numbers: np.ndarray, places: np.ndarray, matrices: np.ndarray) -> None:
    """Write the real and the imaginary parts of some matrices at their places, along the last axis of `numbers`."""
    known = places != ABSENT
    numbers[..., places[known]] = np.stack([matrices.real, matrices.imag], -1)[..., known]


def _teacher(run: RunSettings, features: np.ndarray) -> np.ndarray:
    rows = np.column_stack([run.teacher_factor * run.feature_strengths.repeat(run.r), features])
    # Spare directions are copies of the last, since a link may not be finite at 0. They have no share.
    rows = np.pad(rows, [(0, -len(rows) % DIRECTIONS_AT_ONCE), (0, 0)], "edge")
    rows[len(features) :, 0] = 0
    return np.append(run.noise, rows.reshape(-1, DIRECTIONS_AT_ONCE, rows.shape[1]).swapaxes(1, 2))


def _lookout(features: np.ndarray) -> np.ndarray:
    directions, (count, taught) = unit(features), features.shape
    return padded_to(np.vstack([directions, span_of(directions)]).T, up(taught, 4), up(count + min(count, taught), 8))


class SeedLane:
    """Exact. Lanes never exchange a number, so a run's path is the same alone and beside any others."""

    def __init__(self, settings: RunSettings, problem: Problem) -> None:
        self.settings = settings
        self.reduction = Reduction.of(problem, *settings.frame).in_frame(mirrored_blocks(*settings.frame))
        rotating, table = _group_tables(*settings.frame, settings.student.group)
        whole_orbits = settings.frame[0].order > 1 and not settings.imperfection
        self.pieces = compact.pieces_of(self.reduction, rotating, settings.r if whole_orbits else 1)
        self.design = design = _design(settings, self.pieces, table)
        self.places = places = design.places
        self.state, features = np.zeros(places.state_rows), np.zeros((settings.directions, places.taught))
        for piece, stack, sample in zip(self.pieces, places.stacks, places.inputs, strict=True):
            starts = np.vstack(list(piece.starts))
            _scatter(self.state, stack[: len(starts), : starts.shape[1]], starts)
            _scatter(features, sample[:, : piece.directions.shape[2]], piece.directions)
        self.teacher, self.lookout = _teacher(settings, features), _lookout(features)
        self.state[places.scalars[SCALE]] = 1 if design.sphere else 1 / (np.linalg.norm(problem.starts, axis=1) + TINY)
        self.state[places.scalars[READOUT]] = settings.signal.sign if problem.readout is None else problem.readout
        self.constants = [rule_of(settings)[1], settings.momentum, settings.output_factor, settings.readout_rate]
        self.key = stream_key(settings.d, settings.r, settings.seed, "lanes", settings.group)

        lanes, sizes = vector_bytes() // 8, (places.taught, places.normals, len(places.roots))
        labels = address_of(trace_labels, program_of(settings.link, "z"), *sizes)
        self.company = _Kernel(address_of(trace_steps, design, lanes), labels, settings.directions, lanes)
        self.seen: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def freedoms(self) -> list[int]:
        left = [self.reduction.channels - sample.shape[1] for sample in self.places.inputs]
        return [(left[at] - row) * (1 + self.pieces[at].is_complex) for at, row in self.places.roots]

    @cached_property
    def _bench(self) -> "_Bench":
        return _Bench(self)

    def advance_beside(self, others: Sequence["SeedLane"], goals: Sequence[Goal]) -> tuple[list[int], list[bool]]:
        return self._bench.advance([self, *others], goals)

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        return self.advance_beside([], [Goal(samples, until, fence)])[0][0]

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        if self.seen is None:
            anywhere = np.zeros((self.settings.width, self.settings.directions))
            self.advance(0, 0, Fence(anywhere, anywhere, 0))
        assert self.seen is not None
        return self.seen[0].copy(), self.seen[1].copy()

    @np.errstate(invalid="ignore", over="ignore")  # A run that has diverged is still asked for its readout.
    def network(self) -> Network:
        numbers, weights = np.append(self.state, 0), []  # The last one stands for every ABSENT place.
        for piece, stack in zip(self.pieces, self.places.stacks, strict=True):
            matrix = numbers[stack] @ [1, 1j] if piece.is_complex else numbers[stack[..., 0]]
            weights.append(matrix.reshape(self.design.vectors, -1, stack.shape[1])[: self.design.width])
        columns = max(stack.shape[1] for stack in self.places.stacks)
        both = (compact.real_rows(own, columns) for own in ([piece.directions for piece in self.pieces], weights))
        directions, weights_by_site = map(self.reduction.by_site, both)
        return Network(directions, weights_by_site, self.state[self.places.scalars[READOUT]])

    def save(self) -> np.ndarray:
        return self.state.copy()

    def restore(self, state: np.ndarray) -> None:
        self.state[:], self.seen = state, None


class _Bench:
    """The kernel's arrays, with a seat for each run. A run that keeps its seat keeps its draws."""

    def __init__(self, first: SeedLane) -> None:
        kernel, places, width = first.company, first.places, first.design.width
        size, slacks = kernel.lanes, places.state_rows + len(first.constants)
        self.lanes = Lanes(
            *(kernel.steps, kernel.labels, first.design.batch, places.normals),
            keys=np.zeros(size, np.int64),
            freedoms=np.zeros((size, len(places.roots)), np.int64),
            teachers=np.zeros((size, len(first.teacher)), np.float32),
            lookouts=zeros(size, *first.lookout.shape),
            drawn=np.full(size, -1),
            draws=aligned(np.zeros((size, (places.label + 1) * ROW + PADDING)), np.float32),
            offsets=np.zeros(size, np.int64),
            state=zeros(slacks + width * (1 + places.taught) + 4, size),
            scales=int(places.scalars[SCALE, 0]),
            slacks=slacks,
            taught=places.taught,
            overlaps=np.zeros((size, width, kernel.directions)),
            lengths=np.zeros((size, width)),
            spare=zeros(first.lookout.shape[1]),
        )
        counts, fences = np.zeros((2, size), np.int64), np.zeros((2, size, width, kernel.directions))
        self.goals = Goals(counts[0], counts[1], np.zeros(size, bool), fences[0], fences[1], np.zeros(size))
        self.seated: list[np.ndarray] = []  # each run's state, which stands for it without keeping it alive

    def _seat(self, members: Sequence[SeedLane]) -> None:
        lanes, rows = self.lanes, len(members[0].state)
        lanes.drawn[:], lanes.offsets[:] = -1, 0
        # An empty lane holds a weight that never moves, and never asks for a look.
        lanes.state[:], lanes.state[:rows] = 0, members[0].state[:, None]
        lanes.state[lanes.slacks : lanes.slacks + lanes.lengths.shape[1]] = np.inf
        for lane, member in enumerate(members):
            lanes.keys[lane], lanes.freedoms[lane] = member.key, member.freedoms
            lanes.teachers[lane], lanes.lookouts[lane] = member.teacher, member.lookout
            lanes.state[rows : lanes.slacks, lane] = member.constants
        self.seated = [member.state for member in members]

    def advance(self, members: Sequence[SeedLane], given: Sequence[Goal]) -> tuple[list[int], list[bool]]:
        lanes, goals, rows, count = self.lanes, self.goals, len(members[0].state), len(members)
        if list(map(id, self.seated)) != [id(member.state) for member in members]:
            self._seat(members)
        for lane, (member, goal) in enumerate(zip(members, given, strict=True)):
            lanes.state[:rows, lane], goals.samples[lane], goals.until[lane] = member.state, goal.samples, goal.until
            goals.lower[lane], goals.upper[lane], goals.length[lane] = goal.fence
        training.advance(lanes, goals, count)
        for lane, member in enumerate(members):
            member.state[:] = lanes.state[:rows, lane]
            member.seen = (lanes.overlaps[lane].copy(), lanes.lengths[lane].copy()) if goals.paused[lane] else None
        return goals.samples[:count].tolist(), goals.paused[:count].tolist()
