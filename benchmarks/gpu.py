"""The engines in torch and the companions, on a GPU and on one core, by the wall clock."""

from symlab.launch import become_like_a_job

become_like_a_job()

import time
from dataclasses import replace
from typing import Any

import torch
from large_batches import Ours, microseconds, torch_steps

from symlab.kinds import kind_named, parse_study
from symlab.machine import device_model
from symlab.nn.devices import make_repeatable
from symlab.store.provenance import platform_name
from symlab.terminal import out, print_table
from symlab.upkeep.verification import recompute

DEVICES = ("cpu", "cuda")
ADAM = {"optimiser": "adam", "step_size": 1e-3}
SIZES = [
    {"d": 4096, "batch": 4096, "width": 16},
    {"d": 2**17, "batch": 4096, "width": 16},
    {"d": 1024, "batch": 1024, "width": 512},
    {"d": 16384, "batch": 16384, "width": 512},
]
# One training of each companion at its default size: the start of its label, and the variable to compare.
TRAININGS = {
    "landscape": ("basins", "final_loss"),
    "hardness": ("planar_n50", "test_mse"),
    "sparse_vector": ("synthetic_svh/", "score"),
    "weight_space": ("rescaling_magep", "tau_originals"),
}


def clock() -> float:
    torch.cuda.synchronize()
    return time.perf_counter()


def engine_row(sizes: dict[str, Any]) -> list[str]:
    ours = {device: Ours(device, **sizes, **ADAM) for device in DEVICES}
    best = microseconds({**ours, "loop": torch_steps(**sizes, device="cuda")}, clock)
    return [*map(str, sizes.values()), ours["cuda"].kernel, *(f"{value:.3g}" for value in best.values())]


def companion_row(kind: str, label: str, variable: str) -> list[str]:
    runs = parse_study({"kind": kind, "seeds": 1, "device": "cuda"}).runs()
    run = next(run for run in runs if run.label.startswith(f"runs/{kind}/{label}"))
    inputs, times, values = [recompute(need) for need in run.needs], [], []
    for device in DEVICES:
        began = clock()
        computation = kind_named(kind).compute.start(replace(run, options={"device": device}), inputs, None)
        while not computation.done:
            computation.advance()
        values.append(f"{computation.arrays()[variable][1].ravel()[-1]:.5g}")
        times.append(f"{clock() - began:.1f}")
    return [f"{kind}: {label}", *times, variable, *values]


def main() -> None:
    make_repeatable("cuda")
    columns = [*SIZES[0], "kernel", "one core", "GPU", "torch loop, GPU"]
    print_table("µs a sample, 4 teachers, Adam", columns, [engine_row(sizes) for sizes in SIZES])
    rows = [companion_row(kind, *training) for kind, training in TRAININGS.items()]
    print_table("seconds for one training", ["", "one core", "GPU", "result", "on the core", "on the GPU"], rows)


if __name__ == "__main__":
    out.print(f"{platform_name()}; {device_model('cuda')}")
    main()
