"""The plot stage: a cube to figures."""

import inspect
import io
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..drawing import Drawing, typeset
from ..drawing.descriptions import figure_of
from ..drawing.theme import style
from ..errors import SettingsError, SymlabError
from ..estimates.overview import results_of, sweep_plots
from ..estimates.runs import Runs
from ..estimates.tables import file_name
from ..freezing import Frozen, blamed_on_user
from ..kinds import PlotOptions, Study
from ..store.cubes import Cube, open_cube
from ..store.files import write_bytes
from ..store.results import Results
from ..store.stamps import Stamp
from . import keys
from .analyses import groups_for, loaded

# Without a date, one cube gives one file, byte for byte.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


@contextmanager
def _blamed_on(script: str) -> Iterator[None]:
    """A script can fail as it runs, call sys.exit, or leave something in its figure that cannot be drawn."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == script]
        where = f"line {lines[-1]}" if lines else "in saving its figure"
        raise SymlabError(f"{script}, {where}: {type(error).__name__}: {' '.join(str(error).split())}") from None


def _images(figure: Figure, options: PlotOptions) -> dict[str, bytes]:
    images = {suffix: io.BytesIO() for suffix in sorted({"png", *options.formats})}
    for suffix, image in images.items():
        figure.savefig(image, format=suffix, dpi=options.dpi, metadata=_METADATA[suffix])
    return {suffix: image.getvalue() for suffix, image in images.items()}


def _descriptions(study: Study, cube: Cube) -> Iterator[dict[str, Any]]:
    """The plots that the cube stores, and the default ones. Those depend on `plot`, which never refits."""
    yield from cube[""].attrs.get("plots", [])
    if (results := study.results_to_plot()) == [] and not study.plot.y:
        return
    for group in study.groups_of_runs:
        runs, y = Runs(cube[group], study=study), study.plot.y
        failed = runs.is_unfinished and not results_of(runs)
        if "seed" in runs.asked.dims and not failed and (not group or not y or y in runs.cube):
            for plot in sweep_plots(runs, study.plot, results or results_of(runs)):
                yield plot.stored() | {"name": "_".join(filter(None, [group, plot.name]))}


def _drawn_by_hand(study: Study, cube: Cube) -> Iterator[Drawing]:
    """Each function draws once. Stored code that nobody has asked to run is passed over."""
    references, done = study.analysis_references(), []
    for reference in (each for each in references if not isinstance(each, Frozen) or each.is_trusted):
        for analysis in loaded(reference):
            for group in groups_for(analysis, study)[:1]:
                runs = Runs(cube[group], study=study, groups=cube)
                for draw in analysis.figures if not (analysis.group and runs.is_unfinished) else ():
                    if draw not in done:
                        done.append(draw)
                        yield from _drawings(draw, runs)


def _drawings(draw: Any, runs: Runs) -> Iterator[Drawing]:
    """A function returns one figure, whose caption is its docstring, or yields a `Drawing` for each."""
    drawn = draw(runs)
    if isinstance(drawn, Figure):
        drawn = [Drawing(draw.__name__, drawn, " ".join((inspect.getdoc(draw) or "").split()))]
    for each in drawn if inspect.isgenerator(drawn) or isinstance(drawn, list) else [drawn]:
        if not isinstance(each, Drawing):
            raise SettingsError(f"`{draw.__name__}` must return a matplotlib Figure, or yield a Drawing for each.")
        yield each._replace(name=file_name(each.name))


def drawings(study: Study, cube: Cube) -> Iterator[Drawing]:
    study = study.as_collected(cube[""].attrs)
    yield from _drawn_by_hand(study, cube)
    yield from (Drawing(plot["name"], figure_of(plot), plot["caption"]) for plot in _descriptions(study, cube))


def _pictures(study: Study, cube: Cube) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each figure's name, caption, and content by suffix."""
    with blamed_on_user():
        for name, figure, caption in drawings(study, cube):
            typeset(figure)
            yield name, caption, _images(figure, study.plot)
    for name, source in study.plot.scripts.items():
        script, names = f"{name}.py", dict[str, Any](__name__=name)
        with _blamed_on(script):
            exec(compile(source, script, "exec"), names)
            drawn = names["draw"](cube) if "draw" in names else None
            images = _images(drawn, study.plot) if isinstance(drawn, Figure) else None
        if images is None:
            raise SymlabError(f"{script} must define draw(cube), and return a matplotlib Figure from it.")
        yield "own_" + re.sub(r"[^\w-]", "_", name), inspect.getdoc(names["draw"]) or "", images


def draw_figures(folder: Path, study: Study, cube: Cube) -> tuple[list[Path], dict[str, str]]:
    """Write a cube's figures. Return their files, and their captions by name."""
    files, captions = [], {}
    with style(study.plot):
        for name, caption, images in _pictures(study, cube):
            name = file_name(name) if "/" in name else name
            while name in captions:
                name += "_again"
            captions[name] = caption
            for suffix, image in images.items():
                files.append(folder / f"{name}.{suffix}")
                write_bytes(files[-1], image)
    return files, captions


def run(results: Results, name: str, study: Study) -> None:
    fit, stamp = Stamp(results, name, "fit"), Stamp(results, name, "plot")
    files, captions = draw_figures(results.figures(name), study, open_cube(fit.cube_folder))
    for outdated in set(stamp.files) - set(files):
        outdated.unlink(missing_ok=True)
    key = keys.vouched(keys.plot_key(study, fit.key))
    stamp.write(key, files, captions=captions, cube=fit.key)
