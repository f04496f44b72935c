"""Equivariant maps from vectors to tensors, for the groups that preserve a bilinear form.

>>> import numpy as np
>>> group = Group.lorentz()  # or Group.orthogonal(d), Group.symplectic(d)
>>> model = EquivariantTensorMap(group, vectors=3, order=2).double()
>>> x, g = torch.randn(8, 3, 4).double(), group.random_element(np.random.default_rng(0))
>>> torch.allclose(model(x @ g.T), transformed(g, model(x), order=2))
True
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_letters

import numpy as np
import torch
from torch import Tensor, nn

from .layers import mlp

Pairing = tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Group:
    """The d x d matrices g with g^T T g = T, where T is `form`."""

    form: Tensor

    @classmethod
    def orthogonal(cls, d: int, positive: int | None = None) -> "Group":
        """O(d), or O(s, d - s) with s = `positive`."""
        if not 0 <= (positive := d if positive is None else positive) <= d:
            raise ValueError(f"O(s, d - s) needs s from 0 to d = {d}, not {positive}.")
        return cls(torch.diag(torch.where(torch.arange(d) < positive, 1, -1)).double())

    @classmethod
    def lorentz(cls) -> "Group":
        return cls.orthogonal(4, positive=1)

    @classmethod
    def symplectic(cls, d: int) -> "Group":
        if d % 2:
            raise ValueError(f"Sp(d) needs an even d, not {d}.")
        return cls(torch.kron(torch.tensor([[0, 1], [-1, 0]]), torch.eye(d // 2)).double())

    @property
    def symmetric(self) -> bool:
        return torch.equal(self.form, self.form.T)

    def random_element(self, generator: np.random.Generator) -> Tensor:
        """In float64: a random exponential, times a reflection where the group has one. Its square has none."""
        d = len(self.form)
        noise = torch.tensor(generator.standard_normal((d, d))) / 2
        element: Tensor = torch.matrix_exp(
            self.form.inverse() @ (noise - noise.T if self.symmetric else noise + noise.T)
        )
        return element * torch.where(torch.arange(d) == 0, -1, 1) if self.symmetric else element


def transformed(element: Tensor, tensors: Tensor, order: int) -> Tensor:
    """The matrix applied along each of the last `order` axes."""
    for _ in range(order):
        tensors = (tensors @ element.T).movedim(-1, -order)
    return tensors


def pairings(slots: tuple[int, ...]) -> Iterator[Pairing]:
    """Every set of disjoint pairs of slots, the empty set included.

    >>> list(pairings((0, 1, 2)))
    [(), ((1, 2),), ((0, 1),), ((0, 2),)]
    """
    if not slots:
        yield ()
        return
    first, rest = slots[0], slots[1:]
    yield from pairings(rest)
    for partner in rest:
        for others in pairings(tuple(slot for slot in rest if slot != partner)):
            yield ((first, partner), *others)


class EquivariantTensorMap(nn.Module):
    """Maps (..., vectors, d) to tensors (..., d, ..., d) of some order, so that f(g x) = g f(x).

    Each term puts the group's form on some pairs of slots, and an input vector on each other slot. One MLP gives every
    term's coefficient from the inputs' inner products. `terms` is their number.
    """

    form: Tensor

    def __init__(self, group: Group, vectors: int, order: int, widths: tuple[int, ...] = (128, 128, 128)) -> None:
        super().__init__()
        if order < 1 or vectors < (1 if group.symmetric else 2):
            raise ValueError("It needs an order of 1 or more, and one vector or more; two for a symplectic group.")
        self.vectors, self.order = vectors, order
        self.register_buffer("form", group.form.to(torch.get_default_dtype()))
        self.upper = torch.triu_indices(vectors, vectors, 0 if group.symmetric else 1)  # For Sp, <x, x> = 0.
        self.pairings = list(pairings(tuple(range(order))))
        self.counts = [vectors ** (order - 2 * len(pairing)) for pairing in self.pairings]
        self.terms = sum(self.counts)
        self.coefficients = mlp(self.upper.shape[1], *widths, self.terms)

    def _term_sum(self, pairing: Pairing, coefficients: Tensor, x: Tensor) -> Tensor:
        """Contracts one slot at a time, so that no term is ever stored by itself."""
        slots, choices = ascii_letters[: self.order], ascii_letters[self.order : 2 * self.order]
        free = [slot for slot in range(self.order) if slot not in itertools.chain(*pairing)]
        subscripts = ["..." + "".join(choices[slot] for slot in free)]
        subscripts += [f"...{choices[slot]}{slots[slot]}" for slot in free] + [slots[a] + slots[b] for a, b in pairing]
        coefficients = coefficients.reshape((*x.shape[:-2], *[self.vectors] * len(free)))
        operands = [coefficients, *[x] * len(free), *[self.form] * len(pairing)]
        return torch.einsum(f"{','.join(subscripts)}->...{slots}", *operands)

    def forward(self, x: Tensor) -> Tensor:
        gram = x @ self.form @ x.mT
        parts = self.coefficients(gram[..., self.upper[0], self.upper[1]]).split(self.counts, dim=-1)
        return torch.stack([self._term_sum(*pair, x) for pair in zip(self.pairings, parts, strict=True)]).sum(0)
