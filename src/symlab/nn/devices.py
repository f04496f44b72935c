"""Whether torch can compute on a device."""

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
