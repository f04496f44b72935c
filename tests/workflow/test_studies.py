"""A tiny version of each shipped study, through the real workflow, to the report and the published cubes."""

import base64
import html
import io
import re
import shutil
from itertools import combinations

import pandas as pd
import pytest
from lab import CHECKOUT, Lab
from matplotlib.text import Text

from symlab.drawing.theme import style
from symlab.drawing.typesetting import tick_labels, typeset
from symlab.kinds import parse_study
from symlab.pipeline.plot import drawings
from symlab.project import Project
from symlab.store.cubes import open_cube, write_zipped
from symlab.upkeep.verification import difference_from_cube

pytestmark = pytest.mark.slow

SHIPPED = Project.load(CHECKOUT / "config.yaml")
SQUARES, CUBES = [16, 25, 36], [27, 64, 125]
SEARCH, FIXED = {"search_seeds": 3}, {"rate": 0.5}
SMALLER = {
    "figure1": {"d": SQUARES},
    "figure1_seeds": {"grids": [{"d": SQUARES[:2], "seeds": 4}, {"d": 36}]},
    "figure2": {"d": 64, "r": 8},
    "phases": {"grids": [{"d": SQUARES[1:]}]},
    "exponents": {"grids": [{"p": 3, "d": CUBES}, {"p": 4, "d": [8, 27, 64]}]},
    "mixed_links": {"grids": [{"link": ["h3", "h3+h4"], "d": CUBES}]},
    "damped": {"d": CUBES},
    "quadratic": {"grids": [{"delta": "1/3", "d": CUBES}, {"delta": 0.5, "d": SQUARES}]},
    "rank": {"d": [24, 36, 48], "grids": [{"r": [3, 4, 6]}]},
    "tuned_rate": SEARCH | {"d": 64, "r": [2, 4, 8]},
    "tuned_power": SEARCH | {"grids": [{"p": 3, "d": CUBES}]},
    "tuned_sizes": SEARCH | {"r": 4, "grids": [{"d": [32, 40, 48, 56, 64]}]},
    "identity": {"d": 12, "r": 4},
    "coverage": {"d": 32, "rate": 0.3},
    "coverage_large": {"d": [32, 243, 1024], "width": 12, "leaps": 30},
    "escape": {"grids": [{"p": 3, "d": CUBES}]},
    "selection": {"d": CUBES, "damping": [0, 0.5]},
    "selection_large": {"d": [1000, 8000, 64000], "leaps": 100},
    "starts": {"d": CUBES},
    "traps": {"seeds": 1},
    "groups": FIXED | {"grids": [{"p": 3, "d": [60, 120]}]},
    "activations": {
        "step_size": 0.003,
        "d": 24,
        "r": 4,
        "grids": [{"p": 3, "activation": ["h3", "tanh"]}],
        "predictions": None,
    },
    "self_overlaps": {"d": 160, "max_samples": 2000},
    "reuse": FIXED | {"d": [16, 24, 32], "predictions": None},
    "filters": FIXED | {"d": 32, "r": 4, "support": [1, 0], "orbits": [1, 2]},
    "adam": SEARCH | {"d": 32, "r": 2, "max_samples": 20_000},
    "batches": SEARCH | {"d": 64},
    "learning_curves": {"d": 16, "neurons": 8, "max_samples": 300, "curve_every": 100, "rate": [0.1, 0.3, 1]},
    "wrong_symmetry": {"d": 24, "max_samples": 300, "curve_every": 100, "rate": [0.3, 1]},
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


def miniature(name):
    shared = {"seeds": 3, "fit": {"resamples": 100}, "plot": {"formats": "png", "dpi": 40}, "description": "<b>&"}
    return SHIPPED.studies[name].definition() | shared | SMALLER[name]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("paper"), draws=True)
    lab.write(studies={name: miniature(name) for name in ("figure1", "identity", "filters")})
    lab.printed = lab.symlab("run").stdout
    return lab


def assert_nothing_covers_anything(figure):
    typeset(figure)
    figure.draw_without_rendering()
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    assert legends
    for axes in figure.axes:
        labels = [*tick_labels(axes.xaxis), *tick_labels(axes.yaxis), axes.title, axes.xaxis.label, axes.yaxis.label]
        boxes = [each.get_window_extent().padded(-2) for each in (axes, *legends, *filter(Text.get_text, labels))]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        assert "leaps = 0" not in axes.get_title() and axes.get_title().strip() != "(approximate)"


@pytest.mark.parametrize("name", SHIPPED.select(["paper", "verdicts", "beyond", "frontier"]))
def test_each_study_has_a_cube_a_figure_and_a_finding(name, lab):
    """Five are also typeset, with large text in small panels."""
    lab.write(studies={name: miniature(name)})
    lab.symlab("run")
    cube = open_cube(lab.results / f"{name}.zarr")
    study = parse_study(miniature(name) | {"plot": {"font_scale": 1.6, "width": 4}})
    assert any(cube[""].attrs[key] for key in ("claims", "sentences", "tables"))
    assert not cube[""].status.isin(["failed", "pending"]).any()
    with style(study.plot):
        figures = [figure for _, figure, _ in drawings(study, cube)]
        assert figures
        if name in ("figure1", "tuned_rate", "selection", "large", "wrong_symmetry"):
            for figure in figures:
                assert_nothing_covers_anything(figure)


@pytest.mark.xdist_group("paper")
def test_the_report_stands_alone_and_opens_with_figure_1_the_answers_and_its_contents(paper):
    assert paper.cube("identity").attrs["claims"][0]["verdict"] == "consistent" and "Verdicts" in paper.printed
    page = (paper.results / "report.html").read_text()
    assert (
        page.index("<img")
        < page.index('"#study-figure1"')
        < page.index("Answers")
        < page.index("Contents")
        < page.index("<table")
    )
    assert page.count("<img") == 1 + len(paper.files("figures/*/*.png")) and page.count("<dt>") == 1 + 1
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "<b>&" not in page and html.escape("<b>&") in page

    def download(name):
        return base64.b64decode(re.search(f'download="{name}" href="[^,]*,([^"]*)', page)[1]).decode()

    table, fit = pd.read_csv(io.StringIO(download("figure1_exponents.csv"))), paper.cube("figure1", "fit")
    assert table["exponent"].tolist() == pytest.approx(fit.exponent.values, abs=0.005)
    assert download("figure1_exponents.tex").startswith(r"\begin{tabular}")


@pytest.mark.xdist_group("paper")
def test_published_cubes_are_queried_redrawn_and_verified_but_never_stand_in(paper, lab):
    paper.symlab("publish", "figure1", "identity")
    shutil.copytree(paper.results / "published", lab.results / "published")
    shutil.copy(paper.folder / "config.yaml", lab.folder)
    query = lab.symlab("query", "figure1", "--format", "csv")
    assert "published" in query.stderr and query.stdout == paper.symlab("query", "figure1", "--format", "csv").stdout
    lab.draws = True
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
