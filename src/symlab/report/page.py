"""Any number of studies as one page that opens offline."""

import base64
import csv
import io
import math
import struct
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

from ..estimates.tables import Table
from ..kinds import Kind, kind_named
from ..terminal import counted
from .tallies import Tally, tallies
from .text import latex_table, spreadsheet_text

APPENDIX = "rates"
"""Figures of this name show how a rate was chosen, and not what was found. They go to the end of the page."""


class Chapter(NamedTuple):
    """One study: its cube's attributes, and its figures' captions and PNG files by name."""

    attrs: dict[str, Any]
    figures: dict[str, tuple[str, Path]]


def as_latex(table: dict[str, Any]) -> str:
    return latex_table(table["header"], Table.from_stored(table).rows)


def as_csv(table: dict[str, Any]) -> str:
    rows = zip(*([name, *cells] for name, cells in Table.from_stored(table).columns()), strict=True)
    text = io.StringIO()
    cells = ([spreadsheet_text(cell) if cell == cell else "" for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def _is_single_panel(image: Path) -> bool:
    """Told by its shape: one panel needs less of the page than a row or a grid of them."""
    width, height = struct.unpack(">II", image.read_bytes()[16:24])
    return bool(width < 1.5 * height and width < 1500)


def _test(claim: dict[str, Any]) -> tuple[str, ...] | None:
    """One statement with one estimate and interval is one test, under whichever labels."""
    parts = (claim["source"], claim["statement"].partition(" (")[0], claim["prediction"], claim["measured"])
    return parts if "[" in claim["measured"] and claim["source"].startswith("Theorem") else None


def sorted_claims(chapters: list[Chapter]) -> list[dict[str, Any]]:
    """Studies share runs, and so can share a test, which then counts once."""
    claims: list[dict[str, Any]] = []
    for attrs, _ in chapters:
        earlier = {_test(claim) for claim in claims}
        claims += [
            claim | {"study": attrs["study"]} for claim in attrs["claims"] if _test(claim) not in earlier - {None}
        ]
    return sorted(claims, key=lambda claim: claim["order"])


def _in_reading_order(chapter: Chapter) -> tuple[int, float]:
    """Kind by kind, and within a kind by each study's first claim. Studies with no claim end their kind."""
    first_claim = min((claim["order"] for claim in chapter.attrs["claims"]), default=math.inf)
    return kind_named(chapter.attrs["kind"]).order, first_claim


class Part(NamedTuple):
    """The studies of one paper."""

    kind: Kind
    chapters: list[Chapter]

    @property
    def tallies(self) -> list[Tally]:
        return tallies(
            sorted_claims(self.chapters), f"Verdicts on arXiv {self.kind.arxiv}" if self.kind.arxiv else "Verdicts"
        )


def _frontispiece(chapters: list[Chapter]) -> tuple[str, str, Path] | None:
    """The study, caption and file of Figure 1, or failing that of the first plot of samples to recovery."""
    drawn = [each for each in chapters if each.attrs["kind"] == "recovery" and "scaling" in each.figures]
    first = min(drawn, key=lambda each: "published" not in each.attrs["settings"]["analyses"], default=None)
    return first and (first.attrs["study"], *first.figures["scaling"])


def _as_yaml(settings: dict[str, Any]) -> str:
    """What symlab copied from a user's code is no setting, and can be long."""
    shown = {key: value for key, value in settings.items() if key not in ("own_signature", "own_layout")}
    return yaml.safe_dump(shown, default_flow_style=None, sort_keys=False, allow_unicode=True)


def render(chapters: list[Chapter], left_out: list[str]) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        counted=counted,
        csv=as_csv,
        is_single=_is_single_panel,
        rows=lambda table: Table.from_stored(table).rows,
        latex=as_latex,
        yaml=_as_yaml,
        base64=lambda content: base64.b64encode(
            content.read_bytes() if isinstance(content, Path) else content.encode()
        ).decode(),
    )
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    chapters = sorted(chapters, key=_in_reading_order)
    parts = [Part(kind_named(kind), list(own)) for kind, own in groupby(chapters, lambda each: each.attrs["kind"])]
    answers = [chapter.attrs for chapter in chapters if chapter.attrs["answer"]]
    opening = {"frontispiece": _frontispiece(chapters), "answers": answers, "left_out": left_out}
    appendix = {each.attrs["study"]: each.figures[APPENDIX] for each in chapters if APPENDIX in each.figures}
    return template.render(parts=parts, appendix=appendix, appended=APPENDIX, **opening)
