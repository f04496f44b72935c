"""Tells installed packages, which enter a digest by name and version, from the user's own modules."""

import importlib.util
import pkgutil
import re
import sys
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

DEPENDENCIES = {"numpy", "scipy", "torch", "numba", "joblib", "pandas", "xarray", "pyarrow", "zarr", "numcodecs"}
DEPENDENCIES |= {
    "llvmlite",
    "h5py",
    "h5netcdf",
    "google_crc32c",
    "matplotlib",
    "mpl_toolkits",
    "seaborn",
    "PIL",
    "jinja2",
    "rich",
}
DEPENDENCIES |= {"llvmlite", "platformdirs", "pydantic", "snakemake", "sympy", "typer", "typing_extensions", "yaml"}
"""The modules of symlab's own dependencies. Their versions do not enter a digest, as they enter no run's hash."""

_ENGINES = "symlab.engines.catalogue:ENGINE_VERSIONS"
SYMLABS_VERSIONS = {"symlab.nn": "symlab.nn:VERSION", "symlab.simulate": _ENGINES, "symlab.simulation": _ENGINES}
"""The parts of symlab whose versions enter the digest of code that uses them, and where each version is kept."""


def find(name: str, folders: Sequence[Path] = ()) -> ModuleSpec | None:
    """Where a top-level module is, for a script in one of `folders`. Nothing is imported."""
    beside = find_in(name, folders) if name != "symlab" else None
    if beside and beside.origin:
        return beside
    try:
        return importlib.util.find_spec(name) or beside  # A bare folder comes last, as it does for Python.
    except (ImportError, ValueError):
        return beside


def find_in(name: str, folders: Sequence[Path | str]) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, list(map(str, folders)))
    if spec and not spec.origin:  # Python's own list of these folders would follow sys.path.
        spec.submodule_search_locations = [str(Path(one, name)) for one in folders if Path(one, name).is_dir()]
    return spec


@cache
def _owners(folder: Path, _modified: int) -> dict[str, list[metadata.Distribution]]:
    """The distributions that are installed in a folder, by the top-level modules that they hold."""
    owners: dict[str, list[metadata.Distribution]] = {}
    for distribution in metadata.distributions(path=[str(folder)]):
        listing = distribution.read_text("RECORD")
        if listing is None and _is_site(folder):  # Elsewhere, an egg-info folder marks an editable install.
            listing = distribution.read_text("top_level.txt")
        for module in set(re.findall(r"^\w+", listing or "", re.MULTILINE)):
            owners.setdefault(module, []).append(distribution)
    return owners


def _is_site(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def _folder_of(spec: ModuleSpec) -> Path | None:
    """The folder that holds a top-level module or package."""
    places = list(spec.submodule_search_locations or []) or [(spec.has_location and spec.origin) or ""]
    return Path(places[0]).resolve().parent if places[0] else None


def _distributions(spec: ModuleSpec) -> list[metadata.Distribution]:
    folder = _folder_of(spec)
    return _owners(folder, folder.stat().st_mtime_ns).get(spec.name, []) if folder and folder.is_dir() else []


def is_users(spec: ModuleSpec) -> bool:
    """Whether a top-level module is the user's own. One that is installed as editable is."""
    folder = _folder_of(spec)
    if spec.name == "symlab" or spec.name in DEPENDENCIES or folder is None or _is_site(folder):
        return False
    standard = Path(importlib.__file__).resolve().parents[1]
    if folder == standard or folder.name == "lib-dynload" or spec.name in sys.builtin_module_names:
        return False
    return not _distributions(spec)


def version_of(name: str) -> str | None:
    """The version with which an installed top-level module enters a digest, if it does."""
    if name in SYMLABS_VERSIONS:
        return str(pkgutil.resolve_name(SYMLABS_VERSIONS[name]))
    if name == "symlab" or name in DEPENDENCIES or name in sys.stdlib_module_names:
        return None
    spec = find(name)
    return " ".join(sorted({one.version for one in _distributions(spec)})) or None if spec else None
