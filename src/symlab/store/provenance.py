"""Which software and which machine produced a result."""

import json
import platform
import subprocess
from functools import cache
from importlib.metadata import distributions, version
from pathlib import Path

from .. import machine

_PACKAGES = ("symlab", "numpy", "numba", "scipy", "torch", "xarray", "zarr", "snakemake")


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
