"""The paper's population flow from thousands of starts at once, to three digits. Approximate, and a control for SGD."""

from typing import NamedTuple

import numpy as np

from ..model.links import Link
from ..model.problem import Problem, overlaps_of

PACE, MAX_STEPS = 0.12, 400
"""No overlap moves by more than this share of the largest in one step."""


class Starts(NamedTuple):
    """Each row is one teacher and one weight, as in a `Geometry`."""

    r: int
    t: np.ndarray
    a: np.ndarray

    @classmethod
    def of_seeds(cls, d: int, r: int, seeds: list[int]) -> "Starts":
        geometries = [Problem.draw(d, r, seed).geometry() for seed in seeds]
        return cls(r, np.array([each.t for each in geometries]), np.array([each.a[0] for each in geometries]))

    @classmethod
    def draw(cls, d: int, r: int, count: int) -> "Starts":
        """Others with the same law, at a cost that ignores d."""
        generator, frequencies = np.random.default_rng([d, r]), np.arange(r // 2 + 1)
        paired = (frequencies > 0) & (2 * frequencies < r)
        squares = generator.chisquare(d / r * (1 + paired), (count, len(paired)))
        a = generator.standard_normal(squares.shape) + 1j * paired * generator.standard_normal(squares.shape)
        whole = (abs(a) ** 2).sum(1, keepdims=True) + 2 * generator.gamma((d - r) / 2, size=(count, 1))
        return cls(r, np.sqrt(squares / squares.sum(1, keepdims=True)), a / np.sqrt(whole))


class Passage(NamedTuple):
    """A first passage of one weight."""

    notion: str  # directional, subspace, or size: of any overlap, whatever its sign
    level: float

    def score(self, starts: Starts) -> np.ndarray:
        if self.notion == "subspace":
            return (abs(starts.a) ** 2).sum(1)
        overlaps = overlaps_of(starts.t * starts.a, starts.r)
        return (abs(overlaps) if self.notion == "size" else overlaps).max(1)


def _velocity(link: Link, starts: Starts, a: np.ndarray) -> np.ndarray:
    overlaps = overlaps_of(starts.t * a, starts.r)
    slopes = link.phi_slope(overlaps)
    return starts.t * np.fft.rfft(slopes) - a * (overlaps * slopes).sum(1, keepdims=True)


def flow_times(link: Link, starts: Starts, passage: Passage) -> np.ndarray:
    """In the flow's own time, by Runge-Kutta steps. +inf where it does not arrive."""
    score = passage.score(starts)
    times, clock, rows = np.where(score >= passage.level, 0, np.inf), np.zeros(len(score)), np.arange(len(score))
    for _ in range(MAX_STEPS):
        if not (going := score < passage.level).any():
            break
        starts, score, clock, rows = (
            Starts(starts.r, starts.t[going], starts.a[going]),
            score[going],
            clock[going],
            rows[going],
        )
        a, largest = starts.a, Passage("size", 0).score(starts)
        first = _velocity(link, starts, a)
        # The second term keeps steps short where the weight rests.
        step = (
            PACE * largest / np.maximum(Passage("size", 0).score(starts._replace(a=first)), link.phi_slope(largest))
        )[:, None]
        second = _velocity(link, starts, a + step / 2 * first)
        third = _velocity(link, starts, a + step / 2 * second)
        fourth = _velocity(link, starts, a + step * third)
        starts = starts._replace(a=a + step / 6 * (first + 2 * (second + third) + fourth))
        arrived = (later := passage.score(starts)) >= passage.level
        times[rows[arrived]] = (
            clock[arrived] + step[arrived, 0] * (passage.level - score[arrived]) / (later - score)[arrived]
        )
        score, clock = later, clock + step[:, 0]
    return times
