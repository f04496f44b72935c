"""A study's figures, for a notebook."""

import html
from base64 import b64encode
from os import PathLike
from pathlib import Path

import xarray as xr

from .errors import SymlabError
from .project import study_name
from .store.results import Results
from .store.stamps import Stamp


class Figures(dict[str, Path]):
    """The PNG file of each figure, by its name. A notebook shows them all, with their captions."""

    captions: dict[str, str]

    def _repr_html_(self) -> str:
        return "\n".join(
            f'<figure><img src="data:image/png;base64,{b64encode(path.read_bytes()).decode()}" height="400">'
            f"<figcaption>{html.escape(self.captions.get(name) or name)}</figcaption></figure>"
            for name, path in self.items()
        )


def open_figures(study: str | xr.Dataset, results: str | PathLike[str] = "results") -> Figures:
    """The figures that were last drawn for a study, or else its published ones. Give its name, or its cube."""
    name, folder = study_name(study if isinstance(study, str) else study.attrs.get("study", "")), Results(Path(results))
    captions = Stamp(folder, name, "plot").content.captions
    figures = Figures({figure: folder.figures(name) / f"{figure}.png" for figure in captions})
    if not figures:
        published = (
            path for path in sorted(folder.published.glob("figures/*.png")) if path.stem.rpartition("-")[0] == name
        )
        figures = Figures({path.stem.rpartition("-")[2]: path for path in published})
    if not figures:
        raise SymlabError(f"{folder.root} has no figure of '{name}'. Run the study first.")
    figures.captions = captions
    return figures
