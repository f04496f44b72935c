"""A teacher, its students' starting weights, and the geometry of its orbit."""

from dataclasses import dataclass

import numpy as np

from .data import DataSet
from .groups import Family, Group
from .links import Link
from .parts import TeacherModel
from .streams import normals, stream_key


def _spectrum(vectors: np.ndarray, r: int) -> np.ndarray:
    """The DFT over a vector's r blocks, at j <= r/2, scaled to keep its length. Shape (..., r // 2 + 1, d / r)."""
    spectrum = np.fft.rfft(vectors.reshape(*vectors.shape[:-1], r, -1), axis=-2, norm="ortho")
    spectrum[..., 1 : (r + 1) // 2, :] *= np.sqrt(2)
    return spectrum


@dataclass(frozen=True)
class Geometry:
    """All that the overlaps' law depends on, in O(r) numbers for each weight. See `engines.reduced`."""

    d: int
    r: int
    t: np.ndarray  # (half,): the teacher's length at each frequency
    a: np.ndarray  # (s, half), complex: each start's part along the teacher's
    b: np.ndarray  # (s, half): the length of the rest

    def overlaps(self) -> np.ndarray:
        """m[i, k] = <S^k w*, w_i> at the start."""
        return overlaps_of(self.t * self.a, self.r)


def overlaps_of(product: np.ndarray, r: int) -> np.ndarray:
    """m_k = Re sum_j exp(2 pi i j k / r) t_j a_j, from the products t a along the last axis."""
    halved = product.copy()
    halved[..., 1 : (r + 1) // 2] /= 2
    return np.fft.irfft(halved, r, norm="forward")


@dataclass(frozen=True)
class Problem:
    """`teacher` has shape (d,), or (k, d) for several features, and `starts` (s, d). `draw` gives unit vectors."""

    r: int
    teacher: np.ndarray
    starts: np.ndarray
    family: Family = "cyclic"
    flaws: np.ndarray | None = None  # (k r, d): what is added to each copy of an imperfect teacher
    readout: np.ndarray | None = None  # (s,), at the start. `RunSettings.problem` gives it, and the biases
    biases: np.ndarray | None = None  # (s,)
    masks: np.ndarray | None = None  # (s, d): True where a local student's weight may be other than zero
    data: DataSet | None = None

    @classmethod
    def draw(cls, d: int, r: int, seed: int, width: int = 1, teacher: TeacherModel | None = None) -> "Problem":
        """Uniform on the sphere. The first starts of a wide student are those of a narrow one, and so with features."""
        group, _, orbits, support, imperfection = teacher or TeacherModel(Group.of("cyclic", r), Link.of(1))

        def vectors(purpose: str, count: int, kept: np.ndarray | int = 1) -> np.ndarray:
            key, rows = stream_key(d, r, seed, purpose, group.family), np.empty((count, d))
            for position, row in enumerate(rows):
                row[:] = unit(normals(key, position, d) * kept)
            return rows

        features = vectors("teacher", orbits, group.near_origin(support).repeat(d // group.sites) if support else 1)
        flaws = imperfection * vectors("flaw", orbits * r) if imperfection else None
        return cls(r, features[0] if orbits == 1 else features, vectors("start", width), group.family, flaws)

    @property
    def symmetry(self) -> Group:
        return Group.of(self.family, self.r)

    def directions(self) -> np.ndarray:
        """(k r, d): every copy of every feature."""
        copies = self.symmetry.orbit(self.teacher).reshape(-1, self.starts.shape[1])
        return copies if self.flaws is None else unit(copies + self.flaws)

    def geometry(self) -> Geometry:
        teacher, starts = _spectrum(self.teacher, self.r), _spectrum(self.starts, self.r)
        t = np.linalg.norm(teacher, axis=-1)
        # Where the teacher has nothing, any unit vector serves as its direction.
        absent = t < 1e-12
        t[absent], teacher[absent] = 0, np.eye(1, teacher.shape[-1])
        directions = unit(teacher)
        a = (directions.conj() * starts).sum(-1)
        b = np.linalg.norm(starts - a[..., None] * directions, axis=-1)
        return Geometry(len(self.teacher), self.r, t, a, b if starts.shape[-1] > 1 else np.zeros_like(b))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
