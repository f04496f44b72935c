"""A window's samples: the very draws of its sixteen blocks, with each block in a lane."""

from typing import Any, NamedTuple

import numpy as np

from ..bits import generator_across, next_bits
from ..draws import box_muller
from ..jit import inline, kernel, part
from ..layout import BLOCK
from ..samples import draw_rests
from ..simd import store, transpose, view
from ..tracing.machine_code import call
from ..variations import Variation, choose_shifts, draw_variation
from .layout import LANES, Model, Samples

_LOW = 0xFFFFFFFF


class Spare(NamedTuple):
    """Draws that reject some of their proposals are made block by block."""

    rests: np.ndarray  # (LANES, a block's rests and their padding)
    real_rests: np.ndarray
    variation: Variation


@part
def _row_length(model: Model) -> int:
    return model.r + 1 if model.untied else 2 * model.r


@inline
def _words(even: Any, odd: Any) -> Any:
    """The low and the high words of the bits of the even and the odd blocks, with the blocks in their order."""
    return view((even & _LOW) | (odd << 32), np.uint32), view((even >> 32) | (odd & ~_LOW), np.uint32)


@kernel
def fill_normal_rows(key: int, block: int, out: np.ndarray, count: int) -> None:
    """Row i has the i-th normal of each block. Of every 32 in a block, generator g gives 2g, 2g + 1, and both + 16."""
    for member in range(8):
        even, odd = generator_across(key, block, 0, member), generator_across(key, block + 1, 0, member)
        for index in range(32 * member, 16 * count, 512):
            (even, from_even), (odd, from_odd) = next_bits(even), next_bits(odd)
            first = _words(from_even, from_odd)
            (even, from_even), (odd, from_odd) = next_bits(even), next_bits(odd)
            second = _words(from_even, from_odd)
            low, high = box_muller(first[0], second[0]), box_muller(first[1], second[1])
            store(out, index, low[0])
            store(out, index + 16, high[0])
            store(out, index + 256, low[1])
            store(out, index + 272, high[1])


@part
def _vary(model: Model, samples: Samples, variation: Variation, block: int) -> None:
    """The labels' noise, and the shifts in use."""
    for index in range(len(samples.used)):
        samples.used[index] = 0
    for lane in range(LANES):
        draw_variation(variation, model.key, block + lane)
        for sample in range(BLOCK):
            samples.labels[16 * sample + lane] = variation.noise * variation.errors[sample]
            if variation.shifts:
                choose_shifts(variation, sample)
            for place in range(variation.shifts):
                k = (model.r - variation.chosen[place]) % model.r  # The input S^k x meets the weight S^-k w.
                samples.used[16 * (model.r * sample + k) + lane] = 1


@part
def draw_window(model: Model, samples: Samples, spare: Spare, block: int) -> None:
    r, row = model.r, _row_length(model)
    fill_normal_rows(model.key, block, samples.normals, BLOCK * row)
    for lane in range(LANES):
        draw_rests(model.key, block + lane, model.untied, model.d, r, spare.rests[lane], spare.real_rests)
    for index in range(0, len(samples.rests) // LANES, 16):
        transpose(spare.rests, index, spare.rests.shape[1], samples.rests, 16 * index)


@part
def label_window(model: Model, samples: Samples, variation: Variation, block: int) -> None:
    for index in range(len(samples.labels)):
        samples.labels[index] = 0
    if variation.noise or variation.shifts:
        _vary(model, samples, variation, block)
    call(model.labels, (samples.normals, samples.labels, model.constants), 0)
