"""`symlab keys`."""

import re
from typing import Annotated

import typer

from ..config.reference import HEADER, key_rows
from ..config.values import suggestion
from ..errors import SettingsError
from ..freezing import freeze
from ..kinds import Study, kind_named, kind_names
from ..kinds.shipped import ANALYSES
from ..terminal import print_table


def _study_class(name: str) -> type[Study]:
    if ":" in name:
        own = freeze(name).load()
        if not (isinstance(own, type) and issubclass(own, Study)):
            raise SettingsError(f"{name} is not a study's class. The keys of a function are its arguments.")
        return own
    if (kind := name.strip().lower()) not in kind_names():
        raise SettingsError(f"There is no kind of study '{name}'. {suggestion(kind, kind_names())}")
    return kind_named(kind).study


def _plain(markdown: str) -> str:
    return re.sub(r"\[([^][]*)\]\([^)]*\)", r"\1", markdown).replace("`", "")


def keys(
    kind: Annotated[str, typer.Argument(help="A kind of study, or a class of yours: mine.py:Name.")] = "recovery",
) -> None:
    """List a study's keys, with their defaults and meanings, and the analyses that it can name."""
    study = _study_class(kind)
    rows = key_rows(study, without=["kind", *(key for key in study.model_fields if key.startswith("own_"))])
    print_table(None, HEADER, (list(map(_plain, row)) for row in rows))
    if study is kind_named("recovery").study:
        from ..pipeline.analyses import loaded  # Imported here, so that the other commands start without xarray.

        purposes = ([name, _plain(loaded(home)[0].__doc__ or "")] for name, home in ANALYSES.items())
        print_table("analyses", ["analysis", "gives"], purposes)
