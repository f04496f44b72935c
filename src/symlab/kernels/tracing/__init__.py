"""Kernels that are written out for one model, with its sizes and formulas as constants.

A Python function does its arithmetic on `Value`s, and each operation adds one vector instruction to a `Function`.
LLVM compiles the result in a fraction of a second, where Numba would need many seconds for each model.
"""
