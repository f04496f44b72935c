"""The population flow's velocity for one weight: by FFT for the paper's model, and in a reduction for any other."""

import numpy as np

from ..model.parts import pulls
from ..model.problem import Geometry, overlaps_of
from ..model.reduction import Network, Reduction, from_spectrum, span_of
from .settings import RunSettings


class SpectrumField:
    """dm/dt = G phi'(m) - m <m, phi'(m)> in the chain's coordinates a, where G is diagonal."""

    def __init__(self, settings: RunSettings, geometry: Geometry) -> None:
        self.link, self.r, self.t, self.starts, self.b = (
            settings.link,
            settings.r,
            geometry.t,
            geometry.a,
            geometry.b[0],
        )

    def velocity(self, _time: float, a: np.ndarray) -> np.ndarray:
        overlaps = overlaps_of(self.t * a, self.r)
        slopes = self.link.phi_slope(overlaps)
        return self.t * np.fft.rfft(slopes) - a * (overlaps @ slopes)

    def observe(self, a: np.ndarray) -> tuple[np.ndarray, float]:
        return overlaps_of(self.t * a, self.r), float(np.linalg.norm(a[self.t > 0]))

    def settling(self, a: np.ndarray) -> np.ndarray:
        return a

    def growth_at_rest(self, _a: np.ndarray) -> float:
        return 0

    def network(self, points: np.ndarray) -> Network:
        """The rest of the weight only shrinks."""
        shrunk = max(1 - np.linalg.norm(points) ** 2, 0) / max(self.b @ self.b, 1e-300)
        return from_spectrum(self.r, self.t, points[0], self.b * np.sqrt(shrunk))


class BlockField:
    """A point is the teacher's columns of a weight, the factor by which its others have shrunk, and its readout."""

    def __init__(self, settings: RunSettings, reduction: Reduction) -> None:
        self.reduction, self.readout_rate, taught = reduction, settings.readout_rate, reduction.taught
        self.by_site = reduction.by_site(reduction.directions)
        self.pulls = reduction.by_block(pulls(settings.teacher, settings.student.group, self.by_site))[:, taught]
        phi = settings.signal.powers[::-1] * settings.directions / len(self.pulls)
        self.series = np.stack([phi, np.append(phi[1:] * np.arange(1, len(phi)), 0)], axis=1)
        self.directions = reduction.directions[:, taught]
        self.span = span_of(self.directions)
        self.starts = np.array([[*start[taught], 1, settings.signal.sign] for start in reduction.starts])

    def velocity(self, _time: float, point: np.ndarray) -> np.ndarray:
        overlaps = self.pulls @ point[:-2]
        values, slopes = (np.vander(overlaps.clip(-1, 1), len(self.series), increasing=True) @ self.series).T
        moved = point[-1] * (np.append(slopes @ self.pulls, 0) - (overlaps @ slopes) * point[:-1])
        return np.append(moved, self.readout_rate * values.sum())

    def observe(self, point: np.ndarray) -> tuple[np.ndarray, float]:
        return self.directions @ point[:-2], float(np.linalg.norm(self.span @ point[:-2]))

    def settling(self, point: np.ndarray) -> np.ndarray:
        return np.append(point[:-1], np.sign(point[-1]))

    def growth_at_rest(self, point: np.ndarray) -> np.ndarray:
        return np.append(np.zeros(len(point) - 1), self.velocity(0, point)[-1])

    def network(self, points: np.ndarray) -> Network:
        weights = self.reduction.starts * points[:, -2, None, None]
        weights[:, self.reduction.taught] = points[:, :-2]
        return Network(self.by_site, self.reduction.by_site(weights), points[:, -1])
