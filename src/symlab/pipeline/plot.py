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

from ..errors import SymlabError
from ..estimates.drawing import style
from ..estimates.typesetting import typeset
from ..kinds import PlotOptions, Study, kind_named
from ..store.cubes import Cube, open_cube
from ..store.files import write_bytes
from ..store.results import Results
from ..store.stamps import Stamp
from . import keys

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


def _pictures(study: Study, cube: Cube) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """Each figure's name, caption, and content by suffix."""
    for name, figure, caption in kind_named(study.kind).figures.draw(study, cube):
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
