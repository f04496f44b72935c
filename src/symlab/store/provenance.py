"""Which software and which machine produced a result."""

import json
import platform
import subprocess
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from .. import machine

_PACKAGES = ("symlab", "numpy", "numba", "scipy", "torch", "xarray", "zarr", "snakemake")

INPUT_FREE_KERNEL, LITERAL_KERNEL, SEEDS_KERNEL = "steps without inputs", "literal steps", "seed lanes"


def draws_of(kernel: str | None) -> str | None:
    """The name of a kernel that has random draws of its own, or None. Only runs with the same draws share a path."""
    return kernel if kernel in (INPUT_FREE_KERNEL, LITERAL_KERNEL, SEEDS_KERNEL) else None


def kernel_in(platform: str) -> str:
    return platform.partition(", by ")[2]


@cache
def platform_name(device: str = "cpu", kernel: str = "") -> str:
    """What must be equal for two runs to agree bit for bit."""
    parts = [f"{platform.system()} {platform.machine()} {machine.processor()}"]
    parts += [f"{name} {version(name)}" for name in ("numpy", "numba", "scipy", "torch")]
    if device != "cpu":
        parts.append(f"on {machine.device_model(device)}")
    if kernel:
        parts.append(f"by {kernel}")
    return ", ".join(parts)


@cache
def package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def _checked_out(checkout: Path) -> str:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=checkout, capture_output=True, text=True).stdout.strip()

    try:
        return git("rev-parse", "--short=12", "HEAD") + ("+edits" if git("status", "--porcelain", "src") else "")
    except FileNotFoundError:
        return ""


def commit() -> str:
    """The commit that pip installed, or that of symlab's own checkout, marked if its code has been edited since."""
    folder = Path(__file__).parents[2]
    for installed in distributions(name="symlab", path=[str(folder)]):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return str(origin.get("vcs_info", {}).get("commit_id", "unknown")[:12])
    is_checkout = folder.name == "src" and (folder.parent / ".git").exists()
    return (is_checkout and _checked_out(folder.parent)) or "unknown"
