"""All that follows the pre-activations: the label, the prediction and the loss."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor

from ...formulas import Formula
from ...freezing import Frozen
from ...model.links import Link
from ...model.problem import Problem
from ...model.streams import stream_key
from ..own_parts import Head, own_activation, own_link, own_loss, running, seeded
from ..settings import IN_PYTHON, RunSettings


def _link(run: RunSettings, device: torch.device) -> Callable[[Tensor], Tensor]:
    if isinstance(run.link, Frozen):
        return own_link(run, device)
    if not isinstance(run.link, Formula):
        return run.link
    function = run.link.in_torch()
    if run.joint_link:
        return lambda z: function(**{f"z{i}": each for i, each in enumerate(z.unbind(-1), 1)})
    return lambda z: function(z=z)


def _activation(run: RunSettings, device: torch.device) -> tuple[Callable[[Tensor, Tensor], Tensor], bool]:
    """The activation as a function of u and the lengths, and whether it uses the lengths."""
    activation = run.student.activation
    if isinstance(activation, Frozen):
        return own_activation(run, device)
    if isinstance(activation, Formula):
        function = activation.in_torch()
        return lambda u, n: function(u=u, n=n), "n" in activation.variables
    return lambda u, _: activation(u), False


def _loss(run: RunSettings, device: torch.device) -> Callable[[Tensor, Tensor], Tensor]:
    if run.loss_formula is None:
        return own_loss(run, device)
    function = run.loss_formula.in_torch()
    return lambda y, f: function(y=y, f=f)


class Parts:
    """It holds every parameter of the student but the weights. Without a problem, the readout starts as by default."""

    def __init__(self, run: RunSettings, device: torch.device, problem: Problem | None = None) -> None:
        self.run, self.device, self.in_python = run, device, not IN_PYTHON.isdisjoint(run.departures)
        self.key, self.output_factor = stream_key(run.d, run.r, run.seed, "parts", run.group), run.output_factor
        self.built_in = run.student.activation if isinstance(run.student.activation, Link) and not run.head else None
        self.tied = run.student.tied
        self.strengths = self._tensor(run.feature_strengths)
        with self.random_numbers(-1):
            self.link, self.each_loss = _link(run, device), _loss(run, device)
            self.head = Head(run, device) if run.head else None
            if self.head:
                self.uses_lengths = self.head.part.takes_two
            else:
                self.activation, self.uses_lengths = _activation(run, device)
        given = None if problem is None else problem.readout
        self.readout = self._tensor(np.full(run.width, run.signal.sign) if given is None else given)
        self.biases = self._tensor(np.zeros(run.width)).requires_grad_() if run.bias else None
        self.outer: list[Tensor] = []  # what moves at `readout_rate`
        if run.readout_rate and self.head:
            self.outer = [each for each in self.head.module.parameters() if each.requires_grad]
        elif run.readout_rate:
            self.outer = [self.readout.requires_grad_()]

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float64, device=self.device)

    def random_numbers(self, step: int) -> AbstractContextManager:
        """What a user's parts draw, as dropout does, rests on the seed and the step, so a run can be resumed.

        Negative numbers stand for the uses outside a step.
        """
        return seeded(self.key + step, self.device) if self.in_python else nullcontext()

    def labels(self, z: Tensor, position: int = 0) -> Tensor:
        """The teacher's outputs (batch,), from its pre-activations (batch, k r) at some position of the run."""
        with torch.no_grad(), self.random_numbers(-4 - position):
            terms = self.link(z.unflatten(1, (self.run.orbits, self.run.r)).mT)
        factor = self.run.teacher_factor_of(terms.shape[1:].numel())
        return factor * (terms @ self.strengths if terms.ndim == 3 else terms).sum(1)

    def _loss(self, y: Tensor, u: Tensor, lengths: Tensor) -> Tensor:
        if self.biases is not None:
            u = u + self.biases
        if self.head:
            return self.each_loss(y, self.head(u, lengths)).mean()
        f = (self.activation(u, lengths) @ self.readout).sum(1) * self.output_factor
        return self.each_loss(y, f).mean()

    def pull(self, y: Tensor, u: Tensor, weights: Tensor) -> Tensor:
        """The gradient in u of the batch's mean loss. Each parameter gets its `grad`, the weights' through lengths."""
        shape = u.shape
        if not self.tied and shape[1] > 1:  # Each copy of an input is a sample to the augmented student.
            y, u = y.repeat_interleave(shape[1]), u.flatten(0, 1)[:, None]
        if self.built_in and self.run.loss in ("correlation", "squared"):
            weights.grad = None
            return self._pull_in_closed_form(self.built_in, y, u).reshape(shape)
        moving = [weights, *self.outer, *([] if self.biases is None else [self.biases])]
        with torch.enable_grad():
            lengths = torch.linalg.vector_norm(weights, dim=-1) if self.uses_lengths else weights.new_ones(len(weights))
            loss = self._loss(y, u := u.double().requires_grad_(), lengths)
            with self._blame():
                pull, *gradients = torch.autograd.grad(loss, [u, *moving], allow_unused=True)
        for parameter, gradient in zip(moving, gradients, strict=True):
            parameter.grad = gradient
        return (torch.zeros_like(u) if pull is None else pull).reshape(shape)

    def _pull_in_closed_form(self, activation: Link, y: Tensor, u: Tensor) -> Tensor:
        """Autograd would double the time of a step on one sample. This also keeps the precision of u."""
        readout, squared = self.readout.to(u.dtype), self.run.loss == "squared"
        if self.biases is not None:
            u = u + self.biases.to(u.dtype)
        if squared or self.outer:
            neurons = activation(u).flatten(1) if u.shape[1] == 1 else activation(u).sum(1)
        residuals = y - self.output_factor * (neurons @ readout) if squared else y
        gains = (residuals * (-self.output_factor / len(y))).to(u.dtype)
        pull = activation.slope(u).mul_(gains[:, None, None]).mul_(readout)
        if self.outer:
            self.readout.grad = (neurons.T @ gains).double()
        if self.biases is not None:
            self.biases.grad = pull.sum((0, 1)).double()
        return pull

    def _blame(self) -> AbstractContextManager:
        """Autograd's own failures come from no line of a user's, but only a user's parts cause them."""
        for key in ("head", "activation", "loss", "link") if self.in_python else ():
            if isinstance(code := getattr(self.run, key), Frozen):
                return running(key, code)
        return nullcontext()
