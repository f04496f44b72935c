"""A user's torch optimiser: how it is built, stepped and saved, and whether it may work on compressed weights."""

import inspect
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...errors import UserCodeError
from ...freezing import Frozen
from ..own_parts import running, seeded
from .packing import pack, unpack

CLAIM = "commutes_with_rotations"
_CPU = torch.device("cpu")
_TRIAL_STEPS, _TRIAL_STEP_SIZE = 12, 0.1


def _tensors_in(state: Any) -> Iterator[Tensor]:
    if isinstance(state, Tensor):
        yield state
    elif isinstance(state, dict | list | tuple):
        for value in state.values() if isinstance(state, dict) else state:
            yield from _tensors_in(value)


class OwnOptimiser:
    def __init__(self, code: Frozen, parameters: list[Tensor], step_size: float) -> None:
        self.code, self.parameters = code, parameters
        with running("optimiser", code):
            make = code.load()
            signature = inspect.signature(make)
            if len(signature.parameters) < 2:
                raise UserCodeError("write a function of the parameters and the step size: (parameters, lr).")
            named = "lr" in signature.parameters
            self.inner = make(list(parameters), lr=step_size) if named else make(list(parameters), step_size)
            if not isinstance(self.inner, torch.optim.Optimizer):
                raise UserCodeError(f"it returned a {type(self.inner).__name__}. Return a torch.optim.Optimizer.")
        self.claims_to_commute = any(getattr(each, CLAIM, False) for each in (make, self.inner))

    def step(self, t: int, factor: float) -> None:
        with running("optimiser", self.code):
            scheduled = [(group, group["lr"]) for group in self.inner.param_groups if factor != 1]
            for group, step_size in scheduled:
                group["lr"] = step_size * factor
            self.inner.step()
            for group, step_size in scheduled:
                group["lr"] = step_size

    def state(self) -> dict[str, Any]:
        """Torch's own state, and the numbers and tensors among its attributes, such as a count of steps."""
        attributes = {
            name: value
            for name, value in vars(self.inner).items()
            if isinstance(value, int | float | Tensor) and not any(value is each for each in self.parameters)
        }
        return {"torch": self.inner.state_dict(), "attributes": attributes}

    def restore(self, state: dict[str, Any]) -> None:
        with running("optimiser", self.code):
            self.inner.load_state_dict(state["torch"])
            for name, value in state["attributes"].items():
                setattr(self.inner, name, value.to(self.parameters[0].device) if isinstance(value, Tensor) else value)

    @property
    def memory(self) -> list[Tensor]:
        """What it keeps in the shape of its first parameter."""
        return [each for each in _tensors_in(self.state()) if each.shape == self.parameters[0].shape]


@torch.no_grad()
def _trial(code: Frozen, turn: Tensor, *, interrupted: bool = False) -> OwnOptimiser:
    """Some steps on three vectors with made-up gradients, all written in the coordinates that `turn` gives."""
    start, *gradients = torch.tensor(np.random.default_rng(0).normal(size=(1 + _TRIAL_STEPS, 3, len(turn)))) @ turn
    weights = start.clone().requires_grad_()
    with seeded(0, _CPU):
        optimiser = OwnOptimiser(code, [weights], _TRIAL_STEP_SIZE)
    for t, gradient in enumerate(gradients):
        if interrupted and t == _TRIAL_STEPS // 2:
            with running("optimiser", code):
                row = pack(optimiser.state())
            with seeded(0, _CPU):
                optimiser = OwnOptimiser(code, [fresh := start.clone().requires_grad_()], _TRIAL_STEP_SIZE)
            weights = fresh.copy_(weights)
            optimiser.restore(unpack(row))
        weights.grad = gradient.clone()
        with seeded(1 + t, _CPU):
            optimiser.step(t, 1)
    return optimiser


@lru_cache(maxsize=64)
def examined_memory(code: Frozen) -> int | None:
    """How many arrays like the weights it keeps, or None unless it commutes with rotations. A faulty one is refused."""
    turn = torch.tensor(np.linalg.qr(np.random.default_rng(1).normal(size=(13, 7)))[0].T)
    unturned = torch.eye(len(turn), dtype=turn.dtype)
    plain, resumed = (_trial(code, unturned, interrupted=each) for each in (False, True))
    if not torch.allclose(plain.parameters[0], resumed.parameters[0], rtol=0, atol=0, equal_nan=True):
        raise UserCodeError(
            f"optimiser = {code.name}: it takes other steps once it has been saved and restored. Keep what it "
            "remembers in `self.state`, and draw random numbers from torch's own generator."
        )
    if not plain.claims_to_commute:
        return None
    turned = _trial(code, turn)
    first, second = (torch.cat([*each.parameters, *each.memory]).detach() for each in (plain, turned))
    if len(first) != len(second) or not torch.allclose(first @ turn, second, rtol=1e-9, atol=1e-11):
        raise UserCodeError(
            f"optimiser = {code.name}: it takes other steps in rotated coordinates, or with columns of zeros added. "
            f"Drop `{CLAIM}`."
        )
    return len(plain.memory)
