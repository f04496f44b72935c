"""The report stage: every study in a results folder, as one page that opens offline."""

import base64
import csv
import io
import math
import re
import struct
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

from ..stats.verdicts import RULES
from ..store.files import DamagedFileError, write_bytes
from ..store.ownership import cube_attributes
from ..store.results import Results
from ..store.stamps import Stamp
from . import keys
from .definitions import stored_study
from .text import latex_table, spreadsheet_text

_INTERVAL = re.compile(r"(\S+) \[(\S+), (\S+)\]")


class Chapter(NamedTuple):
    """One study: its cube's attributes, and its figures' captions and PNG files by name."""

    attrs: dict[str, Any]
    figures: dict[str, tuple[str, Path]]


def as_csv(table: dict[str, Any]) -> str:
    """An estimate and its interval become three columns."""
    columns: list[tuple[str, ...]] = []
    for name, *cells in zip(table["header"], *table["rows"], strict=True):
        if any(map(_INTERVAL.fullmatch, cells)):
            parts = [found.groups() if (found := _INTERVAL.fullmatch(cell)) else (cell, "", "") for cell in cells]
            columns += zip((name, f"{name} low", f"{name} high"), *parts, strict=True)
        else:
            columns.append((name, *cells))
    text = io.StringIO()
    rows = ([spreadsheet_text("" if cell == "-" else cell) for cell in row] for row in zip(*columns, strict=True))
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_latex(table: dict[str, Any]) -> str:
    return latex_table(table["header"], table["rows"])


def _is_single_panel(image: Path) -> bool:
    """Told by its shape: one panel needs less of the page than a row or a grid of them."""
    width, height = struct.unpack(">II", image.read_bytes()[16:24])
    return bool(width < 1.5 * height and width < 1500)


def _test(claim: dict[str, Any]) -> tuple[str, ...] | None:
    """One statement with one estimate and interval is one test, under whichever labels."""
    parts = (claim["source"], claim["statement"].partition(" (")[0], claim["prediction"], claim["measured"])
    return parts if _INTERVAL.fullmatch(claim["measured"]) and claim["source"].startswith("Theorem") else None


def sorted_claims(chapters: list[Chapter]) -> list[dict[str, Any]]:
    """Studies share runs, and so can share a test, which then counts once."""
    claims: list[dict[str, Any]] = []
    for attrs, _ in chapters:
        earlier = {_test(claim) for claim in claims}
        claims += [
            claim | {"study": attrs["study"]} for claim in attrs["claims"] if _test(claim) not in earlier - {None}
        ]
    return sorted(claims, key=lambda claim: claim["order"])


def _in_reading_order(chapters: list[Chapter]) -> list[Chapter]:
    """Kind by kind, and within a kind by each study's first claim. Studies with no claim end their kind."""

    def first_claim(group: list[Chapter]) -> float:
        return min((claim["order"] for chapter in group for claim in chapter.attrs["claims"]), default=math.inf)

    def place(chapter: Chapter) -> tuple[bool, float, float]:
        kind = [other for other in chapters if other.attrs["kind"] == chapter.attrs["kind"]]
        return chapter.attrs["kind"] != "recovery", first_claim(kind), first_claim([chapter])

    return sorted(chapters, key=place)


def render(chapters: list[Chapter], left_out: list[str]) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters.update(
        csv=as_csv,
        is_single=_is_single_panel,
        latex=as_latex,
        yaml=lambda settings: yaml.safe_dump(settings, default_flow_style=None, sort_keys=False, allow_unicode=True),
        base64=lambda content: base64.b64encode(
            content.read_bytes() if isinstance(content, Path) else content.encode()
        ).decode(),
    )
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    chapters = _in_reading_order(chapters)
    claims = sorted_claims(chapters)
    tally = Counter(claim["verdict"] for claim in claims)
    return template.render(chapters=chapters, claims=claims, tally=tally, rules=RULES, left_out=left_out)


def _chapter(results: Results, name: str) -> Chapter | None:
    """None unless the study's cube and figures are those of its latest settings."""
    fit, plot = (Stamp(results, name, stage) for stage in ("fit", "plot"))
    if not fit.key or plot.content.cube != fit.key or fit.altered_files() or plot.altered_files():
        return None
    attrs = cube_attributes(results.cube(name))
    try:
        if not keys.describes(attrs, stored_study(results, name)) or keys.changed_versions(attrs):
            return None
    except DamagedFileError:
        return None
    captions = plot.content.captions.items()
    return Chapter(attrs, {figure: (caption, results.figures(name) / f"{figure}.png") for figure, caption in captions})


def run(results: Results) -> None:
    key, found = keys.report_key(results), {name: _chapter(results, name) for name in results.studies()}
    page = render(list(filter(None, found.values())), [name for name, chapter in found.items() if not chapter])
    write_bytes(results.report, page.encode())
    keys.report_stamp(results).write(key, [results.report])
