"""Writing and opening cubes."""

import io
import math
import shutil
import uuid
import warnings
import zipfile
from pathlib import Path
from typing import Any

import xarray as xr
from zarr.codecs import ZstdCodec
from zarr.storage import MemoryStore, ZipStore

from .files import DamagedFileError, StoreError, check_format, temporary_beside, write_bytes, writing
from .results import Results

Cube = dict[str, xr.Dataset]
"""A cube's groups by name. The root group is called ""."""

_CHUNK_VALUES = 250_000


def _chunks(shape: tuple[int, ...]) -> list[int]:
    """Few files, yet a slice of a large cube reads only part of it."""
    return [max(1, min(size, _CHUNK_VALUES // max(math.prod(shape[axis + 1 :]), 1))) for axis, size in enumerate(shape)]


def _encode(cube: Cube) -> dict[str, bytes]:
    """The files of a cube's Zarr store."""
    files: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        for name, group in sorted(cube.items()):
            # An inherited encoding can cut strings short, or turn NaN into an integer.
            group = group.drop_encoding()
            for key, variable in group.variables.items():
                if variable.dtype.kind in "UTO":
                    group[key] = variable.to_base_variable().copy(data=variable.values.astype(object))
            compressor = ZstdCodec(level=5, checksum=True)
            encoding = {
                key: {"chunks": _chunks(v.shape), "compressors": compressor} for key, v in group.variables.items()
            }
            group.to_zarr(MemoryStore(files), group=name or None, mode="a", zarr_format=3, encoding=encoding)
    return {name: content.to_bytes() for name, content in sorted(files.items())}


def write_zipped(path: Path, cube: Cube) -> None:
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        for name, content in _encode(cube).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    write_bytes(path, memory.getvalue())


def write_linked(results: Results, study: str, cube: Cube) -> list[Path]:
    """Write a new version of a study's cube, then point its link there in one step. Return the cube's files."""
    link, folder, files = results.cube(study), results.derived(study), _encode(cube)
    version, previous = folder / f"{uuid.uuid4().hex[:12]}.zarr", link.resolve()
    with writing(link):
        for name, content in files.items():
            write_bytes(version / name, content, durable=False)
        if link.is_dir() and not link.is_symlink():  # A copy of the results has turned the link into a folder.
            link.rename(folder / f"{uuid.uuid4().hex[:12]}.zarr")
        new_link = temporary_beside(link)
        new_link.symlink_to(version.relative_to(results.root))
        new_link.replace(link)
        # The version before stays, for whoever is still reading it.
        for old in set(folder.glob("*.zarr")) - {version}:
            if old.resolve() != previous:
                shutil.rmtree(old.rename(temporary_beside(old)))
    return [link / name for name in files]


def open_cube(path: Path, *, load: bool = True) -> Cube:
    """Open a cube, zipped or not. A link is followed once, so that all that is read belongs to one version."""
    target = path.resolve()
    try:
        store: Any = ZipStore(target, mode="r") if target.is_file() else target
        cube = {name.strip("/"): group for name, group in xr.open_groups(store, engine="zarr").items()}
        check_format(cube[""].attrs["format_version"], path)
        if load:
            cube = {name: group.load() for name, group in cube.items()}
    except StoreError:
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise DamagedFileError(f"{path} cannot be read ({error!r}). `symlab run` builds it again.") from None
    # Zarr reads a deleted chunk as empty, so make sure that this version was not retired meanwhile.
    return cube if target.exists() else open_cube(path, load=load)
