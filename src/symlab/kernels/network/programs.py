"""Runs a link, an activation or a loss on eight numbers at a time, and carries its slope along by the chain rule.

A function is a *program*: an array with a row for each instruction. So a new formula compiles nothing. Result 0 is the
first variable, and result i is that of instruction i, counted from 1. The last result is the function's value.
"""

import math
from typing import Any

import numpy as np

from ..jit import inline, kernel
from ..simd import fma, full_like, item, load8, maximum, rolled, sqrt, store, where
from .functions import decay, exp, log, scaled_tail, sign_of

# The columns of a program. An operation reads the results FIRST and SECOND, and its own is then scaled and shifted.
OPERATION, FIRST, SECOND, SCALE, SHIFT, NUMBERS = range(6)

# VARIABLE reads the variable SECOND. POLYNOMIAL has SECOND pairs of numbers: its coefficients, highest first, each with
# its slope's. RELU's number is its slope at 0. ERF is erf(u / sqrt 2). KEEP is FIRST where SECOND is positive, or 0.
VARIABLE, POLYNOMIAL, RELU, ABS, TANH, ERF, SIGMOID, SOFTPLUS, EXP, LOG, SQRT = range(11)
ADD, MULTIPLY, DIVIDE, GREATER, KEEP = range(11, 16)
SIN, COS, ATAN, FLOOR, POWER = range(16, 21)  # These take one number at a time.

MEAN_SIZE = math.sqrt(2 / math.pi)


@inline
def _chained(outer: Any, inner: Any) -> Any:
    """A product of slopes in which 0 wins over infinity, as in the root of a ReLU that is off."""
    return where(inner * inner > 0.0, outer * inner, inner)


@inline
def _one_at_a_time(operation: int, results: np.ndarray, first: int, second: int, out: int) -> None:
    a, b, slope = item(results, first), item(results, second), 0.0
    if operation == SIN:
        value, outer = math.sin(a), math.cos(a)
    elif operation == COS:
        value, outer = math.cos(a), -math.sin(a)
    elif operation == ATAN:
        value, outer = math.atan(a), 1 / (1 + a * a)
    elif operation == FLOOR:
        value, outer = np.floor(a), 0.0
    else:
        value, outer = a**b, b * a ** (b - 1)
        if item(results, second + 8) and value:
            slope = math.log(a) * value * item(results, second + 8)
    results[out] = value
    results[out + 8] = slope + outer * item(results, first + 8) if item(results, first + 8) else slope


@kernel
def evaluate(
    program: np.ndarray,
    variables: np.ndarray,
    stride: int,
    varied: int,
    real: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    results: np.ndarray,
) -> None:
    """Write down the function, and its slope in the variable `varied`, where `real` is 1. Elsewhere both are 0.

    The variables lie `stride` apart, and `values` may overwrite the first. `results` has 16 numbers for each result.
    """
    rolled()
    for at in range(0, len(real), 8):
        u = load8(variables, at)
        zero, one, row = full_like(u, 0), full_like(u, 1), 0
        slope = one if varied == 0 else zero
        for latest in range(0, 16 * len(program), 16):
            store(results, latest, u)
            store(results, latest + 8, slope)
            operation, first = int(item(program, row + OPERATION)), 16 * int(item(program, row + FIRST))
            second = int(item(program, row + SECOND))
            if first != latest:
                u, slope = load8(results, first), load8(results, first + 8)
            if operation == VARIABLE:
                u, slope = load8(variables, second * stride + at), one if varied == second else zero
            elif operation == POLYNOMIAL:
                value, outer = full_like(u, item(program, row + NUMBERS)), zero
                for pair in range(row + NUMBERS + 2, row + NUMBERS + 2 * second, 2):
                    value, outer = fma(value, u, item(program, pair)), fma(outer, u, item(program, pair + 1))
                u, slope = value, outer * slope
            elif operation == RELU:
                at_kink = slope * item(program, row + NUMBERS)
                u, slope = maximum(zero, u), where(u > 0.0, slope, where(zero > u, zero, at_kink))
            elif operation == ABS:
                u, slope = sign_of(u) * u, sign_of(u) * slope
            elif operation == TANH:
                small = decay(sign_of(u) * u * -2.0)
                u = sign_of(u) * (1.0 - small) / (1.0 + small)
                slope = (1.0 - u * u) * slope
            elif operation == ERF:
                small = decay(u * u * -0.5)
                u, slope = sign_of(u) * (1.0 - small * scaled_tail(sign_of(u) * u)), small * MEAN_SIZE * slope
            elif SIGMOID <= operation <= SOFTPLUS:
                small = decay(where(u > 0.0, zero - u, u))
                upper = 1.0 / (1.0 + small)
                sigmoid = where(u > 0.0, upper, small * upper)
                if operation == SIGMOID:
                    u, slope = sigmoid, small * upper * upper * slope
                else:  # The last term restores what rounding 1 + small has lost.
                    lost = (small - ((1.0 + small) - 1.0)) * upper
                    u, slope = maximum(zero, u) + log(1.0 + small) + lost, sigmoid * slope
            elif operation == EXP:
                u = exp(u)
                slope = u * slope
            elif operation == LOG:
                u, slope = log(u), _chained(1.0 / u, slope)
            elif operation == SQRT:
                u = sqrt(u)
                slope = _chained(0.5 / u, slope)
            elif operation <= KEEP:
                v, other = load8(results, 16 * second), load8(results, 16 * second + 8)
                if operation == ADD:
                    u, slope = u + v, slope + other
                elif operation == MULTIPLY:
                    u, slope = u * v, fma(slope, v, other * u)
                elif operation == DIVIDE:
                    u = u / v
                    slope = (slope - other * u) / v
                elif operation == GREATER:
                    u, slope = where(u > v, one, zero), zero
                else:
                    u, slope = where(v > 0.0, u, zero), where(v > 0.0, slope, zero)
            else:
                for lane in range(8):
                    if item(real, at + lane):
                        _one_at_a_time(operation, results, first + lane, 16 * second + lane, latest + 16 + lane)
                u, slope = load8(results, latest + 16), load8(results, latest + 24)
            u = fma(u, item(program, row + SCALE), item(program, row + SHIFT))
            slope, row = slope * item(program, row + SCALE), row + program.shape[1]
        store(values, at, where(load8(real, at) > 0.0, u, zero))
        store(slopes, at, where(load8(real, at) > 0.0, slope, zero))
