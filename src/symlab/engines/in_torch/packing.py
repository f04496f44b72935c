"""The state of a user's optimiser or head as one row of numbers, which a shard can hold. No code is stored."""

import json
from typing import Any

import numpy as np
import torch
from torch import Tensor

_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict}


def pack(state: Any) -> np.ndarray:
    """The length of an outline in JSON, its bytes, and then the numbers that the outline leaves out."""
    numbers: list[np.ndarray] = []

    def outline(value: Any) -> list:
        if value is None or isinstance(value, int | str):
            return ["plain", value]
        if isinstance(value, float):
            numbers.append(np.array([value]))
            return ["float"]
        if isinstance(value, Tensor) and not value.is_complex():
            numbers.append(value.detach().cpu().double().numpy().ravel())
            return ["tensor", str(value.dtype).removeprefix("torch."), list(value.shape)]
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            numbers.append(np.ravel(value))
            return ["array", value.dtype.name, list(value.shape)]
        if isinstance(value, dict):
            return ["dict", [outline(item) for item in value.items()]]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", [outline(item) for item in value]]
        raise TypeError(f"its state holds a {type(value).__name__}, which cannot be saved")

    text = np.frombuffer(json.dumps(outline(state)).encode(), np.uint8)
    return np.concatenate([[len(text)], text, *numbers], dtype=np.float64)


def unpack(row: np.ndarray) -> Any:
    """The state that `pack` was given, with its tensors on the CPU."""
    position = 0

    def take(*shape: int) -> np.ndarray:
        nonlocal position
        start, position = position, position + int(np.prod(shape))
        return row[start:position].reshape(shape)

    def filled(outline: list) -> Any:
        match outline:
            case ["plain", value]:
                return value
            case ["float"]:
                return float(take())
            case ["tensor", dtype, shape]:
                return torch.tensor(take(*shape), dtype=getattr(torch, dtype))
            case ["array", dtype, shape]:
                return take(*shape).astype(dtype)
        kind, items = outline
        return _CONTAINERS[kind](map(filled, items))

    return filled(json.loads(take(int(take())).astype(np.uint8).tobytes()))
