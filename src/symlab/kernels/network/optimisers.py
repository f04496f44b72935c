"""The optimisers, on any array of parameters. `step` has its own loop for plain SGD on weights."""

import numpy as np

from ..jit import kernel
from ..simd import fma, load8, maximum, sqrt, store
from .functions import sign_of
from .layout import ADAM, SIGN, Rule


@kernel
def move(rule: Rule, values: np.ndarray, size: int, pulls: np.ndarray, first: int, step: float, count: int) -> None:
    """Take step number `count`, from 1, on the first `size` values. Their moments follow them, `size` apart.

    `pulls` holds minus their gradient, from `first` on.
    """
    mean_factor = square_factor = 1.0
    if rule.kind == ADAM:
        mean_factor = (1 - rule.momentum) / (1 - rule.momentum ** float(count))
        square_factor = (1 - rule.square_momentum) / (1 - rule.square_momentum ** float(count))
    for at in range(0, size, 8):
        value = load8(values, at)
        pull = fma(value, -rule.decay, load8(pulls, first + at))
        direction = fma(load8(values, size + at), rule.momentum, pull)
        store(values, size + at, direction)
        if rule.kind == SIGN:
            direction = sign_of(direction) + direction * 0.0  # NaN stays NaN
        elif rule.kind == ADAM:
            squares = fma(load8(values, 2 * size + at), rule.square_momentum, pull * pull)
            store(values, 2 * size + at, squares)
            direction = direction * mean_factor / maximum(sqrt(squares * square_factor) + rule.epsilon, 1e-300)
        store(values, at, fma(direction, step, value * (1 - step * rule.decoupled_decay)))
