"""Whole sweeps on a real GPU, through Snakemake, beside the same sweeps on the CPU."""

import numpy as np
import pytest
from lab import Lab, assert_same_numbers

pytestmark = pytest.mark.gpu

MINE = """
import torch

import symlab


class Dropping(torch.nn.Linear):
    def __init__(self, width):
        super().__init__(width, 1)

    def forward(self, u):
        return super().forward(torch.nn.functional.dropout(u.tanh().mean(1), 0.1, self.training))


@symlab.experiment
def product(seed, device):
    x = torch.randn(512, 512, generator=torch.Generator().manual_seed(seed)).to(device)
    return {"error": ((x @ x).double() - x.double() @ x.double()).abs().max().item(), "on_gpu": float(x.is_cuda)}
"""
SHARED = {"r": 4, "link": "tanh(z)", "procedure": ["tied", "untied"], "seeds": 2, "step_size": 0.01}
SHARED |= {"loss": "squared", "recovery": "never", "error_curve": True}
STUDIES = {
    "literal": SHARED | {"d": 32, "engine": "ambient", "max_samples": 200},
    "adam": SHARED | {"d": 2048, "width": 8, "batch": 512, "optimiser": "adam", "max_samples": 20_000},
    "shells": SHARED | {"d": 2**16, "width": 16, "batch": 4096, "max_samples": 80_000},
}
OWN = {
    "dropout": SHARED | {"d": 64, "width": 4, "batch": 8, "head": "mine.py:Dropping", "max_samples": 400},
    "own": {"experiment": "mine.py:product", "seeds": 2},
}


def swept(folder, device):
    lab = Lab(folder)
    (folder / "mine.py").write_text(MINE)
    lab.write(studies={name: study | {"device": device} for name, study in (STUDIES | OWN).items()})
    lab.shell("run", *STUDIES, *OWN)
    return lab


def test_a_sweep_gives_the_cpus_numbers_and_the_same_bits_each_time(tmp_path):
    cpu, gpu, again = (swept(tmp_path / str(place), device) for place, device in enumerate(("cpu", "cuda", "cuda")))
    for name in STUDIES | OWN:
        assert_same_numbers(gpu.cube(name), again.cube(name))
        assert all("CUDA" in platform for platform in gpu.cube(name).attrs["platforms"])
    for name in STUDIES:
        assert (gpu.cube(name).run_hash == cpu.cube(name).run_hash).all()
        np.testing.assert_allclose(gpu.cube(name).final_error, cpu.cube(name).final_error, rtol=1e-8)
    # TF32 would be off by about 0.03.
    assert gpu.cube("own").on_gpu.all() and gpu.cube("own").error.max() < 1e-3
    gpu.shell("verify", "--sample", "100")
