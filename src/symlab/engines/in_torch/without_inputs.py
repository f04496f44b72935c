"""A batch's pre-activations and its gradient, with their exact joint law, and without its inputs.

Let the N rows of V be the teacher's and the student's vectors. Write an input as x = S xi, where S is the diagonal
matrix of standard deviations and xi is standard normal. For a batch of B:

1. Factor (V S)^T = Q R, where Q has N orthonormal columns. Draw Z, a B x N matrix of standard normals. The
   pre-activations are U = Z R.
2. Run the link, the student and the loss on U. Let Delta, of shape B x s, be the loss's gradient in the student's
   pre-activations.
3. Let C be the triangular factor of Delta, so that C^T C = Delta^T Delta. Draw E, standard normals with d columns and a
   row for each of C's.
4. The gradient is G = (Delta^T Z Q^T + C^T E (I - Q Q^T)) S, plus the term that comes through the weights' lengths.

The part of xi outside the span of Q is independent of U, and so of Delta. Hence G has exactly the law of the true
gradient, jointly with U. The weights stay in R^d, so any optimiser and any covariance work. Under a group, the step is
taken in each of the group's blocks.

A *shell* is all the channels of one variance. With an optimiser that commutes with rotations, each shell is compressed
after each step to a few columns for each vector. Bartlett's triangle then stands for the rest of E, and d drops out of
the cost.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...model.blocks import Blocks, blocks_of
from ...model.groups import TRIVIAL, Group
from ...model.problem import Problem
from ...model.streams import normals, stream_key
from ..settings import RunSettings
from .parts import Parts
from .shells import Shells, pivot_signs, triangle_of


class Stack(NamedTuple):
    """All the blocks of one size n, so that torch works on them at once."""

    frame: Tensor  # (blocks, n, sites)
    teacher: Tensor  # (blocks, n, n, order): the matrix of each element that acts on the teacher's vectors
    student: Tensor  # likewise, for the weights

    @property
    def size(self) -> int:
        return self.frame.shape[1]

    def rows_of(self, vectors: Tensor) -> Tensor:
        """(count, sites x columns) -> (blocks, count x n, columns)."""
        blocks, n, sites = self.frame.shape
        if sites == 1:
            return vectors[None]
        turned = self.frame.flatten(0, 1) @ vectors.unflatten(1, (sites, -1))
        return turned.unflatten(1, (blocks, n)).transpose(0, 1).flatten(1, 2)

    def vectors_of(self, rows: Tensor) -> Tensor:
        """The part of the vectors that these rows stand for."""
        if self.frame.shape[2] == 1:
            return rows[0]
        turned = rows.unflatten(1, (-1, self.size)).transpose(0, 1).flatten(1, 2)
        return (self.frame.flatten(0, 1).T @ turned).flatten(1)


def _stacks(blocks: Blocks, teacher: Group, student: Group, device: torch.device) -> list[Stack]:
    sizes = np.array([block.stop - block.start for block in blocks.rows])
    tables, stacks = [blocks.entries(group) for group in (teacher, student)], []
    for n in np.unique(sizes):
        frame = blocks.frame.T[sizes.repeat(sizes) == n].reshape(-1, n, len(blocks.frame))
        matrices = (table[sizes.repeat(sizes**2) == n].reshape(len(frame), n, n, -1) for table in tables)
        stacks.append(Stack(*(torch.tensor(part, device=device) for part in (frame, *matrices))))
    return stacks


def _total(parts: list[Tensor]) -> Tensor:
    return sum(parts[1:], parts[0])


class WithoutInputs:
    """`memory` counts the arrays like the weights that the optimiser keeps. None forbids compression."""

    def __init__(self, run: RunSettings, problem: Problem, parts: Parts, memory: int | None) -> None:
        self.run, self.parts, device = run, parts, parts.device
        purposes = ("pre-activations", "gradients", "label noise", "shifts")
        self.keys = {purpose: stream_key(run.d, run.r, run.seed, purpose, run.group) for purpose in purposes}
        if problem.masks is not None and memory is not None:
            # A mask mixes the blocks, so a compression must turn all sites alike.
            sites = max(run.teacher.group.sites, run.frame[1])
            blocks = Blocks(np.eye(sites), [slice(0, sites)])
        else:
            blocks, sites = blocks_of(*run.frame), run.frame[1]
        copying = run.teacher.group if sites > 1 and problem.flaws is None else TRIVIAL
        self.stacks = _stacks(blocks, copying, run.student.group, device)

        teachers = problem.directions() if copying == TRIVIAL else np.atleast_2d(problem.teacher)
        vectors, n = torch.tensor(np.vstack([teachers, problem.starts]), device=device), self.stacks[-1].size
        moving = run.d if memory is None else n * run.width * (1 + memory)
        self.shells = Shells(run.deviations[: run.d // sites], n * len(teachers), moving, n * run.width)
        if self.shells.members:
            vectors = _total([stack.vectors_of(self.shells.reduce(stack.rows_of(vectors))) for stack in self.stacks])
        self.teachers, self.starts = vectors.split([len(teachers), run.width])
        self.directions = self._tensor(copying.orbit(self.teachers.cpu().numpy())).flatten(0, 1)
        self.deviations, self.scales = np.tile(self.shells.deviations, sites), self._tensor(self.shells.deviations)
        self.masks = None
        if problem.masks is not None:
            by_site = problem.masks.reshape(run.width, sites, -1)
            self.masks = self._tensor(by_site[..., : self.shells.columns]).flatten(1)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values).to(self.parts.device)

    def _normals(self, purpose: str, position: int, *shape: int) -> Tensor:
        return self._tensor(normals(self.keys[purpose], position, int(np.prod(shape)))).view(shape)

    def batch(self, step: int, weights: Tensor) -> tuple[Tensor, Tensor]:
        run, vectors, count = self.run, torch.cat([self.teachers, weights]), len(self.teachers)
        self.step, self.drawn, z_parts, u_parts = step, [], [], []
        for position, stack in enumerate(self.stacks, step * len(self.stacks)):
            basis, triangle = torch.linalg.qr((stack.rows_of(vectors) * self.scales).mT)  # Q and R
            signs, n = pivot_signs(triangle), stack.size
            white = self._normals("pre-activations", position, len(basis), run.batch * n, basis.shape[-1])  # Z
            self.drawn.append((basis * signs[:, None], white))
            # Row a of an input against row c of a vector, in each block.
            products = (white @ (triangle * signs[..., None])).view(len(basis), run.batch, n, -1, n)
            z_parts.append(torch.einsum("btavc,bacg->tvg", products[:, :, :, :count], stack.teacher))
            u_parts.append(torch.einsum("btavc,bacg->tgv", products[:, :, :, count:], stack.student))
        u, self.shifts = _total(u_parts), None
        if run.shifts and run.method.copies_inputs:
            self.shifts = self._normals("shifts", step, *u.shape[:2], 1).argsort(1)[:, : run.shifts]
            u = u.take_along_dim(self.shifts, 1)
        labels = self.parts.labels(_total(z_parts).flatten(1), step)
        return labels + run.noise * self._normals("label noise", step, run.batch) if run.noise else labels, u

    def gradient(self, pull: Tensor) -> Tensor:
        run, parts = self.run, []
        if self.shifts is not None:
            everywhere = pull.new_zeros(run.batch, run.student.group.order, run.width)
            pull = everywhere.scatter_(1, self.shifts.expand_as(pull), pull)
        for position, (stack, (basis, white)) in enumerate(
            zip(self.stacks, self.drawn, strict=True), self.step * len(self.stacks)
        ):
            delta = torch.einsum("tgv,bacg->btavc", pull, stack.student).flatten(3).flatten(1, 2)
            factor = triangle_of(delta)  # C
            noise = self.shells.noise(self.keys["gradients"], position, *factor.shape[:2])  # E
            rest = factor.mT @ noise.to(pull.device)
            rows = torch.baddbmm(rest, delta.mT @ white - rest @ basis, basis.mT)
            parts.append(stack.vectors_of(rows * self.scales))
        return _total(parts)

    def compress(self, vectors: list[Tensor]) -> None:
        if not self.shells.members:
            return
        together, parts = torch.cat(vectors), []
        for stack in self.stacks:
            self.shells.compress(rows := stack.rows_of(together))
            parts.append(stack.vectors_of(rows))
        for vector, values in zip(vectors, _total(parts).chunk(len(vectors)), strict=True):
            vector.copy_(values)
