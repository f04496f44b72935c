"""The optimisers that a study can name. Each moves one tensor, and agrees with PyTorch's where that has one."""

import math

import torch
from torch import Tensor
from torch.optim.adam import adam

from ..optimisers import NamedOptimiser
from ..settings import RunSettings
from .planning import optimiser_memory

_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315


class SGD:
    """`memory` is all that it keeps from one step to the next. Each is shaped as the parameter."""

    def __init__(self, run: RunSettings, parameter: Tensor, step_size: float) -> None:
        assert isinstance(run.optimiser, NamedOptimiser)
        self.run, self.parameter, self.step_size, self.options = run, parameter, step_size, run.optimiser.options
        self.memory = [torch.zeros_like(parameter) for _ in range(optimiser_memory(run))]

    def step(self, t: int, factor: float) -> None:
        """Take step t, counted from 0, with the schedule's factor."""
        if self.parameter.grad is not None:
            self._move(self.parameter.grad, self.step_size * factor, t)

    def _velocity(self, gradient: Tensor) -> Tensor:
        if self.run.weight_decay:
            gradient = gradient.add(self.parameter, alpha=self.run.weight_decay)
        return self.memory[0].mul_(self.run.momentum).add_(gradient) if self.memory else gradient

    def _decay(self, step_size: float) -> None:
        if self.run.weight_decay:
            self.parameter.mul_(1 - step_size * self.run.weight_decay)

    def _move(self, gradient: Tensor, step_size: float, t: int) -> None:
        self.parameter.sub_(self._velocity(gradient), alpha=step_size)


class Sign(SGD):
    """It follows the sign of each entry of what SGD would follow."""

    def _move(self, gradient: Tensor, step_size: float, t: int) -> None:
        velocity = self._velocity(gradient)
        # Torch gives NaN the sign 0, which would hide a run's breakdown.
        self.parameter.sub_(torch.where(velocity.isnan(), velocity, velocity.sign()), alpha=step_size)


class Adam(SGD):
    def _move(self, gradient: Tensor, step_size: float, t: int) -> None:
        (mean, square), (first, second) = self.memory, self.options["betas"]
        self._decay(step_size)
        adam(
            params=[self.parameter],
            grads=[gradient.contiguous()],
            exp_avgs=[mean],
            exp_avg_sqs=[square],
            max_exp_avg_sqs=[],
            state_steps=[torch.tensor(float(t), dtype=torch.float64)],
            fused=mean.is_cpu and all(tensor.is_contiguous() for tensor in (self.parameter, mean, square)),
            amsgrad=False,
            beta1=first,
            beta2=second,
            lr=step_size,
            weight_decay=0,
            eps=self.options["eps"],
            maximize=False,
        )


class Muon(SGD):
    """It works in float64, where PyTorch's rounds to bfloat16. A vector counts as a matrix of one row."""

    def _move(self, gradient: Tensor, step_size: float, t: int) -> None:
        momentum, (a, b, c) = self.options["momentum"], _NEWTON_SCHULZ
        mean = self.memory[0].lerp_(gradient, 1 - momentum)
        matrix = torch.atleast_2d(gradient.lerp(mean, momentum) if self.options["nesterov"] else mean).flatten(1)
        # This is 1 for weights that are compressed, as it is for the same weights in R^d.
        gain = math.sqrt(max(1, matrix.shape[0] / matrix.shape[1]))
        tall = gain > 1
        matrix = (matrix.T if tall else matrix) / matrix.norm().clamp(min=1e-7)
        for _ in range(self.options["ns_steps"]):
            gram = matrix @ matrix.T
            matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
        self._decay(step_size)
        self.parameter.sub_((matrix.T if tall else matrix).reshape_as(self.parameter), alpha=step_size * gain)


NAMED: dict[str, type[SGD]] = {"sgd": SGD, "sign": Sign, "adam": Adam, "muon": Muon}
