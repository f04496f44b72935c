"""Rewrites the tables between `<!-- begin NAME -->` and `<!-- end NAME -->` in the docs, from the code."""

import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from symlab.config.project import Jobs, Project
from symlab.kinds import FitOptions, PlotOptions
from symlab.kinds.recovery.analyses import ANALYSES
from symlab.kinds.recovery.grid import Grid
from symlab.kinds.recovery.settings import Study
from symlab.kinds.recovery.variables import VARIABLES

PAGES = sorted(Path(__file__).parent.glob("*.md"))


def table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def keys(section: type[BaseModel], without: Iterable[str] = ()) -> str:
    def default(value: object) -> str:
        if value in (None, "", [], {}) or isinstance(value, BaseModel):
            return ""
        return f"`{value:g}`" if type(value) is float else f"`{value}`".replace("'", "").lower()

    fields = ((name, field) for name, field in section.model_fields.items() if name not in without)
    return table(
        ["key", "default", "meaning"], ([f"`{name}`", default(f.default), f.description] for name, f in fields)
    )


TABLES = {
    "grid": keys(Grid),
    "study": keys(Study, Grid.model_fields),
    "analyses": table(
        ["analysis", "gives", "needs"],
        ([f"`{name}`", a.meaning, ", ".join(need for need, _ in a.needs)] for name, a in ANALYSES.items()),
    ),
    "fit": keys(FitOptions),
    "plot": keys(PlotOptions),
    "project": keys(Project),
    "jobs": keys(Jobs),
    "variables": table(
        ["variable", "also over", "meaning"],
        ([f"`{name}`", ", ".join(v.axes), v.meaning] for name, v in VARIABLES.items()),
    ),
}


def updated(page: str) -> str:
    block = re.compile(r"(<!-- begin (\w+) -->\n).*?(<!-- end \2 -->)", re.DOTALL)
    return block.sub(lambda match: match[1] + TABLES[match[2]] + match[3], page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
