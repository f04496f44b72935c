"""`results/published`: finished cubes and their figures, small enough to commit. No sweep ever reads them."""

import io
from pathlib import Path
from typing import Any

from PIL import Image

from ..config.values import suggestion
from ..errors import SymlabError
from ..kinds import PlotOptions, parse_study
from ..store.cubes import open_cube, write_zipped
from ..store.files import file_checksum, read_json, write_bytes, write_json
from ..store.results import Results
from ..store.stamps import Stamp
from .plan import Plan
from .report import Chapter, render


def _manifest_path(results: Results) -> Path:
    return results.published / "manifest.json"


def manifest(results: Results) -> dict[str, Any]:
    """For each published study, the command that made it and its files' checksums."""
    return read_json(_manifest_path(results)) or {}


def cube_path(results: Results, name: str) -> Path:
    return results.published / f"{name}.zarr.zip"


def altered_files(results: Results, name: str) -> list[Path]:
    files = manifest(results)[name]["files"].items()
    return [results.published / file for file, checksum in files if file_checksum(results.published / file) != checksum]


def _compact(image: Path) -> bytes:
    """With a palette, a figure takes a third of the space."""
    memory = io.BytesIO()
    Image.open(image).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(memory, "png", optimize=True)
    return memory.getvalue()


def publish(results: Results, plan: Plan, command: str) -> None:
    if behind := [name for name, part in plan.studies.items() if part.stages]:
        raise SymlabError(f"Not finished or not current: {', '.join(behind)}. First: symlab run {' '.join(behind)}")
    entries = manifest(results)
    for name in plan.studies:
        for file in entries.get(name, {}).get("files", ()):
            (results.published / file).unlink(missing_ok=True)
        files = [cube_path(results, name)]
        write_zipped(files[0], open_cube(results.cube(name)))
        for figure in Stamp(results, name, "plot").content["captions"]:
            files.append(results.published / "figures" / f"{name}-{figure}.png")
            write_bytes(files[-1], _compact(results.figures(name) / f"{figure}.png"))
        checksums = {file.relative_to(results.published).as_posix(): file_checksum(file) for file in files}
        entries[name] = {"command": command, "files": checksums}
        write_json(_manifest_path(results), dict(sorted(entries.items())), indent=1)


def redraw(results: Results, names: list[str], options: dict[str, PlotOptions]) -> Path:
    """Draw published cubes again, with a report. Return the folder that holds them."""
    from .plot import draw_figures  # seaborn is slow to import

    known, folder, chapters = manifest(results), results.root / "redrawn", []
    if not known:
        raise SymlabError(f"{results.published} holds no published study.")
    for name in set(names) - set(known):
        raise SymlabError(f"There is no published study '{name}'. {suggestion(name, known)}")
    for name in names or known:
        cube = open_cube(cube_path(results, name))
        study = parse_study(cube[""].attrs["settings"]).model_copy(update={"plot": options.get(name, PlotOptions())})
        _, captions = draw_figures(folder / name, study, cube)
        figures = {figure: (caption, folder / name / f"{figure}.png") for figure, caption in captions.items()}
        chapters.append(Chapter(cube[""].attrs, figures))
    write_bytes(folder / "report.html", render(chapters, []).encode())
    return folder
