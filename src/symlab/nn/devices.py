"""Whether torch can compute on a device, and the settings under which it gives the same bits each time."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from ..errors import SettingsError


def usable_device(name: str, precision: str = "float64") -> torch.device:
    try:
        torch.zeros(1, dtype=getattr(torch, precision), device=name).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise SettingsError(
            f"device = {name}: torch cannot use {precision} there ({reason}). Use device: cpu."
        ) from None
    return torch.device(name)


def make_repeatable(device: str) -> None:
    """Long float32 training would amplify any change in the order of a sum, or in a product's precision."""
    torch.set_num_threads(1)
    if torch.device(device).type == "cuda":
        torch.use_deterministic_algorithms(True)
        torch.backends.cudnn.benchmark = False
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False


@contextmanager
def torch_as_in_a_job() -> Iterator[None]:
    """Set torch's global state to its defaults, and give the caller's back afterwards."""
    with ExitStack() as stack:
        for read, write, default in (
            (torch.get_num_threads, torch.set_num_threads, 1),
            (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
            (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
        ):
            stack.callback(write, read())  # type: ignore[arg-type]
            write(default)  # type: ignore[arg-type]
        for context in (torch.random.fork_rng(devices=[]), torch.enable_grad(), torch.device("cpu")):
            stack.enter_context(context)
        yield
