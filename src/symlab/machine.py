"""What this machine offers, and what about it decides the last bits of a result."""

import hashlib
import os
from functools import cache

_COMPILER_VARIABLES = (
    *("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX", "NUMBA_OPT", "NUMBA_BOUNDSCHECK"),
    *("NUMBA_LOOP_VECTORIZE", "NUMBA_SLP_VECTORIZE", "NUMBA_DISABLE_INTEL_SVML", "NUMBA_DEBUGINFO"),
)
_LIBRARY_VARIABLES = (
    *("NPY_DISABLE_CPU_FEATURES", "NPY_ENABLE_CPU_FEATURES", "OPENBLAS_CORETYPE"),
    *("ATEN_CPU_CAPABILITY", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA"),
)


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    import joblib

    return int(joblib.cpu_count())


def _overrides(names: tuple[str, ...]) -> list[str]:
    return [f"{name}={os.environ[name]}" for name in names if name in os.environ]


@cache
def compiler_target() -> str:
    """The processor, a hash of the instructions that it has, and any settings that make Numba compile otherwise."""
    from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

    features = hashlib.sha256(get_host_cpu_features().flatten().encode()).hexdigest()[:6]
    return " ".join([f"{get_host_cpu_name()}-{features}", *_overrides(_COMPILER_VARIABLES)])


def processor() -> str:
    """The compiler's target, and any settings that make NumPy or torch choose other instructions."""
    return " ".join([compiler_target(), *_overrides(_LIBRARY_VARIABLES)])


def device_model(device: str) -> str:
    """A torch device by its model, since `cuda` stands for GPUs that round differently."""
    if not device.startswith("cuda"):
        return device
    import torch

    return f"{torch.cuda.get_device_name(device)} with CUDA {torch.version.cuda}"
