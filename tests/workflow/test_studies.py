"""A tiny version of each shipped study, through the real workflow, to the report and the published cubes."""

import base64
import html
import io
import re
import shutil

import pandas as pd
import pytest
from lab import CHECKOUT, Lab

from symlab.project import Project
from symlab.store.cubes import open_cube, write_zipped
from symlab.upkeep.verification import difference_from_cube

pytestmark = pytest.mark.xdist_group("studies")

SHIPPED = Project.load(CHECKOUT / "config.yaml")
SQUARES, CUBES = [16, 25, 36], [27, 64, 125]
SMALLER = {
    "figure1": {"d": SQUARES},
    "figure1_seeds": {"grids": [{"d": SQUARES[:2], "seeds": 4}, {"d": 36}]},
    "figure2": {"d": 64, "r": 8},
    "phases": {"grids": [{"d": SQUARES[1:]}]},
    "exponents": {"grids": [{"p": 3, "d": CUBES}, {"p": 4, "d": [8, 27, 64]}]},
    "mixed_links": {"grids": [{"link": ["h3", "h3+h4"], "d": CUBES}]},
    "damped": {"d": CUBES},
    "quadratic": {"grids": [{"delta": "1/3", "d": CUBES}, {"delta": 0.5, "d": SQUARES}]},
    "rank": {"d": [24, 36, 48], "r": [3, 4, 6]},
    "tuned_rate": {"d": 96, "r": [2, 4, 8], "rate": [0.2, 1, 40], "max_samples": 1e5},
    "identity": {"d": 12, "r": 4},
    "coverage": {"grids": [{"d": [9, 16, 25]}], "width": 17},
    "escape": {"grids": [{"p": 3, "d": CUBES}]},
    "selection": {"d": CUBES, "damping": [0, 0.5]},
    "starts": {"d": CUBES},
    "leap_error": {"grids": [{"p": 3, "leaps": [0, 30, 100]}, {"p": 3, "engine": "flow", "procedure": "tied"}]},
    "leap_error_dihedral": {"leaps": [0, 30], "rate": 0.1},
    "leap_error_relu": {"leaps": [0, 30], "d": 16},
    "large": {"grids": [{"d": [16, 25, 36, 100], "leaps": 300}, {"d": SQUARES}]},
    "large_links": {"grids": [{"d": CUBES}], "p": [3, 6], "leaps": 300},
    "high_rank": {"d": 64, "r": [8, 16], "rate": [0.1, 1, 4]},
    "high_rank_large": {"d": 64, "r": [8, 16], "leaps": 300},
    "partial": {"d": 48, "r": 4, "shifts": [1, 2, 4], "rate": [0.1, 1, 4]},
    "squared": {"d": SQUARES[:2], "width": [1, 2]},
    "strong": {"d": 16},
    "mixed_quadratic": {"grids": [{"d": SQUARES}]},
}


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("paper"))
    shared = {"seeds": 3, "fit": {"resamples": 100}, "plot": {"formats": "png", "dpi": 40}, "description": "<b>&"}
    studies = {
        name: study.definition() | shared | SMALLER[name]
        for name, study in SHIPPED.select(["paper", "frontier"]).items()
    }
    lab.write(studies=studies)
    lab.printed = lab.symlab("run").stdout
    return lab


def test_each_study_has_a_cube_a_figure_and_a_finding(paper):
    for name in SMALLER:
        cube = paper.cube(name)
        assert (cube.attrs["claims"] or cube.attrs["sentences"]) and paper.files(f"figures/{name}/*.png"), name
        assert not cube.status.isin(["failed", "pending"]).any()
    assert paper.cube("identity").attrs["claims"][0]["verdict"] == "consistent"
    assert "Verdicts" in paper.printed


def test_the_report_stands_alone_with_verdicts_first(paper):
    page = (paper.results / "report.html").read_text()
    assert page.index("Verdicts") < page.index("<img")
    assert page.count("<img") == len(paper.files("figures/*/*.png"))
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "<b>&" not in page and html.escape("<b>&") in page

    def download(name):
        return base64.b64decode(re.search(f'download="{name}" href="[^,]*,([^"]*)', page)[1]).decode()

    table, fit = pd.read_csv(io.StringIO(download("figure1_exponents.csv"))), paper.cube("figure1", "fit")
    assert table["exponent"].tolist() == pytest.approx(fit.exponent.values, abs=0.005)
    assert download("figure1_exponents.tex").startswith(r"\begin{tabular}")


def test_published_cubes_are_queried_redrawn_and_verified_but_never_stand_in(paper, lab):
    paper.symlab("publish", "figure1", "coverage")
    shutil.copytree(paper.results / "published", lab.results / "published")
    shutil.copy(paper.folder / "config.yaml", lab.folder)
    query = lab.symlab("query", "figure1", "--format", "csv")
    assert "published" in query.stderr and query.stdout == paper.symlab("query", "figure1", "--format", "csv").stdout
    lab.symlab("redraw", "figure1")
    assert (lab.results / "redrawn/figure1/scaling.png").read_bytes() == (
        paper.results / "figures/figure1/scaling.png"
    ).read_bytes()
    assert lab.symlab("verify").stdout.count("agrees") == 2
    assert "18 new runs" in lab.symlab("run", "figure1", "--dry-run").stdout

    path = lab.results / "published/figure1.zarr.zip"
    cube = open_cube(path)
    cube[""]["recovery_samples"] += 1
    write_zipped(path, cube)
    assert "altered" in lab.symlab("verify", status=1).stderr
    assert difference_from_cube(cube, cube[""].run_hash.values.flat[0]) == "recovery_samples"
