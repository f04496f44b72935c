"""Which software and which machine produced a result."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

_PACKAGES = ("symlab", "numpy", "numba", "scipy", "torch", "xarray", "zarr", "snakemake")


@cache
def platform_name(device: str = "cpu", kernel: str = "") -> str:
    """What must be equal for two runs to agree bit for bit."""
    from llvmlite.binding import get_host_cpu_name

    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "torch"))
    machine = _on(device, f"{platform.system()} {platform.machine()} {get_host_cpu_name()}, {libraries}")
    return f"{machine}, by {kernel}" if kernel else machine


def _on(device: str, machine: str) -> str:
    return machine if device == "cpu" else f"{machine}, on {device}"


def platform_of(attrs: dict[str, Any]) -> str:
    """A shard's platform. One without the attribute `device` has it only among its run's options."""
    unnamed = "cpu" if "device" in attrs else attrs["run"]["options"].get("device", "cpu")
    return _on(unnamed, attrs["platform"])


def package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def commit() -> str:
    """The commit of the checkout that symlab runs from, marked if its code has been edited since."""
    checkout = Path(__file__).parents[3]
    if not (checkout / ".git").exists():
        return "unknown"

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=checkout, capture_output=True, text=True).stdout.strip()

    try:
        return git("rev-parse", "--short=12", "HEAD") + ("+edits" if git("status", "--porcelain", "src") else "")
    except FileNotFoundError:
        return "unknown"
