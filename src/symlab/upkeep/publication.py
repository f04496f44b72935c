"""`results/published`: finished cubes and their figures, small enough to commit. No sweep ever reads them."""

import ast
import io
import json
import logging
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from PIL import Image
from pydantic import Field
from typing_extensions import NotRequired, TypedDict  # noqa: UP035 (pydantic needs these before Python 3.12)

from .. import bundle
from ..config.values import suggestion
from ..errors import SymlabError, UntrustedCodeError
from ..freezing import blamed_on_user, function_digest, tree_digest
from ..kinds import PlotOptions, Study
from ..pipeline.analyses import loaded
from ..pipeline.currency import Flaw, flaws_of, is_shipped
from ..pipeline.definitions import parse_stored
from ..pipeline.fit import analysed
from ..pipeline.keys import AFTER_COLLECTING
from ..pipeline.plan import Plan
from ..report.page import Chapter, render
from ..store.comparison import first_difference
from ..store.cubes import Cube, open_cube, zipped
from ..store.files import DamagedFileError, digest, file_checksum, read_checked, write_all, write_bytes
from ..store.results import Results

log = logging.getLogger("symlab")


class _Entry(TypedDict):
    command: str
    drawn_by: NotRequired[str]
    files: dict[Annotated[str, Field(pattern=r"^(figures/)?\w[^/]*$")], str]


def _manifest_path(results: Results) -> Path:
    return results.published / "manifest.json"


def manifest(results: Results) -> dict[str, Any]:
    """The command that made each published study, and its files' checksums."""
    try:
        return read_checked(_manifest_path(results), dict[str, _Entry]) or {}
    except DamagedFileError as error:
        raise DamagedFileError(f"{error} Restore it, or delete it and publish each study again.") from None


def cube_path(results: Results, name: str) -> Path:
    return results.published / f"{name}.zarr.zip"


def altered_files(results: Results, name: str) -> list[Path]:
    files = manifest(results)[name]["files"].items()
    return [results.published / file for file, checksum in files if file_checksum(results.published / file) != checksum]


def _chosen(results: Results, names: Iterable[str]) -> list[str]:
    if not (known := manifest(results)):
        raise SymlabError(f"{results.published} holds no published study. `symlab unpack` copies symlab's own there.")
    for name in names:
        if name not in known:
            raise SymlabError(f"There is no published study '{name}'. {suggestion(name, known)}")
    return list(names or known)


def _compact(image: Path) -> bytes:
    """A figure with a palette, which takes a third of the space."""
    memory = io.BytesIO()
    Image.open(image).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(memory, "png", optimize=True)
    return memory.getvalue()


def _files_of(name: str, cube: Cube, folder: Path, figures: Iterable[str]) -> dict[str, bytes]:
    images = {f"figures/{name}-{figure}.png": _compact(folder / f"{figure}.png") for figure in figures}
    return {f"{name}.zarr.zip": zipped(cube)} | images


def drawn_by(study: Study) -> str:
    """A digest of the code that draws every figure, of the functions that draw a study's own, and of its options."""
    sources = sorted(Path(__file__).parents[1].glob("drawing/*.py"))
    common = [tree_digest(ast.parse(source.read_bytes())) for source in sources]
    shipped = (reference for reference in study.analysis_references() if isinstance(reference, str))
    functions = (function for reference in shipped for analysis in loaded(reference) for function in analysis.figures)
    return digest([study.plot.model_dump(), *common, *map(function_digest, functions)])


def _replace(results: Results, name: str, files: dict[str, bytes], **origin: str) -> None:
    """The manifest is written last, so that a second try still knows which figures are outdated."""
    entries = manifest(results)
    write_all({results.published / file: content for file, content in files.items()})
    for outdated in set(entries.get(name, {}).get("files", ())) - set(files):
        (results.published / outdated).unlink(missing_ok=True)
    entries[name] = origin | {"files": {file: file_checksum(results.published / file) for file in files}}
    write_bytes(_manifest_path(results), json.dumps(dict(sorted(entries.items())), indent=1).encode())


def publish(results: Results, plan: Plan, command: str) -> None:
    if behind := [name for name, part in plan.studies.items() if part.stages]:
        raise SymlabError(f"Not finished or not current: {', '.join(behind)}. First: symlab run {' '.join(behind)}")
    for name, part in plan.studies.items():
        figures = part.stamps["plot"].content.captions
        _replace(
            results,
            name,
            _files_of(name, open_cube(part.cube), results.figures(name), figures),
            command=command,
            drawn_by=drawn_by(part.study),
        )


def _study_of(cube: Cube) -> Study:
    """Only the config may give options of figures, since `plot.scripts` among them is code."""
    return parse_stored(cube[""].attrs["settings"]).model_copy(update={"plot": PlotOptions()})


def analysed_again(cube: Cube, configured: Study | None) -> tuple[Study, Cube]:
    """A published cube with today's findings. The config's analyses and options apply if it asks for the same runs."""
    study = _study_of(cube)
    if configured and configured.definition(*AFTER_COLLECTING) == study.definition(*AFTER_COLLECTING):
        study = configured
    with blamed_on_user():
        return study, analysed(study, cube)


def _check_runs_are_published(results: Results, name: str) -> None:
    """A refit must not vouch for an altered cube. One that an interrupted refit left has today's analysis code."""
    path = cube_path(results, name)
    if path in altered_files(results, name) and Flaw.OTHER_ANALYSIS in flaws_of(open_cube(path, load=False)[""].attrs):
        raise DamagedFileError(f"{path} does not match the manifest. Restore it first.")


def outdated_part(results: Results, name: str, stored: Cube, study: Study, refitted: Cube) -> str:
    """What of a published study is not as today's code gives it. This is empty if all is."""
    if manifest(results)[name].get("drawn_by") != drawn_by(study):
        return "the code or the options of its figures"
    return first_difference(stored, refitted)


def refit(results: Results, names: list[str], configured: Mapping[str, Study]) -> list[str]:
    """Replace the fits and figures of published cubes where they differ from today's. Return the names of those."""
    from ..pipeline.plot import draw_figures  # seaborn is slow to import

    renewed = []
    for name in _chosen(results, names):
        _check_runs_are_published(results, name)
        stored = open_cube(path := cube_path(results, name))
        try:
            study, cube = analysed_again(stored, configured.get(name))
        except UntrustedCodeError as error:
            log.warning("%s is left as it is. %s", name, error)
            continue
        warns = Flaw.OTHER_ANALYSIS in flaws_of(stored[""].attrs) and not is_shipped(path)
        if warns or altered_files(results, name) or outdated_part(results, name, stored, study, cube):
            with tempfile.TemporaryDirectory() as folder:
                files = _files_of(name, cube, Path(folder), draw_figures(Path(folder), study, cube)[1])
            _replace(results, name, files, command=manifest(results)[name]["command"], drawn_by=drawn_by(study))
            renewed.append(name)
    return renewed


def redraw(results: Results, names: list[str], configured: Mapping[str, Study]) -> Path:
    """Draw published cubes again, with a report. Return the folder that holds them."""
    from ..pipeline.plot import draw_figures

    folder, chapters = results.root / "redrawn", []
    for name in _chosen(results, names):
        cube = open_cube(cube_path(results, name))
        options = configured[name].plot if name in configured else PlotOptions()
        try:
            study, cube = analysed_again(cube, None)  # Today's figures need today's fits.
        except UntrustedCodeError as error:
            log.warning("%s keeps its stored findings, and lacks any figure that its own code draws. %s", name, error)
            study = _study_of(cube)
        _, captions = draw_figures(folder / name, study.model_copy(update={"plot": options}), cube)
        figures = {figure: (caption, folder / name / f"{figure}.png") for figure, caption in captions.items()}
        chapters.append(Chapter(cube[""].attrs, figures))
    write_bytes(folder / "report.html", render(chapters, []).encode())
    return folder


def unpack(results: Results, names: list[str]) -> tuple[list[str], list[str]]:
    """Copy the published studies that symlab ships. Return those copied, and those left as they differ here."""
    shipped, ours, copied, left = Results(bundle.RESULTS), manifest(results), [], []
    entries = manifest(shipped)
    for name in _chosen(shipped, names):
        entry = entries[name]
        here = {file: file_checksum(results.published / file) for file in entry["files"]}
        if ours.get(name, entry) != entry or any(here[file] not in (None, entry["files"][file]) for file in here):
            left.append(name)
            continue
        origin = {key: value for key, value in entry.items() if key != "files"}
        _replace(results, name, {file: (shipped.published / file).read_bytes() for file in here}, **origin)
        copied.append(name)
    return copied, left
