"""The plot stage: a cube to figures."""

import io
from pathlib import Path

from ..kinds import Study, load
from ..kinds.drawing import style
from ..store.cubes import Cube, open_cube
from ..store.files import write_bytes
from ..store.results import Results
from ..store.stamps import Stamp
from . import keys

# Without a date, one cube gives one file, byte for byte.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def draw_figures(folder: Path, study: Study, cube: Cube) -> tuple[list[Path], dict[str, str]]:
    """Write a cube's figures. Return their files, and their captions by name."""
    files, captions = [], {}
    with style(study.plot):
        for name, figure, caption in load(study.kind, "figures").draw(study, cube):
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
