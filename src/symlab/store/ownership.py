"""Tells symlab's files from a user's, at the places where a sweep would replace them."""

import itertools
import logging
import shutil
from pathlib import Path
from typing import Any

from . import upgrade
from .files import StoreError, read_json, temporary_beside, walk, writing
from .results import Results
from .stamps import Stamp

log = logging.getLogger("symlab")

_REPORT_TITLE = b"<title>symlab report</title>"


def cube_attributes(path: Path) -> dict[str, Any]:
    """The attributes of the cube in a folder, read without Zarr. There are none if it is absent or damaged."""
    return upgrade.cube_attributes((read_json(path / "zarr.json", dict) or {}).get("attributes", {}))


def links_to_own_version(results: Results, study: str) -> bool:
    link = results.cube(study)
    return link.is_symlink() and link.resolve().parent == results.derived(study).resolve()


def report_is_foreign(results: Results) -> bool:
    """symlab's own may be damaged, so a stamp of it counts as well as its title."""
    if not results.report.exists() or Stamp.of_report(results).key:
        return False
    return not results.report.is_file() or _REPORT_TITLE not in results.report.read_bytes()[:1000]


def refuse_foreign(results: Results, studies: list[str]) -> None:
    """Refuse to start a sweep that would put a cube or the report where something else is."""
    foreign = [
        results.cube(name)
        for name in studies
        if results.cube(name).exists()
        and not links_to_own_version(results, name)
        and not (results.cube(name).is_dir() and Stamp(results, name, "fit").key)
        and "format_version" not in cube_attributes(results.cube(name))
    ]
    if report_is_foreign(results):
        foreign.append(results.report)
    if foreign:
        raise StoreError(
            f"{foreign[0]} is not symlab's, and this run would replace it. Move it, or name another results folder. "
            "Nothing was run."
        )


def is_edited(results: Results, study: str) -> bool:
    """Whether the study's cube holds something that the last fit here did not write."""
    link, stamp = results.cube(study), Stamp(results, study, "fit")
    if links_to_own_version(results, study):  # Without a stamp, that fit was interrupted.
        return bool(stamp.key and link.exists() and set(walk(link)) - set(stamp.files))
    return link.is_dir() and not link.is_symlink() and bool(set(walk(link)) - set(stamp.files) or stamp.altered_files())


def set_aside_if_edited(results: Results, study: str) -> None:
    """Keep a cube that was copied here, or added to: its runs may exist nowhere else."""
    if is_edited(results, study):
        places = (results.kept / f"{study}-{number}.zarr" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        results.kept.mkdir(exist_ok=True)
        shutil.move(results.cube(study).resolve(), place)


def point_link(results: Results, study: str, version: Path) -> None:
    """In one step, so that a reader finds the old cube or the new one."""
    link = results.cube(study)
    with writing(link):
        new_link = temporary_beside(link)
        new_link.symlink_to(version.relative_to(results.root))
        new_link.replace(link)


def restore_link(results: Results, study: str) -> None:
    """Point the study's link at the cube of its last fit, if it is lost or leads elsewhere."""
    version = Stamp(results, study, "fit").cube_folder
    if version.is_dir() and results.cube(study).resolve() != version.resolve():
        point_link(results, study, version)


def warn_of_edited(results: Results, studies: list[str]) -> None:
    for name in studies:
        if is_edited(results, name):
            log.warning("%s was copied here or edited. The new cube moves it to %s/.", results.cube(name), results.kept)
