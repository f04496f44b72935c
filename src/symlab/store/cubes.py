"""Writing and opening cubes."""

import io
import re
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from zarr.storage import ZipStore

from . import upgrade
from .encoding import Encoded, listing
from .files import DamagedFileError, StoreError, check_format, temporary_beside, walk, write_bytes, writing
from .ownership import cube_attributes, point_link, set_aside_if_edited
from .results import Results

Cube = dict[str, xr.Dataset]
"""A cube's groups by name. The root group is called ""."""

_POINTS = 256
_VERSION_NAME = re.compile(r"[0-9a-f]{12}\.zarr")


def ordinary(group: xr.Dataset) -> xr.Dataset:
    """A group in a form that all of xarray takes. `where` and `concat` need text of a fixed width."""
    # An inherited encoding can cut strings short, or turn NaN into an integer.
    group = group.drop_encoding()
    for key, variable in group.variables.items():
        if variable.dtype.kind in "TO":
            text = variable.values.astype(object).astype(str)
            group[key] = xr.Variable(variable.dims, text, variable.attrs)
    # `concat` needs unlabelled axes of one length. Labels would instead make arithmetic on shifted curves align them.
    if "point" in group.dims and "point" not in group.coords:
        curves = (variable for variable in group.data_vars.values() if "point" in variable.dims)
        if all(curve.isel(point=-1).isnull().any() for curve in curves):  # A lone curve keeps its end at [-1].
            group = group.pad(point=(0, -group.sizes["point"] % _POINTS), keep_attrs=True)
    return group


def aligned(cube: Cube) -> Cube:
    """Give each group all of the root's labels along the dimensions that they share, as `xarray.DataTree` demands."""
    root, groups = cube[""], {}
    for name, group in cube.items():
        shared = [axis for axis in group.indexes if axis in root.indexes]
        fewer = {axis: root[axis].values for axis in shared if not group.indexes[axis].equals(root.indexes[axis])}
        flags = {key: False for key, variable in group.items() if variable.dtype == bool}
        groups[name] = group.reindex(fewer, fill_value=flags) if fewer else group
    return groups


def _encoded(cube: Cube) -> Encoded:
    return Encoded({name: ordinary(group) for name, group in cube.items()})


def zipped(cube: Cube) -> bytes:
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as archive:
        for name, content in _encoded(cube).files().items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return memory.getvalue()


def write_zipped(path: Path, cube: Cube) -> None:
    write_bytes(path, zipped(cube))


def _names_in(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in walk(folder)]


def _next_generation(cube: Cube, versions: list[Path]) -> dict[str, bytes]:
    """The cube's files, as the successor of the latest of some versions. An equal one keeps its generation."""
    encoded, generations = _encoded(cube), {path: cube_attributes(path).get("generation", 0) for path in versions}
    if not versions:
        return encoded.files(encoded.first_generation)
    latest = max(versions, key=generations.__getitem__)
    generation, earlier = max(generations[latest], encoded.first_generation), _names_in(latest)
    files = encoded.files(generation, earlier)
    if set(files) == set(earlier) and all((latest / name).read_bytes() == files[name] for name in files):
        return files
    return encoded.files(max(generations[latest] + 1, encoded.first_generation), earlier)


def write_linked(results: Results, study: str, cube: Cube) -> list[Path]:
    """Write a new version of a study's cube, then point its link there in one step. Return the cube's files."""
    link, folder = results.cube(study), results.derived(study)
    files = _next_generation(cube, [path for path in (link, *folder.glob("*.zarr")) if cube_attributes(path)])
    version, previous = folder / f"{uuid.uuid4().hex[:12]}.zarr", link.resolve()
    with writing(link):
        try:
            for name, content in files.items():
                (version / name).parent.mkdir(parents=True, exist_ok=True)
                (version / name).write_bytes(content)  # Nothing leads here until it is whole.
        except OSError:
            shutil.rmtree(version, ignore_errors=True)
            raise
        set_aside_if_edited(results, study)
        if link.is_dir() and not link.is_symlink():  # A copy of the results has turned the link into a folder.
            shutil.move(link, folder / f"{uuid.uuid4().hex[:12]}.zarr")
        point_link(results, study, version)
        # The version before stays, for whoever is still reading it.
        for old in set(folder.iterdir()) - {version}:
            if _VERSION_NAME.fullmatch(old.name) and old.resolve() != previous:
                shutil.rmtree(old.rename(temporary_beside(old)))
    return [link / name for name in files]


def open_cube(path: Path, *, load: bool = True) -> Cube:
    """Open a cube, zipped or not. A link is followed once, so that all that is read belongs to one version."""
    target = path.resolve()
    try:
        store: Any = ZipStore(target, mode="r") if target.is_file() else target
        cube = {name.strip("/"): group for name, group in xr.open_groups(store, engine="zarr").items()}
        check_format(cube[""].attrs["format_version"], path)
        cube = upgrade.cube_groups(cube)
        if load:
            cube = {name: ordinary(group.load()) for name, group in cube.items()}
    except StoreError:
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise DamagedFileError(
            f"{path} cannot be read as a symlab cube ({error!r}). Copy it again, or `symlab run` builds it."
        ) from None
    # Zarr reads a deleted chunk as empty, so make sure that this version was not retired meanwhile.
    return cube if target.exists() else open_cube(path, load=load)


def is_whole(path: Path, cube: Cube) -> bool:
    """Whether a cube that no stamp vouches for has all its files. Zarr reads a lost one as empty, with no error."""
    if path.is_dir() and "listing" in cube[""].attrs:
        return bool(cube[""].attrs["listing"] == listing(_names_in(path)))
    return not any(map(_has_holes, cube.values()))


def _has_holes(group: xr.Dataset) -> bool:
    """What can be told without a listing: a run that has ended has a status, and numbers in these variables."""
    if "status" not in group:
        return False
    ended = ~group.status.isin(["unused", "pending", "failed"])
    names = [name for name in ("recovery_samples", "samples_used", "cpu_seconds") if name in group]
    return bool((group.status == "").any()) or any((np.isnan(group[name]) & ended).any() for name in names)
