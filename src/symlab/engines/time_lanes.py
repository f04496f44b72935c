"""The reduced engine at small steps: whole windows of samples solved at once, around a chain that steps one by one.

A window has 2048 samples. Each of the 16 lanes of a vector instruction takes 128 consecutive samples, in their true
order, from a guess of where the lanes before it end. Each *round* improves the guesses. After j rounds the first j
lanes are exact, so the limit is SGD itself, and not SGD on batches. Rounds stop when the error left is below 1e-6 of
the window's movement, which is near float32's rounding.

The chain steps one sample at a time instead:

- at large steps, where the rounds would cost more than they save, and for a run's first 65,536 samples (8192 with a
  variation);
- through a window that has not converged in ten rounds;
- through any 128 samples that may hold a passage, to find its exact sample. The run then carries on from the window's
  result.

Both ways use the same random numbers, so they follow one path to rounding.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..kernels.draws import PADDING
from ..kernels.lanes.layout import LANES, WINDOW, Model, Samples, Shape, Solution, waves
from ..kernels.lanes.rounds import trace_labels, trace_round
from ..kernels.lanes.samples import Spare
from ..kernels.lanes.solve import glide
from ..kernels.layout import BLOCK, Chain, Fence, aligned
from ..kernels.tracing.machine_code import address_of, vector_bytes
from ..model.problem import Geometry
from ..model.reduction import Network
from .reduced import ReducedChain
from .reduced_general import GeneralChain
from .settings import RunSettings
from .variations import variation_of

TOLERANCE = 1e-6
"""Relative to a window's movement. Rounding in float32 is about a third of it."""


def _rows(count: int, dtype: type = np.float32) -> np.ndarray:
    return aligned(np.zeros(LANES * count, dtype), dtype)


def _shape(run: RunSettings) -> Shape:
    squared, method = run.loss == "squared", run.method
    return Shape(
        not method.uses_group, run.r, run.d > run.r, run.link.powers, squared, method.shares_weights, bool(run.shifts)
    )


def _model(shape: Shape, chain: Chain) -> Model:
    lanes, lengths = vector_bytes() // 4, chain.teacher[: chain.half]
    packed = np.append(lengths, lengths[1 : (chain.r + 1) // 2])
    # An untied step is one long chain of instructions, so it gains from all the lanes at once.
    in_a_round = LANES if shape.untied else lanes
    return Model(
        *(chain.untied, chain.key, chain.d, chain.r, TOLERANCE),
        labels=address_of(trace_labels, shape, lanes),
        rough_round=address_of(trace_round, shape, in_a_round, True),
        round=address_of(trace_round, shape, in_a_round, False),
        constants=aligned(np.append(chain.step, lengths), np.float32),
        lookout=aligned(waves(chain.r) * packed, np.float32),
        taught=aligned(packed > 0, np.float32),
    )


class _Window(NamedTuple):
    model: Model
    samples: Samples
    spare: Spare
    solution: Solution


def _window(settings: RunSettings, chain: Chain) -> _Window:
    shape, r = _shape(settings), settings.r
    used = _rows(r * BLOCK * shape.shifts, np.uint8)
    by_block = _rows(BLOCK * shape.rests + PADDING + 16).reshape(LANES, -1), _rows((2 * BLOCK + PADDING) // LANES)
    offsets, starts, moves = (_rows(r + shape.rests + 1) for _ in range(3))
    return _Window(
        _model(shape, chain),
        Samples(_rows(BLOCK * shape.normals + 2), _rows(BLOCK * shape.rests), _rows(BLOCK), used),
        Spare(*by_block, variation_of(settings, BLOCK)),
        Solution(np.zeros(r + shape.rests), offsets, starts, moves, _rows(4), _rows(1)),
    )


class TimeLanes:
    """Exact, to rounding, on the samples of the chain inside it.

    The path takes its value at the end of each block from the solved window. The chain only fills in a block where a
    pause or a fence falls, and steps through any window that does not converge. So pauses do not change the path.
    """

    def __init__(self, settings: RunSettings, geometry: Geometry) -> None:
        self.settings = settings
        self.stepwise = (ReducedChain if settings.plain else GeneralChain)(settings, geometry)
        self.first = settings.stepwise_samples
        self.solved = -1  # the number of the window that `window` holds

    @cached_property
    def window(self) -> _Window:
        return _window(self.settings, self.stepwise.chain)

    def _glide(self, fence: Fence, block: int, until: int) -> int:
        self.solved, block = glide(*self.window, fence, self.solved, block, until)
        return block

    def advance(self, samples: float, until: float, fence: Fence) -> float:
        samples, until = int(samples), int(until)
        while samples < until:
            stride = BLOCK if self.solved >= 0 else WINDOW
            end = max((samples // stride + 1) * stride, self.first)
            samples = int(self.stepwise.advance(samples, min(end, until), fence))
            if samples < end:
                break
            solution = self.window.solution
            if self.solved < 0:
                solution.origin[:] = self.stepwise.point()
            block = self._glide(fence, samples // BLOCK, until // BLOCK)
            samples = block * BLOCK
            moves = solution.moves.reshape(-1, LANES)[:-1, : block % LANES]
            self.stepwise.move_to(solution.origin + moves.sum(1, np.float64), samples)
        return samples

    def observe(self) -> tuple[np.ndarray, np.ndarray]:
        return self.stepwise.observe()

    def network(self) -> Network:
        return self.stepwise.network()

    def prediction_error(self) -> float:
        assert isinstance(self.stepwise, GeneralChain)
        return self.stepwise.prediction_error()

    def save(self) -> np.ndarray:
        """The chain's state, and within a solved window its start and its number."""
        window = [*self.window.solution.origin, self.solved] if self.solved >= 0 else []
        return np.append(self.stepwise.save(), window)

    def restore(self, state: np.ndarray) -> None:
        self.stepwise.restore(state)
        self.solved = -1
        if len(window := state[len(self.stepwise.state) :]):
            self.window.solution.origin[:], nowhere = window[:-1], np.zeros((1, self.settings.r))
            self._glide(Fence(nowhere, nowhere, math.inf), int(window[-1]) * LANES, 0)
