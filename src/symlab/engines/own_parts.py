"""A user's link, activation, loss and head: how each is built and called, and what it must return.

An augmented student meets each copy of an input as a sample of its own. A head's constructor may also spell `width` as
`s` and `copies` as `r`, and any other argument needs a default. Its starting parameters depend on the run's seed alone,
and it is in evaluation mode whenever a test error is measured.
"""

import copy
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import UserCodeError
from ..freezing import Frozen, users_line
from .settings import RunSettings


@contextmanager
def running(key: str, code: Frozen) -> Iterator[None]:
    """Run a user's code with float64 as torch's default. A failure names the key, and the user's line."""
    earlier = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        yield
    except Exception as error:
        what = str(error) if isinstance(error, UserCodeError) else f"{type(error).__name__}: {error}"
        raise UserCodeError(f"{key} = {code.name}: {users_line(error) or what}") from error
    finally:
        torch.set_default_dtype(earlier)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Give a user's code random numbers that depend on the seed alone, and leave the caller's as they were."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        (torch if device.type == "cuda" else torch.default_generator).manual_seed(seed % 2**63)
        yield


def required_arguments(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except ValueError:  # One of torch's own.
        return []
    return [each.name for each in parameters if each.default is each.empty and each.kind < each.VAR_POSITIONAL]


class OwnPart:
    """A function or a torch module. It gets its second argument only if it has one."""

    def __init__(self, key: str, code: Frozen, device: torch.device, sizes: dict[str, int] | None = None) -> None:
        self.key, self.code = key, code
        with running(key, code):
            made = _built(code.load(), sizes or {})
            if not callable(made):
                raise UserCodeError(f"it gives a {type(made).__name__}. Give a function or a torch module.")
            # Each run has its own copy, since the runs of one job share what was loaded.
            self.function = copy.deepcopy(made).to(device, torch.float64) if isinstance(made, nn.Module) else made
            self.takes_two = key == "loss" or len(required_arguments(self.function)) > 1

    def __call__(self, arguments: tuple[Tensor, ...], shapes: list[tuple[int, ...]], remedy: str) -> Tensor:
        with running(self.key, self.code):
            # It may write into its arguments, as ReLU(inplace=True) does.
            value = self.function(*(each.clone() for each in arguments[: 1 + self.takes_two]))
            if not isinstance(value, Tensor) or value.is_complex():
                kind = "complex tensor" if isinstance(value, Tensor) else type(value).__name__
                raise UserCodeError(f"it returned a {kind}. Return a real tensor, computed with torch.")
            if value.shape not in shapes:
                given = tuple(arguments[0].shape)
                raise UserCodeError(f"it returned the shape {tuple(value.shape)} for {given}. {remedy}")
            if any(each.requires_grad for each in arguments) and torch.is_grad_enabled() and not value.requires_grad:
                raise UserCodeError("autograd cannot follow it. Use torch's own functions, without detach.")
        return value.double()


def _built(loaded: Any, sizes: dict[str, int]) -> Any:
    """A class, or a function that asks only for sizes, is called with those that it names."""
    if isinstance(loaded, nn.Module) or not (sizes or isinstance(loaded, type)):
        return loaded
    parameters = inspect.signature(loaded).parameters
    required = (name for name, each in parameters.items() if each.default is each.empty)
    unknown = [name for name in required if name not in sizes and name not in ("args", "kwargs")]
    if not unknown:
        return loaded(**{name: size for name, size in sizes.items() if name in parameters})
    if not isinstance(loaded, type):
        return loaded
    known = f", or name it one of {', '.join(sizes)}" if sizes else ""
    raise UserCodeError(f"symlab has no value for its argument `{unknown[0]}`. Give it a default{known}.")


def own_link(run: RunSettings, device: torch.device) -> Callable[[Tensor], Tensor]:
    """From z (batch, r, k) to that shape, or to (batch, r)."""
    part, remedy = OwnPart("link", run.link, device), "The last axis holds the features. Keep it, or drop only it."
    if run.strengths is not None:
        return lambda z: part((z,), [z.shape], "Return one value for each feature, or drop `strengths`.")
    return lambda z: part((z,), [z.shape, z.shape[:-1]], remedy)


def own_activation(run: RunSettings, device: torch.device) -> tuple[Callable[[Tensor, Tensor], Tensor], bool]:
    """From u (batch, r', s) and the lengths (s,) to the shape of u, and whether it uses the lengths."""
    part = OwnPart("activation" if run.activation else "link", run.student.activation, device)
    remedy = "Return one value for each entry." if run.activation else "It is no activation, so give `activation`."
    return lambda u, n: part((u, n), [u.shape], remedy), part.takes_two


def own_loss(run: RunSettings, device: torch.device) -> Callable[[Tensor, Tensor], Tensor]:
    part = OwnPart("loss", run.loss, device)
    return lambda y, f: part((y, f), [f.shape], "Return each sample's loss, without a sum or a mean.")


class Head:
    """From u (batch, r', s) and the lengths (s,) to predictions (batch,)."""

    def __init__(self, run: RunSettings, device: torch.device) -> None:
        assert run.head is not None
        copies = run.student.symmetry.order
        sizes = {"width": run.width, "s": run.width, "copies": copies, "r": copies, "d": run.d}
        self.part = OwnPart("head", run.head, device, sizes)
        self.module = self.part.function if isinstance(self.part.function, nn.Module) else nn.Module()
        self.scale = run.output_scale or 1.0
        # A lazy layer makes its parameters at its first call.
        ones = torch.ones(7, copies, run.width, dtype=torch.float64, device=device)
        self.evaluate(ones, ones[0, 0])

    def __call__(self, u: Tensor, lengths: Tensor) -> Tensor:
        remedy = "The axes are (batch, copies, width). Return one prediction for each sample."
        return self.scale * self.part((u, lengths), [(len(u),), (len(u), 1)], remedy).reshape(-1)

    @torch.no_grad()
    def evaluate(self, u: Tensor, lengths: Tensor) -> Tensor:
        """As at test time, so that measuring changes nothing in a layer such as batch normalisation."""
        modes = [(module, module.training) for module in self.module.modules()]
        self.module.eval()
        try:
            return self(u, lengths)
        finally:
            for module, training in modes:
                module.training = training
