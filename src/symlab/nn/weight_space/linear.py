"""The learned linear maps of which the equivariant layers are made."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Term(NamedTuple):
    """An einsum of a coefficient with a feature, such as "oakq,najq->nojk", and the coefficient's shape."""

    formula: str
    shape: tuple[int, ...]


class Sum(nn.Module):
    """One output block: a sum of terms, each with its own coefficient, and no constant.

    Coefficients are Xavier normal, with the fans added up over the terms.
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        super().__init__()
        self.formulas, fans = [term.formula for term in terms], 0
        for formula, shape in terms:
            sizes, output = dict(zip(formula.split(",")[0], shape, strict=True)), formula.split("->")[1]
            fan_out = math.prod(size for index, size in sizes.items() if index in output)
            fans += fan_out + math.prod(shape) // fan_out
        self.coefficients = nn.ParameterList(torch.randn(term.shape) * math.sqrt(2 / fans) for term in terms)

    def forward(self, *features: Tensor) -> Tensor:
        first, *others = (torch.einsum(*term) for term in zip(self.formulas, self.coefficients, features, strict=True))
        return sum(others, first)


def weight_terms(widths: Sequence[int], i: int, channels: int, bias_channels: int, out: int) -> list[Term]:
    """W'_i reads a matrix that transforms as W_i does; W'_1 also reads b_1. Only the outer layers' neurons may mix."""
    if i == 1:
        first = widths[0]
        return [
            Term("oakq,najq->nojk", (out, channels, first, first)),
            Term("omk,nmj->nojk", (out, bias_channels, first)),
        ]
    if i == len(widths) - 1:
        return [Term("oajp,napk->nojk", (out, channels, widths[-1], widths[-1]))]
    return [Term("oa,najk->nojk", (out, channels))]


def from_matrix(out: int, channels: int, columns: int) -> Term:
    """A hidden bias from a matrix whose columns are the inputs."""
    return Term("oaq,najq->noj", (out, channels, columns))


def from_vector(out: int, channels: int) -> Term:
    return Term("om,nmj->noj", (out, channels))


def affine(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_normal_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
