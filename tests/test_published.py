"""The published cubes, held to their numbers: each is what today's analysis makes of its runs."""

import shutil

import pytest
from lab import CHECKOUT

from symlab.kinds import parse_study
from symlab.project import Project
from symlab.store.comparison import first_difference
from symlab.store.cubes import open_cube
from symlab.store.results import Results
from symlab.upkeep import publication

SHIPPED, STUDIES = Results(CHECKOUT / "results"), Project.load(CHECKOUT / "config.yaml").studies


def test_every_shipped_study_is_published_and_no_file_is_altered():
    assert publication.manifest(SHIPPED).keys() == STUDIES.keys() - {"quick"}
    assert not [file for name in publication.manifest(SHIPPED) for file in publication.altered_files(SHIPPED, name)]


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=() if name == "figure1" else pytest.mark.slow) for name in publication.manifest(SHIPPED)],
)
def test_a_refit_changes_nothing(name):
    stored = open_cube(publication.cube_path(SHIPPED, name))
    assert parse_study(stored[""].settings).definition() == STUDIES[name].definition(), f"run and publish {name}"
    assert not publication.outdated_part(SHIPPED, name, stored, *publication.analysed_again(stored, None)), "refit it"


def test_an_edit_to_the_shared_drawing_code_outdates_the_figures(tmp_path, monkeypatch):
    before = publication.drawn_by(STUDIES["groups"])
    shutil.copytree(CHECKOUT / "src/symlab/drawing", tmp_path / "drawing")
    monkeypatch.setattr(publication, "__file__", str(tmp_path / "upkeep" / "publication.py"))
    for edit, outdates in (("# A comment.", False), ("LARGEST = 1", True)):
        with (tmp_path / "drawing" / "marks.py").open("a") as file:
            print(edit, file=file)
        assert (publication.drawn_by(STUDIES["groups"]) != before) == outdates


def test_a_number_or_a_word_that_moves_is_found():
    stored = open_cube(publication.cube_path(SHIPPED, "damped"))

    def moved(by):
        return stored | {"fit": stored["fit"].assign(exponent=stored["fit"].exponent + by)}

    assert [first_difference(stored, moved(by)) for by in (1e-12, 1e-7)] == ["", "the variable fit/exponent"]
    assert first_difference(stored, stored | {"": stored[""].assign_attrs(answer="No.")}) == "the attribute /answer"


def test_a_comment_outdates_nothing_and_a_published_cube_opens_without_a_warning(lab, caplog, monkeypatch):
    monkeypatch.setattr("symlab.pipeline.keys._digest_of", lambda _: "other code")
    lab.symlab("unpack", "identity")
    files = lab.files("published/**/*")
    assert "other analysis code" not in lab.symlab("query", "identity").stderr
    assert "Nothing to refit" in lab.symlab("publish", "--refit").stdout and lab.files("published/**/*") == files
