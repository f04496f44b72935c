"""A second torch device, for machines that have none. Its tensors say `meta`, but hold numbers.

As a GPU does, it refuses NumPy, and any operation that mixes its tensors with the CPU's. It is stricter about indices.
"""

from contextlib import contextmanager
from unittest.mock import patch

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = "meta"
aten = torch.ops.aten


class Held(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, inner):
        held = cls._make_wrapper_subclass(
            cls, inner.shape, inner.stride(), inner.storage_offset(), dtype=inner.dtype, device=DEVICE
        )
        held.inner = inner
        return held

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("used outside `elsewhere`")

    def __deepcopy__(self, _memo):
        copy = self.detach().clone().requires_grad_(self.requires_grad)
        copy._is_param = getattr(self, "_is_param", False)
        return copy

    def numpy(self, *, force=False):
        assert force, "a tensor on the device went to NumPy"
        return self.detach().cpu().numpy()


class Elsewhere(TorchDispatchMode):
    operations = 0
    """Those that ran on the device."""

    def __torch_dispatch__(self, operation, _types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves([args, kwargs]) if isinstance(leaf, torch.Tensor)]
        there = any(isinstance(tensor, Held) for tensor in tensors)
        if there and operation is not aten.copy_.default:
            assert all(isinstance(each, Held) or not each.dim() for each in tensors), f"{operation} got a CPU tensor"
        self.operations += there
        if kwargs.get("device"):
            there, kwargs["device"] = kwargs["device"].type == DEVICE, torch.device("cpu")
        given = {id(getattr(tensor, "inner", tensor)): tensor for tensor in tensors}  # to return what works in place
        args, kwargs = tree_map_only(Held, lambda held: held.inner, (args, kwargs))
        result = operation(*args, **kwargs)
        changed = given if operation._schema.is_mutable else {}
        return tree_map_only(torch.Tensor, lambda new: changed.get(id(new), Held(new) if there else new), result)


@contextmanager
def elsewhere():
    fused = patch("torch.optim.optimizer._get_fused_kernels_supported_devices", lambda: ["cpu", DEVICE])
    with fused, Elsewhere() as device:
        yield device


def stand_in_and_gpu(*marks):
    """Run a test with the stand-in, which has these marks, and under `make test-gpu` with a real GPU."""
    return pytest.mark.parametrize(
        "device", [pytest.param(DEVICE, marks=marks), pytest.param("cuda", marks=pytest.mark.gpu)]
    )


@contextmanager
def at_work(device, operations):
    """Fail unless the device does more than so many operations. On a GPU, the tensors that they make are counted."""
    if device == DEVICE:
        with elsewhere() as stand_in:
            yield
        assert stand_in.operations > operations
    else:
        torch.zeros(1, device=device)
        torch.cuda.reset_accumulated_memory_stats()
        yield
        assert torch.cuda.memory_stats()["allocation.all.allocated"] > operations
