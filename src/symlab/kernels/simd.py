"""Short vectors for Numba, with the usual operators.

Numba's auto-vectoriser gives up on loops of two or three vectors, which is all that one SGD step has. These map
straight to LLVM vectors, which LLVM splits to fit any CPU. A scalar operand is broadcast. Nothing checks bounds:
an array needs padding to a whole number of vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def _shuffle(builder: Any, value: Any, lanes: list[int], second: Any = None) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(value, second or value, order)


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, vector.dtype)
    first = builder.insert_element(context.get_value_type(vector)(ir.Undefined), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * vector.lanes)


def _common(*kinds: Any) -> Vector | None:
    """The one vector type among some operands, if the others are numbers."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number)}
    only = vectors.pop() if len(vectors) == 1 else None
    return only if isinstance(only, Vector) else None


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    vector = _common(*kinds)
    assert vector is not None
    return [_broadcast(context, builder, value, kind, vector) for value, kind in zip(values, kinds, strict=True)]


def _define(symbol: Any, emit: Callable[..., Any], *, compares: bool = False) -> None:
    @type_callable(symbol)
    def _type(_context: Any) -> Any:
        def typer(left: Any, right: Any) -> Vector | None:
            vector = _common(left, right)
            return Vector(types.boolean, vector.lanes) if vector and compares else vector

        return typer

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, _common(*signature.args), *_operands(context, builder, signature.args, values))

    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(symbol, *kinds)(lower)


def _instruction(for_integers: str, for_floats: str = "") -> Callable[..., Any]:
    return lambda builder, vector, x, y: getattr(
        builder, for_floats if isinstance(vector.dtype, types.Float) else for_integers
    )(x, y)


_define(operator.add, _instruction("add", "fadd"))
_define(operator.sub, _instruction("sub", "fsub"))
_define(operator.mul, _instruction("mul", "fmul"))
_define(operator.truediv, _instruction("sdiv", "fdiv"))
_define(operator.and_, _instruction("and_"))
_define(operator.or_, _instruction("or_"))
_define(operator.xor, _instruction("xor"))
_define(operator.lshift, _instruction("shl"))
_define(operator.rshift, lambda builder, vector, x, y: (builder.ashr if vector.dtype.signed else builder.lshr)(x, y))
_define(operator.gt, lambda builder, _, x, y: builder.fcmp_ordered(">", x, y), compares=True)


def _llvm_function(builder: Any, name: str, values: list[Any]) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _address(context: Any, builder: Any, array_kind: Any, array: Any, index: Any, vector: Vector) -> Any:
    data = context.make_array(array_kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(vector).as_pointer())


def _loader(lanes: int) -> Any:
    @intrinsic
    def load(_typing: Any, array: Any, index: Any) -> Any:
        """The vector that starts at a flat index of a contiguous array."""
        vector = Vector(array.dtype, lanes)

        def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, array, values[0], values[1], vector), align=1)

        return vector(array, types.intp), emit

    return load


load8, load16 = _loader(8), _loader(16)


def _swapper(distance: int) -> Any:
    @intrinsic
    def swap(_typing: Any, vector: Any) -> Any:
        """Exchange the lanes that lie `distance` apart."""
        order = [place ^ distance for place in range(vector.lanes)]
        return vector(vector), lambda _context, builder, _signature, values: _shuffle(builder, values[0], order)

    return swap


swap1, swap2, swap4 = _swapper(1), _swapper(2), _swapper(4)


@intrinsic
def store(_typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], vector), align=1)

    return (types.void(array, types.intp, vector), emit) if vector.dtype == array.dtype else None


@intrinsic
def item(_typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without the test for a negative index."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]]))

    return array.dtype(array, types.intp), emit


@intrinsic
def full_like(_typing: Any, like: Any, value: Any) -> Any:
    """`value` in the type of `like`, which is a vector or a number."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if isinstance(like, Vector):
            return _broadcast(context, builder, values[1], value, like)
        return context.cast(builder, values[1], value, like)

    return like(like, value), emit


@intrinsic
def fma(_typing: Any, x: Any, y: Any, z: Any) -> Any:
    """x y + z, fused where the CPU can."""
    vector = _common(x, y, z)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature.args, values) if vector else list(values)
        return _llvm_function(builder, "fmuladd", operands)

    return (vector(x, y, z) if vector else types.float64(*[types.float64] * 3)), emit


@intrinsic
def sqrt(_typing: Any, x: Any) -> Any:
    return x(x), lambda _context, builder, _signature, values: _llvm_function(builder, "sqrt", list(values))


def _chooser(comparison: str) -> Any:
    @intrinsic
    def choose(_typing: Any, x: Any, y: Any) -> Any:
        """In each lane, x if it compares so with y, and otherwise y."""

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left, right = _operands(context, builder, signature.args, values)
            return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)

        return x(x, y), emit

    return choose


minimum, maximum = _chooser("<"), _chooser(">")


@intrinsic
def where(_typing: Any, mask: Any, x: Any, y: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_operands(context, builder, signature.args[1:], values[1:]))

    return x(mask, x, y), emit


@intrinsic
def transpose(_typing: Any, source: Any, start: Any, stride: Any, out: Any, index: Any) -> Any:
    """Write to `out` the columns of sixteen rows of sixteen, which lie `stride` apart in `source`."""
    vector = Vector(source.dtype, 16)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> None:
        def row(kind: Any, array: Any, first: Any, step: Any, count: int) -> Any:
            offset = builder.add(first, builder.mul(step, first.type(count)))
            return _address(context, builder, kind, array, offset, vector)

        rows = [builder.load(row(source, values[0], values[1], values[2], count), align=1) for count in range(16)]
        for span in (8, 4, 2, 1):  # Exchange the off-diagonal squares of each size.
            upper = [place + 16 - span if place & span else place for place in range(16)]
            for top in (count for count in range(16) if not count & span):
                pair = rows[top], rows[top + span]
                rows[top] = _shuffle(builder, pair[0], upper, pair[1])
                rows[top + span] = _shuffle(builder, pair[0], [place + span for place in upper], pair[1])
        for count, value in enumerate(rows):
            builder.store(value, row(out, values[3], values[4], values[4].type(16), count), align=1)

    return types.void(source, types.intp, types.intp, out, types.intp), emit


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    """The sum of the lanes, by halving."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        value, lanes = values[0], list(range(vector.lanes))
        while len(lanes) > 1:
            lanes, upper = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
            value = builder.fadd(_shuffle(builder, value, lanes), _shuffle(builder, value, upper))
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def lane(_typing: Any, vector: Any, index: Any) -> Any:
    return vector.dtype(vector, types.intp), lambda _c, builder, _s, values: builder.extract_element(*values)


@intrinsic
def every(_typing: Any, mask: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = ir.IntType(mask.lanes)
        return builder.icmp_unsigned("==", builder.bitcast(values[0], bits), bits(-1))

    return types.boolean(mask), emit


@intrinsic
def lanes_of(_typing: Any, mask: Any) -> Any:
    """A mask as the bits of a whole number."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.lanes)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def polynomial(_typing: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule written out, for a tuple of coefficients with the highest first. LLVM would leave it a loop."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        numbers = cgutils.unpack_tuple(builder, values[0])
        value, *lower = (_broadcast(context, builder, number, coefficients.dtype, x) for number in numbers)
        for coefficient in lower:
            value = _llvm_function(builder, "fmuladd", [value, values[1], coefficient])
        return value

    return x(coefficients, x), emit


@intrinsic
def rolled(_typing: Any) -> Any:
    """Keep the loops of the calling function as they are written. Unrolling only slows loops of a few turns."""

    def emit(_context: Any, builder: Any, _signature: Any, _values: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit


@intrinsic
def convert(_typing: Any, vector: Any, dtype: Any) -> Any:
    """A vector's values as floats of another type."""
    result = Vector(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if vector == result:
            return values[0]
        if isinstance(vector.dtype, types.Float):
            resize = builder.fpext if result.dtype.bitwidth > vector.dtype.bitwidth else builder.fptrunc
            return resize(values[0], context.get_value_type(result))
        return (builder.sitofp if vector.dtype.signed else builder.uitofp)(values[0], context.get_value_type(result))

    return result(vector, dtype), emit


@intrinsic
def view(_typing: Any, vector: Any, dtype: Any) -> Any:
    """A vector's bits as another type."""
    result = Vector(dtype.instance_type, vector.lanes * vector.dtype.bitwidth // dtype.instance_type.bitwidth)

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(vector, dtype), emit
