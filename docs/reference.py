"""Rewrites the tables between `<!-- begin NAME -->` and `<!-- end NAME -->` in the docs.

They come from the code, and from the published cubes, so no figure in them is typed by hand.
"""

import json
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

import yaml
from pydantic import BaseModel

from symlab.config.reference import HEADER, key_rows
from symlab.kinds import FitOptions, PlotOptions
from symlab.project import Jobs, Project
from symlab.recovery.grid import Grid
from symlab.recovery.settings import RecoveryStudy
from symlab.recovery.variables import VARIABLES
from symlab.report.page import Chapter, sorted_claims

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]

TOPICS = {
    "Figure 1": "the fitted powers are 2.86 and 3.38 (second-hand)",
    "Theorem 3.2": "d^(p-1) samples if tied, r times more if untied; also at tuned rates",
    "Section 8.1": "augmented follows the tied path",
    "Corollary 3.5": "about r log r weights cover the orbit, as fast as one recovers",
    "Theorem 3.7": "for h_2, the subspace takes d samples, or r d",
    "Theorem 5.4": "the time to escape",
    "Section 7": "the starting leader wins; its competitors stay below C alpha",
    "Appendix A": "the size of the first overlap, and of its lead",
    "Figure 2": "under the flow, the leader wins clearly",
    "Figure 3": "selection, then growth",
}


def table(header: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def keys(section: type[BaseModel], without: Collection[str] = ()) -> str:
    return table(HEADER, key_rows(section, without))


def published(study: str) -> dict:
    with zipfile.ZipFile(CHECKOUT / "results" / "published" / f"{study}.zarr.zip") as archive:
        return json.loads(archive.read("zarr.json"))["attributes"]


def tally() -> str:
    studies = Project.load(CHECKOUT / "config.yaml").select(["paper", "verdicts"])
    claims = sorted_claims([Chapter(published(study), {}) for study in studies])
    counts = Counter((claim["source"], claim["verdict"]) for claim in claims if not claim["counts_as"])
    verdicts = ["consistent", "inconclusive", "inconsistent"]
    rows = (
        [source, TOPICS[source], *(str(counts[source, verdict] or "") for verdict in verdicts)]
        for source in dict.fromkeys(source for source, _ in counts)
    )
    checks = Counter(claim["verdict"] for claim in claims if claim["counts_as"])
    totals = [str(sum(count for (_, each), count in counts.items() if each == verdict)) for verdict in verdicts]
    apart = ["", "*counted apart: checks of our own code*", *(str(checks[verdict] or "") for verdict in verdicts)]
    return table(["source", "claim", *verdicts], [*rows, ["", "**all tests of the paper**", *totals], apart])


def quoted(path: Path, language: str) -> str:
    return f"```{language}\n{path.read_text(encoding='utf-8')}```\n"


def largest_gap(comparison: dict) -> str:
    """One table of the gallery as an item of a list."""
    gap = max((row[-1] for row in comparison["rows"]), key=lambda gap: abs(float(gap.partition("%")[0])))
    title = comparison["title"]
    return f"- {title[0].upper()}{title[1:]} is {gap} from the {comparison['header'][-2]}.\n"


def gallery_case(config: Path) -> str:
    """A config, and then the figures and the gaps of its studies."""
    tables = json.loads((CHECKOUT / "docs" / "gallery" / "tables.json").read_text(encoding="utf-8"))
    studies = yaml.safe_load(config.read_text(encoding="utf-8"))["studies"]
    figures = "".join(f'<img src="gallery/{study}.png" width="400" alt="{study}">\n' for study in studies)
    gaps = "".join(largest_gap(each) for study in studies for each in tables[study])
    return "\n".join([quoted(config, "yaml"), figures, gaps])


TABLES = {
    **{f"gallery_{config.stem}": gallery_case(config) for config in CHECKOUT.glob("gallery/*.yaml")},
    "paper_tally": tally(),
    "grid": keys(Grid),
    "study": keys(RecoveryStudy, [*Grid.model_fields, "fit", "plot"]),
    "options": table(HEADER, [*key_rows(FitOptions, prefix="fit."), *key_rows(PlotOptions, prefix="plot.")]),
    "project": table(HEADER, [*key_rows(Project, ["jobs"]), *key_rows(Jobs, prefix="jobs.")]),
    "variables": table(
        ["variable", "also over", "meaning"],
        (
            [f"`{name}`", ", ".join(v.axes), re.sub("; only with (`.*`)", r" (\1)", v.meaning)]
            for name, v in VARIABLES.items()
        ),
    ),
}


def updated(page: str) -> str:
    block = re.compile(r"(<!-- begin (\w+) -->\n).*?(<!-- end \2 -->)", re.DOTALL)
    return block.sub(lambda match: match[1] + TABLES[match[2]] + match[3], page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
