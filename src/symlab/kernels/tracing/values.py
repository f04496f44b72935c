"""Vectors in a function that is being written, and the operations of `kernels.simd` on them.

Numbers stay Python's own for as long as they can, so a zero in a matrix costs no instruction.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

TYPES: dict[Any, Any] = {np.float32: ir.FloatType(), np.float64: ir.DoubleType(), np.int64: ir.IntType(64)}
_FUSIBLE = ("contract",)  # A product may fuse with the sum that it feeds. Nothing is reordered.


def _operator(for_floats: str, for_integers: str = "", *, reflected: bool = False) -> Callable[..., Any]:
    def operate(self: "Value", other: Any) -> Any:
        if isinstance(other, np.ndarray | Complex):
            return NotImplemented
        operands = (self.raw, self.like(other).raw)[:: -1 if reflected else 1]
        if isinstance(self.raw.type.element, ir.IntType):
            return Value(self.builder, getattr(self.builder, for_integers)(*operands))
        return Value(self.builder, getattr(self.builder, for_floats)(*operands, flags=_FUSIBLE))

    return operate


class Value:
    def __init__(self, builder: ir.IRBuilder, raw: Any) -> None:
        self.builder, self.raw = builder, raw

    def like(self, other: Any) -> "Value":
        """A number as a vector of this type."""
        if isinstance(other, Value):
            return other
        number = int(other) if isinstance(self.raw.type.element, ir.IntType) else float(other)
        return Value(self.builder, ir.Constant(self.raw.type, [number] * self.raw.type.count))

    _plus, _minus, _times = _operator("fadd", "add"), _operator("fsub", "sub"), _operator("fmul", "mul")
    _taken_from = _operator("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv"), _operator("fdiv", reflected=True)
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "ashr")

    def __add__(self, other: Any) -> Any:
        return self if np.isscalar(other) and other == 0 else self._plus(other)

    def __sub__(self, other: Any) -> Any:
        return self if np.isscalar(other) and other == 0 else self._minus(other)

    def __rsub__(self, other: Any) -> Any:
        return -self if other == 0 else self._taken_from(other)

    def __mul__(self, other: Any) -> Any:
        if np.isscalar(other) and other in (0, 1, -1):
            return 0.0 if other == 0 else self if other == 1 else -self
        return self._times(other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Value":
        return Value(self.builder, self.builder.fneg(self.raw, flags=_FUSIBLE))

    def __gt__(self, other: Any) -> "Mask":
        return Mask(self, self.builder.fcmp_ordered(">", self.raw, self.like(other).raw))

    def __lt__(self, other: Any) -> "Mask":
        return self.like(other) > self


class Known(float):
    """A number that is known while the function is written. Where Python would raise, it divides as a vector does."""

    def __truediv__(self, other: Any) -> Any:
        return Known(other).__rtruediv__(self) if isinstance(other, float) else super().__truediv__(other)

    def __rtruediv__(self, other: float) -> float:
        return float(other) / float(self) if self else other * math.copysign(math.inf, self)


@dataclass(frozen=True)
class Mask:
    compared: Value
    raw: Any


@dataclass(frozen=True)
class Complex:
    real: Any
    imag: Any = 0.0

    def __add__(self, other: Any) -> "Complex":
        other = other if isinstance(other, Complex) else Complex(other)
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = other if isinstance(other, Complex) else Complex(other)
        real = self.real * other.real - self.imag * other.imag
        return Complex(real, self.real * other.imag + self.imag * other.real)

    __radd__, __rmul__ = __add__, __mul__

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)


def total(terms: Sequence[Any]) -> Any:
    """A sum in four chains, so that a long one does not wait for each of its additions in turn."""
    if len(terms) < 8:
        return sum(terms, 0.0)
    first, second, third, fourth = (sum(terms[start::4], 0.0) for start in range(4))
    return (first + second) + (third + fourth)


def intrinsic(name: str, *values: Any) -> Any:
    """One of LLVM's functions of floats."""
    known = next(value for value in values if isinstance(value, Value))
    kind, builder = known.raw.type, known.builder
    signature = ir.FunctionType(kind, [kind] * len(values))
    name = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return Value(builder, builder.call(function, [known.like(value).raw for value in values]))


def sqrt(x: Any) -> Any:
    return intrinsic("sqrt", x) if isinstance(x, Value) else Known(math.sqrt(x) if x >= 0 else math.nan)


def fma(x: Any, y: Any, z: Any) -> Any:
    """Each instruction of a program ends in this, so whatever the next one divides by is a vector or `Known`."""
    result = x * y + z
    return result if isinstance(result, Value) else Known(result)


def where(mask: Any, x: Any, y: Any) -> Any:
    if not isinstance(mask, Mask):
        return x if mask else y
    builder, like = mask.compared.builder, mask.compared.like
    return Value(builder, builder.select(mask.raw, like(x).raw, like(y).raw))


def maximum(x: Any, y: Any) -> Any:
    return where(x > y, x, y)


def minimum(x: Any, y: Any) -> Any:
    return where(y > x, x, y)


def polynomial(coefficients: Sequence[float] | np.ndarray, x: Any) -> Any:
    """The highest coefficient comes first."""
    return functools.reduce(lambda value, coefficient: value * x + coefficient, coefficients, 0.0)


def view(x: Any, dtype: type) -> Any:
    if not isinstance(x, Value):
        return np.asarray(x).view(dtype)[()]
    return Value(x.builder, x.builder.bitcast(x.raw, ir.VectorType(TYPES[dtype], x.raw.type.count)))


def convert(x: Any, dtype: type) -> Any:
    """A vector's values as floats of another type."""
    if not isinstance(x, Value) or x.raw.type.element == TYPES[dtype]:
        return x
    builder, is_whole = x.builder, isinstance(x.raw.type.element, ir.IntType)
    change = builder.sitofp if is_whole else builder.fpext if dtype is np.float64 else builder.fptrunc
    return Value(builder, change(x.raw, ir.VectorType(TYPES[dtype], x.raw.type.count)))
