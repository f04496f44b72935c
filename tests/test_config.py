import pytest

from symlab import SettingsError
from symlab.project import Project

CLEAN = """\
studies:
  mine:
    p: 4
    d: [36, 64]
    delta: 0.5
    procedure: [tied]
    seeds: 2
    rate: 0.1
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "config.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Project.load(path)

    return load


def hashes(project):
    return [(run.hash, run.budget) for run in project.studies["mine"].runs()]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *[("0.1", spelling) for spelling in ("1e-1", "0.10", '"0.1"', ".1", "1E-1  ", "[0.1]", "1/10")],
        ("0.5", "1/2"),
        ("[36, 64]", "[64.0, 036, 6.4e1]"),
        ("[tied]", "Tied"),
        ("[tied]", "[' TIED ']"),
        ("seeds: 2", "Seeds: [1, 0]"),
        ("p: 4", "link: {4: 1, 6: 0}"),
        ("p: 4", "link: H4"),
        ("p: 4\n    d: [36, 64]", "d: [36, 64]\n    kind: Recovery\n    damping: -0.0\n    p: 4.0"),
        ("studies", "\ufeffstudies"),
        ("\n", "\r\n"),
        ("p: 4", "p:\N{NO-BREAK SPACE}4\n    description:"),
        ("p: 4", "<<: {p: 4, rate: 7}"),
    ],
)
def test_configs_as_people_type_them_give_the_same_runs(load, old, new):
    assert len(hashes(load(CLEAN))) == 4
    assert hashes(load(CLEAN.replace(old, new))) == hashes(load(CLEAN))


def test_utf_16_gives_the_same_runs_and_another_rate_does_not(load):
    assert hashes(load(CLEAN.encode("utf-16"))) == hashes(load(CLEAN))
    assert not set(hashes(load(CLEAN.replace("0.1", "0.1000001")))) & set(hashes(load(CLEAN)))


BOMB = "a0: &a0 [1, 1]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("delta: 0.5", "r: 8", "r = 8 does not divide d = 36. Choose a divisor"),
        ("[36, 64]", "50", "delta = 0.5 gives r = 7.07107 at d = 50"),
        ("rate: 0.1", "rho: [0.5, 1]", "mine.rho = 1: choose a number strictly between 0 and 1"),
        ("rate: 0.1", "rate: nan", "mine.rate = nan: write one number"),
        ("rate: 0.1", "rate: 0,1", "mine.rate = 0,1: .* Use a point"),
        ("rate: 0.1", "rate:", r"mine.rate = \(empty\)"),
        ("rate: 0.1", "raet: 0.1", "unknown key 'raet' .* Did you mean 'rate'"),
        ("rate: 0.1", "plot: {dip: 1}", "mine.plot: unknown key 'dip' .* Did you mean 'dpi'"),
        ("rate: 0.1", "seeds: 3", "line 8: the key 'seeds' appears twice"),
        ("rate: 0.1", "r: 2", "both given"),
        ("rate: 0.1", "student_r: 5", "student_r = 5 does not divide d"),
        ("rate: 0.1", "kind: recover", "kind = recover: .* Did you mean 'recovery'"),
        ("[tied]", "[tide]", "mine.procedure = tide: .* Did you mean 'tied'"),
        ("[tied]", "[]", "at least one"),
        ("p: 4", "link: {0: 1, 4: 1}", "mine.link = .* constant term"),
        ("    p: 4\n", "", "`p` is missing"),
        ("[36, 64]", "64.5", "mine.d = 64.5: choose a whole number"),
        ("[36, 64]", "1e12", "limit of 4,194,304"),
        ("seeds: 2", "seeds: 1e9", "limit of 100,000"),
        ("seeds: 2", "seeds: 60000", "120,000 runs, and the limit"),
        ("mine", "../mine", "cannot name a study"),
        ("mine", "$(touch x)", "cannot name a study"),
        ("    rate", "\trate", "line 8: .* Use spaces"),
        pytest.param("studies:", "#" * 200_000 + "\nstudies:", "larger than the limit", id="long"),
        pytest.param("studies:", BOMB + "studies:", "fewer aliases", id="aliases"),
        pytest.param(CLEAN, "", "defines no study", id="empty"),
    ],
)
def test_refusals_give_the_key_the_value_and_the_remedy(load, old, new, message):
    with pytest.raises(SettingsError, match=message):
        load(CLEAN.replace(old, new))


def test_a_named_file_runs_all_its_studies(load, tmp_path, monkeypatch):
    project = load(CLEAN + "  other: {p: 2, d: 8, r: 2}\ndefault: other\ngroups: {both: [other, mine]}\n")
    assert list(project.select([])) == ["mine", "other"]
    assert list(project.select(["both", "mine"])) == ["other", "mine"]
    monkeypatch.chdir(tmp_path)
    assert list(Project.load(None).select([])) == ["other"]
    with pytest.raises(SettingsError, match="Did you mean 'mine'"):
        project.select(["mien"])
