import importlib
import re
import runpy
import shlex
import shutil
from collections import Counter
from functools import partial

import pytest
from lab import CHECKOUT, blocks, write_mnist

import symlab
from symlab.kinds.shipped import ANALYSES
from symlab.project import Project

DOCS = CHECKOUT / "docs"


def test_the_reference_tables_match_the_code():
    reference = runpy.run_path(str(DOCS / "reference.py"))
    for path in reference["PAGES"]:
        page = path.read_text(encoding="utf-8")
        assert reference["updated"](page) == page, "run: python docs/reference.py"


@pytest.mark.parametrize(
    "example",
    blocks("analyses.md", "yaml", "The default figure")
    + [
        block
        for page in ("configuration.md", "formulas.md", "statistics.md", "../README.md")
        for block in blocks(page, "yaml")
    ]
    + [(DOCS / "full_size.yaml").read_text(encoding="utf-8")],
)
def test_example_configs_are_valid(example, tmp_path):
    if "mnist:" in example:
        write_mnist(tmp_path / "mnist", 60_000)
    (tmp_path / "example.yaml").write_text(example)
    assert all(study.runs() for study in Project.load(tmp_path / "example.yaml").studies.values())


def test_the_recipes_run_on_the_study_quick(lab, monkeypatch, capsys):
    shutil.copy(CHECKOUT / "config.yaml", lab.folder)
    printed = lab.symlab("run").stdout
    assert (lab.cube("quick").status == "recovered").all()
    assert all(f"{exponent:.2f} [" in printed for exponent in lab.cube("quick", "fit").exponent.values)
    lab.symlab("unpack", "figure1")
    monkeypatch.chdir(lab.folder)
    monkeypatch.setattr(symlab, "fit_law", partial(symlab.fit_law, resamples=100))  # Each resample is a fit.
    names = {}
    for recipe in blocks("recipes.md", "python") + blocks("statistics.md", "python"):
        exec(recipe, names)
        assert capsys.readouterr().out.strip()
    for line in "".join(blocks("recipes.md", "sh")).splitlines():
        printed = lab.symlab(*shlex.split(line)[1:]).stdout
        assert "untied" in printed or (lab.folder / printed.split()[1].rstrip(".")).stat().st_size


@pytest.mark.slow
def test_the_figure_script_draws_and_never_retrains(lab):
    lab.draws = True
    (config,), (script,), (commands,) = (
        blocks("analyses.md", language, "A figure script") for language in ("yaml", "python", "sh")
    )
    (lab.folder / "mine.yaml").write_text(config)
    (lab.folder / "speedup.py").write_text(script)
    for line in commands.splitlines():
        lab.symlab(*shlex.split(line)[1:])
    assert lab.files("figures/cubic_boost/own_speedup.png")
    assert "fewer samples the mixed link" in (lab.results / "report.html").read_text()

    shards = lab.shards()
    (lab.folder / "speedup.py").write_text(script.replace('cube["fit"]', 'cube["fits"]'))
    assert "speedup.py, line 6: KeyError" in lab.symlab("run", "--config", "mine.yaml", status=1).stderr
    assert lab.shards() == shards


@pytest.mark.parametrize(("page", "section"), [("analyses.md", "Runs"), ("model.md", None), ("../README.md", None)])
def test_other_examples_run(page, section, capsys):
    exec("".join(blocks(page, "python", section)), {})
    printed = capsys.readouterr().out
    assert printed.strip() and "False" not in printed


@pytest.mark.parametrize("module", ["", ".theory", ".drawing", ".experiments"])
def test_every_public_name_is_listed(module):
    page = (DOCS / "api.md").read_text(encoding="utf-8")
    assert not [name for name in importlib.import_module(f"symlab{module}").__all__ if f"`{name}`" not in page]


def test_keys_lists_every_key_of_a_kind_or_of_a_users_class(lab):
    lab.configure()
    (lab.folder / "mine.py").write_text(
        "import symlab\nimport numpy as np\n" + blocks("code.md", "python", "Experiments")[-1]
    )
    assert re.search(r"steps +10 +More steps continue", lab.symlab("keys", "mine.py:Walks").stdout)
    assert re.search(r"fresh.steps \(fresh_steps\) +4000", lab.symlab("keys", "Hardness").stdout)
    printed = lab.symlab("keys").stdout
    assert all(re.search(f"^{name} ", printed, re.MULTILINE) for name in ("rate", "lasting", *ANALYSES))
    assert "](" not in printed and "Did you mean 'hardness'" in lab.symlab("keys", "hardnes", status=1).stderr


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """The names that GitHub gives to a page's headings. It numbers those that are repeated."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{number}" if number else name for name, count in names.items() for number in range(count)}


def test_links_lead_somewhere():
    broken = []
    for page in [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *DOCS.glob("*.md")]:
        for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken
