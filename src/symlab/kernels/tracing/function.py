"""A function that is being written: its arguments, its memory and its loops."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from .values import TYPES, Mask, Value, convert

INDEX = ir.IntType(64)
_ELEMENTS: dict[Any, Any] = TYPES | {np.uint8: ir.IntType(8)}


def _index(number: Any) -> Any:
    return number if isinstance(number, ir.Value) else INDEX(int(number))


@dataclass(frozen=True)
class Rows:
    """An array in which row i is the vector that begins `stride` x i numbers in."""

    builder: ir.IRBuilder
    pointer: Any
    dtype: type
    lanes: int
    stride: int

    def moved(self, index: Any, numbers: int = 1) -> "Rows":
        """The array that begins `index` x `numbers` further on."""
        offset = self.builder.mul(_index(index), INDEX(numbers))
        return replace(self, pointer=self.builder.gep(self.pointer, [offset]))

    def _vector_at(self, row: int) -> Any:
        place = self.builder.gep(self.pointer, [INDEX(int(row) * self.stride)])
        return self.builder.bitcast(place, ir.VectorType(_ELEMENTS[self.dtype], self.lanes).as_pointer())

    def __getitem__(self, row: int) -> Value:
        return Value(self.builder, self.builder.load(self._vector_at(row), align=1))

    def __setitem__(self, row: int, value: Any) -> None:
        if not isinstance(value, Value):
            value = self[row].like(value)
        self.builder.store(convert(value, self.dtype).raw, self._vector_at(row), align=1)

    def number(self, place: int) -> Any:
        return self.builder.load(self.builder.gep(self.pointer, [INDEX(int(place))]))

    def spread(self, place: int) -> Value:
        """One number, in every lane."""
        return side_by_side(self.builder, [self.number(place)] * self.lanes)


def side_by_side(builder: ir.IRBuilder, numbers: Sequence[Any]) -> Value:
    vector = ir.VectorType(numbers[0].type, len(numbers))(ir.Undefined)
    if all(number is numbers[0] for number in numbers):
        first = builder.insert_element(vector, numbers[0], INDEX(0))
        return Value(builder, builder.shuffle_vector(first, vector, ir.VectorType(ir.IntType(32), len(numbers))(None)))
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, INDEX(lane))
    return Value(builder, vector)


class Function:
    """It takes the addresses of some arrays that do not overlap, and then a count. It returns a count."""

    NAME = "traced"

    def __init__(self, arrays: int) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(INDEX, [ir.IntType(8).as_pointer()] * arrays + [INDEX])
        function = ir.Function(self.module, signature, self.NAME)
        *self._addresses, self.count = function.args
        for address in self._addresses:
            address.add_attribute("noalias")
        self.builder = ir.IRBuilder(function.append_basic_block())

    def array(self, argument: int, dtype: type, lanes: int, stride: int | None = None) -> Rows:
        pointer = self.builder.bitcast(self._addresses[argument], _ELEMENTS[dtype].as_pointer())
        return Rows(self.builder, pointer, dtype, lanes, stride or lanes)

    def sums(self, count: Any, terms_at: Callable[[Any], Sequence[Any]]) -> list[Any]:
        """Add up each of some terms over the turns of a loop, of which there is at least one."""
        builder, before = self.builder, self.builder.block
        builder.branch(body := builder.append_basic_block())
        builder.position_at_end(body)
        index = builder.phi(INDEX)
        sums = list(terms_at(index))
        last, following = builder.block, builder.add(index, INDEX(1))
        index.add_incoming(INDEX(0), before)
        index.add_incoming(following, last)
        for place, term in enumerate(sums):
            if isinstance(term, Value):
                builder.position_at_start(body)
                so_far = builder.phi(term.raw.type)
                builder.position_at_end(last)
                sums[place] = Value(builder, so_far) + term
                so_far.add_incoming(term.like(0).raw, before)
                so_far.add_incoming(sums[place].raw, last)
            else:
                assert term == 0
        after = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", following, _index(count)), body, after)
        builder.position_at_end(after)
        return sums

    def return_unless(self, mask: Mask, turn: Any) -> None:
        """Unless a mask holds in every lane, return the number of turns up to and with this one."""
        builder, bits = self.builder, ir.IntType(mask.raw.type.count)
        with builder.if_then(builder.icmp_unsigned("!=", builder.bitcast(mask.raw, bits), bits(-1)), likely=False):
            builder.ret(builder.add(turn, INDEX(1)))

    def finished(self) -> ir.Module:
        """Return the count that was given."""
        self.builder.ret(self.count)
        return self.module


@contextmanager
def loop(builder: ir.IRBuilder, count: Any) -> Iterator[Any]:
    with cgutils.for_range(builder, _index(count)) as turn:
        yield turn.index


def scratch(like: Value, rows: int) -> Rows:
    """Room on the stack for some vectors."""
    kind = like.raw.type
    pointer = like.builder.bitcast(cgutils.alloca_once(like.builder, kind, rows), kind.element.as_pointer())
    dtype = next(dtype for dtype, element in TYPES.items() if element == kind.element)
    return Rows(like.builder, pointer, dtype, kind.count, kind.count)


def constants(like: Rows, numbers: np.ndarray) -> Rows:
    """A table that is part of the machine code."""
    builder, content = like.builder, cgutils.make_bytearray(numbers.astype(like.dtype).tobytes())
    table = cgutils.global_constant(builder, builder.module.get_unique_name("table"), content)
    table.align = 64
    return replace(like, pointer=builder.bitcast(table, like.pointer.type))
