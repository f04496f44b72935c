"""Compiles traced functions, keeps their machine code on disk, and lets Numba's kernels call them."""

import contextlib
import hashlib
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from ..cache import kernels_were_edited
from ..jit import CACHE
from .function import INDEX, Function

_loaded: dict[str, binding.ExecutionEngine] = {}


def _features() -> str:
    return codegen.get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES


@cache
def vector_bytes() -> int:
    """The size of this processor's vectors. It changes how many lanes work at once, and none of their numbers."""
    return 64 if "+avx512f" in _features() else 32


def _target() -> binding.TargetMachine:
    codegen.initialize_llvm()
    name = binding.get_host_cpu_name() if numba.config.CPU_NAME is None else numba.config.CPU_NAME
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(name, _features(), opt=2, reloc="pic", codemodel="small", jit=True)


def _object_code(name: str, trace: Callable[[], ir.Module]) -> bytes:
    """zlib's checksum covers the file, so a damaged one is compiled again."""
    path = CACHE / "traced" / name
    with contextlib.suppress(OSError, zlib.error):
        return zlib.decompress(path.read_bytes())
    target, module = _target(), binding.parse_assembly(str(trace()))
    module.triple, module.data_layout = target.triple, str(target.target_data)
    code: bytes = target.emit_object(module)
    with contextlib.suppress(OSError):  # A folder that cannot be written to only costs time.
        if not kernels_were_edited():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(zlib.compress(code, 1))
    return code


def _content(argument: Any) -> Any:
    """An argument in a form whose text shows all of it."""
    if isinstance(argument, tuple):
        return [_content(part) for part in argument]
    return (argument.shape, argument.tolist()) if hasattr(argument, "shape") else argument


def address_of(trace: Callable[..., ir.Module], *arguments: Any) -> int:
    """Where the machine code of a traced function lies. The arguments are numbers, arrays, and tuples of those."""
    described = repr([trace.__module__, trace.__name__, _content(arguments)])
    name = hashlib.sha256(described.encode()).hexdigest()[:32]
    if name not in _loaded:
        engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target())
        engine.add_object_file(binding.ObjectFileRef.from_data(_object_code(name, lambda: trace(*arguments))))
        engine.finalize_object()
        _loaded.setdefault(name, engine)  # Another thread may be running the one that came first.
    return int(_loaded[name].get_function_address(Function.NAME))


@intrinsic
def call(_typing: Any, address: Any, arrays: Any, count: Any) -> Any:
    """Run a traced function on a tuple of contiguous arrays."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        given, pointer = zip(arrays, cgutils.unpack_tuple(builder, values[1]), strict=True), ir.IntType(8).as_pointer()
        starts = [builder.bitcast(context.make_array(kind)(context, builder, x).data, pointer) for kind, x in given]
        signature = ir.FunctionType(INDEX, [pointer] * len(starts) + [INDEX])
        return builder.call(builder.inttoptr(values[0], signature.as_pointer()), [*starts, values[2]])

    return types.int64(types.int64, arrays, types.int64), emit
