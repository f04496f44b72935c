"""Rewrites the tables between `<!-- begin NAME -->` and `<!-- end NAME -->` in the docs.

They come from the code, and from the published cubes, so no figure in them is typed by hand.
"""

import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml
from pydantic import BaseModel

from symlab import bundle, kinds
from symlab.kinds import FitOptions, PlotOptions
from symlab.kinds.shipped import ANALYSES
from symlab.pipeline.analyses import loaded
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


def key_rows(section: type[BaseModel], without: Iterable[str] = (), prefix: str = "") -> Iterator[list[str]]:
    def default(value: object) -> str:
        if value in (None, "", [], {}) or isinstance(value, BaseModel):
            return ""
        return f"`{value:g}`" if type(value) is float else f"`{value}`".replace("'", "").lower()

    for name, field in section.model_fields.items():
        if name in without:
            continue
        if field.description:
            yield [f"`{prefix}{name}`", default(field.default), field.description]
        else:
            yield from key_rows(field.annotation, prefix=f"{name}.")


def keys(section: type[BaseModel], without: Iterable[str] = ()) -> str:
    """Keys with the same name, default and meaning in two blocks share a row. A flat spelling follows in brackets."""
    flat = {f"`{'.'.join(place)}`": f" (`{key}`)" for key, place in getattr(section, "FLAT", {}).items()}
    names = {}
    for name, default, meaning in key_rows(section, without):
        row = name.rpartition(".")[2], default, meaning
        # A shared row moves to its last key's place, since a meaning may refer to the row above it.
        names[row] = [*names.pop(row, []), name + flat.get(name, "")]
    rows = ([", ".join(same), default, meaning] for (_, default, meaning), same in names.items())
    return table(["key", "default", "meaning"], rows)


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


def comparison(title: str, columns: list[str], rows: list[list[str]]) -> str:
    """A table of the gallery. If one setting labels its rows, the header names that setting once."""
    if match := re.fullmatch(r"(\w+) = [^,]+", rows[0][0]):
        title += f", by {match[1]}"
        rows = [[label.removeprefix(f"{match[1]} = "), *cells] for label, *cells in rows]
    return table([title, *columns], rows)


def gallery_case(config: Path) -> str:
    """A config, and then the figure and the tables of each of its studies."""
    tables = json.loads((CHECKOUT / "docs" / "gallery" / "tables.json").read_text(encoding="utf-8"))
    parts = [quoted(config, "yaml")]
    for study in yaml.safe_load(config.read_text(encoding="utf-8"))["studies"]:
        parts.append(f'<img src="gallery/{study}.png" width="440" alt="The runs of {study}, with the prediction">\n')
        parts += [comparison(each["title"], each["header"][1:], each["rows"]) for each in tables[study]]
    return "\n".join(parts)


TABLES = {
    **{f"gallery_{config.stem}": gallery_case(config) for config in CHECKOUT.glob("gallery/*.yaml")},
    "giant_step": quoted(CHECKOUT / "gallery" / "giant_step.py", "python"),
    "paper_tally": tally(),
    "grid": keys(Grid),
    "study": keys(RecoveryStudy, Grid.model_fields),
    "analyses": table(
        ["analysis", "gives"], ([f"`{name}`", loaded(home)[0].__doc__ or ""] for name, home in ANALYSES.items())
    ),
    **{kind: keys(kinds.kind_named(kind).study, [*kinds.Study.model_fields, "device"]) for kind in kinds.kind_names()},
    "starter": quoted(bundle.STARTER / "Snakefile", "python"),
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
