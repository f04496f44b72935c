"""Channels of equal variance, and their compression to so few columns that d no longer matters."""

import numpy as np
import torch
from torch import Tensor

from ...kernels.draws import PADDING, fill_chi_squares
from ...model.streams import normals

_BRANCH_OF_CHI_SQUARES = 8


def triangle_of(matrices: Tensor) -> Tensor:
    """R in matrices = Q R, without a negative pivot. It is unique where the columns are independent."""
    triangle = torch.linalg.qr(matrices, mode="r").R
    return triangle * pivot_signs(triangle)[..., None]


def pivot_signs(triangle: Tensor) -> Tensor:
    return 1 - 2 * (triangle.diagonal(0, -2, -1) < 0).to(triangle.dtype)


class Shells:
    """The columns in which vectors are held. A *shell* is all the channels of one variance.

    A shell of more than `taught + moving + spare` channels is compressed to that many columns. The teacher lies in the
    first `taught`, and the vectors that move reach `moving` further. The last `spare` are empty between steps.
    The channels of all other shells come first, as they are.
    """

    def __init__(self, deviations: np.ndarray, taught: int, moving: int, spare: int) -> None:
        self.taught, self.kept, self.width = taught, taught + moving, taught + moving + spare
        levels, which, sizes = np.unique(deviations, return_inverse=True, return_counts=True)
        large = np.flatnonzero(sizes > self.width)
        self.whole = np.flatnonzero(sizes[which] <= self.width)
        self.members = [np.flatnonzero(which == shell) for shell in large]
        self.deviations = np.concatenate([deviations[self.whole], levels[large].repeat(self.width)])
        self.columns = len(self.deviations)

    def reduce(self, rows: Tensor) -> Tensor:
        """(..., rows, channels) -> (..., rows, columns), with each shell's inner products among the rows kept."""
        parts = [rows[..., torch.tensor(self.whole, device=rows.device)]]
        for members in self.members:
            whole = len(members) == rows.shape[-1]
            small = triangle_of((rows if whole else rows[..., torch.tensor(members, device=rows.device)]).mT).mT
            parts.append(torch.nn.functional.pad(small, (0, self.width - small.shape[-1])))
        return torch.cat(parts, -1)

    def _compressed(self, rows: Tensor) -> Tensor:
        """A view (..., shells, rows, width) of the shells that are compressed."""
        return rows[..., len(self.whole) :].unflatten(-1, (-1, self.width)).transpose(-2, -3)

    def compress(self, rows: Tensor) -> None:
        """Empty the spare columns again, by a rotation that leaves the teacher's columns alone."""
        beyond = self._compressed(rows)[..., self.taught :]
        small = triangle_of(beyond.mT).mT
        beyond.zero_()[..., : small.shape[-1]] = small

    def noise(self, key: int, position: int, blocks: int, count: int) -> Tensor:
        """(blocks, count, columns): rows of standard normals over all channels, as the columns see them.

        Beyond the kept columns, only the rows' inner products matter, and Bartlett's triangle has their law.
        """
        noise = torch.from_numpy(normals(key, position, blocks * count * self.columns)).view(blocks, count, -1)
        if not self.members:
            return noise
        drawn = np.empty((len(self.members), blocks * count + PADDING), np.float32)
        for shell, (members, out) in enumerate(zip(self.members, drawn, strict=True)):
            freedom = len(members) - self.kept - count + 1
            fill_chi_squares(key, position, _BRANCH_OF_CHI_SQUARES + 2 * shell, freedom, out, blocks * count)
        last = torch.from_numpy(drawn[:, :-PADDING]).unflatten(1, (blocks, count)).transpose(0, 1)
        rest = self._compressed(noise)[..., self.kept :]
        # Each row has one more degree of freedom than the next. The normals that the triangle drops supply them.
        pivots = (last + rest[..., :count].triu(1).square().sum(-1)).sqrt()
        rest.copy_(rest.tril(-1)).diagonal(0, -2, -1).copy_(pivots)
        return noise
