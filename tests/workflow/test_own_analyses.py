"""A user's analysis and the default figure, through the pipeline."""

import shlex

import numpy as np
import pytest
from lab import TINY, blocks
from matplotlib.figure import Figure

import symlab
from symlab.drawing import REFERENCE, typeset
from symlab.kinds import parse_study
from symlab.pipeline.plot import drawings
from symlab.queries import open_groups

MINE = """import symlab
from symlab.theory import listed

@symlab.analysis(needs=[listed("d")])
def gain(runs):
    ratio = runs.median().ratio(procedure=("untied", "tied"))
    yield {"gain": 2 * ratio}
    yield ratio.plot("d", caption="Mine.")

@symlab.analysis(needs=[listed("rate")])
def needy(runs): ...

def fit(runs): ...
"""


def test_an_analysis_is_stored_and_only_an_edit_of_its_code_fits_again(finished):
    shards, file = finished.shards(), finished.folder / "mine.py"
    file.write_text(MINE)
    finished.configure(analyses=["scaling", "mine.py:gain"])
    finished.symlab("run")
    assert finished.cube(group="gain").gain.equals(2 * finished.cube(group="fit").ratio)
    assert [plot["name"] for plot in finished.cube().attrs["plots"]] == ["ratio", "gain"]
    file.write_text(f"# A comment.\n{MINE}")
    assert "Nothing to compute" in finished.symlab("run").stderr
    file.write_text(MINE.replace("2 * ratio", "1 / 0"))
    with pytest.raises(symlab.SymlabError, match=r"mine\.py, line 7, in `yield"):
        symlab.sweep(**TINY, analyses=f"{file}:gain", results=finished.results, name="tiny")
    assert finished.shards() == shards


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"analyses": "mine.py:needy"}, "`needy` needs a list of `rate`"),
        ({"analyses": "mine.py:fit"}, "name of another group"),
        ({"analyses": "mine.py:gian"}, "Did you mean 'gain'"),
        ({"analyses": "escape", "group": "dihedral", "d": 16, "delta": None, "r": 8}, "about the paper's model"),
        ({"plot": {"x": "d", "y": "escape_samples"}}, "`procedure` unplaced"),
        ({"plot": {"hue": "rate"}}, "does not sweep `rate`"),
        ({"plot": {"y": "escape_sample"}}, "Did you mean 'escape_samples'"),
        ({"plot": {"x": "dd"}}, "does not sweep `dd`"),
    ],
)
def test_what_cannot_be_analysed_or_drawn_is_refused_before_any_work(lab, changes, message):
    (lab.folder / "mine.py").write_text(MINE)
    lab.configure(**changes)
    assert message in lab.symlab("run", status=1).stderr and not lab.results.exists()


def test_any_sweep_has_a_figure_with_its_settings_on_the_axes_and_in_the_legend(lab):
    def sweep_figure(**plot):
        study = parse_study(cube[""].attrs["settings"] | {"plot": plot})
        (figure,) = (drawing.figure for drawing in drawings(study, cube) if drawing.name == "sweep")
        first = figure.axes[0]
        return len(figure.axes), first.get_xlabel(), first.get_ylabel(), [t.get_text() for t in first.legend_.texts]

    lab.configure(d=16, rate=[0.02, 0.05, 0.1], noise=[0, 0.1], procedure="tied", curves=False)
    lab.symlab("run")
    cube = open_groups("tiny", lab.results)
    count, x, y, legend = sweep_figure()
    assert (count, x, y) == (1, "rate", "recovery samples") and legend[:2] == ["noise = 0", "noise = 0.1"]
    assert sweep_figure(x="noise", y="escape_samples", col="rate")[:3] == (3, "noise", "escape samples")


def test_init_writes_a_small_project_that_runs_each_decorator(lab):
    lab.symlab("init")
    assert sum(path.stat().st_size for path in lab.folder.iterdir()) < 3000
    printed = lab.symlab("run").stdout
    assert "upper quartile" in printed and "medians over seeds" in printed and "$" not in printed
    assert "spread" in lab.cube("quick", "learning") and lab.cube("ridge", "fit").error.sizes == {"n": 3, "penalty": 2}


def test_the_tutorial_goes_from_an_empty_folder_to_a_figure(lab, monkeypatch):
    lab.draws = True
    (config,), (code, notebook), (commands,) = (blocks("tutorial.md", kind) for kind in ("yaml", "python", "sh"))
    assert sum(len(block.splitlines()) for block in (config, code, commands)) < 40
    (lab.folder / "config.yaml").write_text(config)
    (lab.folder / "mine.py").write_text(code)
    for line in commands.splitlines():
        lab.symlab(*shlex.split(line)[1:])
    monkeypatch.chdir(lab.folder)
    exec(notebook, names := {})
    assert {"cost", "lead"} <= names["figures"].keys() and "image/png" in names["figures"]._repr_html_()


def test_references_come_last_in_a_legend_however_a_colour_is_given():
    axes = (figure := Figure(layout="constrained")).subplots()
    for label, colour in (("guide", REFERENCE), ("array", np.array([0.1, 0.2, 0.3])), ("name", "red")):
        axes.plot([0, 1], color=colour, label=label)
    axes.legend()
    typeset(figure)
    assert [text.get_text() for text in figure.legends[0].texts] == ["array", "name", "guide"]
