"""The plot stage: a cube to figures."""

import inspect
import io
import re
import traceback
from itertools import chain
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..errors import SymlabError
from ..kinds import Study, load
from ..kinds.drawing import Drawing, style
from ..store.cubes import Cube, open_cube
from ..store.files import write_bytes
from ..store.results import Results
from ..store.stamps import Stamp
from . import keys

# Without a date, one cube gives one file, byte for byte.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def _users_drawing(name: str, source: str, cube: Cube) -> Drawing:
    script, names = f"{name}.py", dict[str, Any](__name__=name)
    try:
        exec(compile(source, script, "exec"), names)
        figure = names["draw"](cube) if "draw" in names else None
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == script]
        raise SymlabError(f"{script}, line {lines[-1] if lines else '?'}: {type(error).__name__}: {error}") from None
    if not isinstance(figure, Figure):
        raise SymlabError(f"{script} must define draw(cube), and return a matplotlib Figure from it.")
    return Drawing("own_" + re.sub(r"[^\w-]", "_", name), figure, inspect.getdoc(names["draw"]) or "")


def draw_figures(folder: Path, study: Study, cube: Cube) -> tuple[list[Path], dict[str, str]]:
    """Write a cube's figures. Return their files, and their captions by name."""
    files, captions = [], {}
    with style(study.plot):
        own = (_users_drawing(name, source, cube) for name, source in study.plot.scripts.items())
        for name, figure, caption in chain(load(study.kind, "figures").draw(study, cube), own):
            captions[name] = caption
            for suffix in sorted({"png", *study.plot.formats}):
                image = io.BytesIO()
                figure.savefig(image, format=suffix, dpi=study.plot.dpi, metadata=_METADATA[suffix])
                files.append(folder / f"{name}.{suffix}")
                write_bytes(files[-1], image.getvalue())
    return files, captions


def run(results: Results, name: str, study: Study) -> None:
    fitted, stamp = Stamp(results, name, "fit").key, Stamp(results, name, "plot")
    files, captions = draw_figures(results.figures(name), study, open_cube(results.cube(name)))
    for outdated in set(stamp.content["files"]) - {path.relative_to(results.root).as_posix() for path in files}:
        (results.root / outdated).unlink(missing_ok=True)
    stamp.write(keys.plot_key(study, fitted), files, captions=captions, cube=fitted)
