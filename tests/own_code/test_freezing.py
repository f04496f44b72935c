"""One test or more for each row of the table of what is frozen, in docs/code.md."""

import importlib
import linecache
import os
import pickle
import re
import runpy
import sys
import textwrap
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

import symlab
from symlab.errors import SettingsError, UntrustedCodeError, UserCodeError
from symlab.freezing import blamed_on_user, digest_of, freeze, never_running_code
from symlab.freezing.installed import DEPENDENCIES

MINE = '''\
"""My study."""
import math
import os
import symlab

SCALE = 2
UNUSED = 5


def helper(x):
    return SCALE * math.sqrt(x)  # a comment


def other():
    return os.sep * UNUSED


def f(x=4):
    """A docstring."""
    return helper(x) + 1


if __name__ == "__main__":
    raise SystemExit(other())
'''


def write(folder, **files):
    for name, text in files.items():
        (path := folder / (name.replace("__DIR__", "/") + ".py")).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    return folder


@pytest.fixture
def frozen(tmp_path):
    """Freezes `f` of mine.py, with each call in a new folder."""

    def freeze_files(mine=MINE, **others):
        folder = write(tmp_path / f"folder{len(list(tmp_path.iterdir()))}", mine=mine, **others)
        return freeze(f"{folder}/mine.py:f")

    return freeze_files


@pytest.fixture
def notebook(monkeypatch):
    """Runs cells as IPython does: in `__main__`, with their text in `linecache` and in no file."""
    monkeypatch.setitem(sys.modules, "__main__", main := type(sys)("__main__"))
    scope = vars(main)

    def run(text):
        text, name = textwrap.dedent(text), f"/nowhere/ipykernel_1/{len(linecache.cache)}.py"
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(keepends=True), name))
        exec(compile(text, name, "exec"), scope)
        return scope

    return run


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("+ 1", "+ 2", True),
        ("x=4", "x=4.0", True),
        ("SCALE = 2", "SCALE = 3", True),
        ("math.sqrt", "math.exp", True),
        ("UNUSED = 5", "UNUSED = 5\nmath.tau = math.tau", True),
        ("# a comment", "# another\n\n", False),
        ("A docstring.", "Another,\n\n    longer.", False),
        ("helper(x) + 1", "(helper( x )\n        + 1)", False),
        ("os.sep * UNUSED", "None", False),
        ("UNUSED = 5", "UNUSED = 6\nimport numpy as np", False),
        ("SystemExit(other())", "SystemExit(f())", False),
        ("def other", "@symlab.analysis(needs=[f])\ndef other", False),
    ],
)
def test_a_function_in_a_file_counts_with_what_it_needs(frozen, old, new, counts):
    assert old in MINE
    assert (frozen(MINE.replace(old, new)).digest != frozen().digest) == counts


def test_line_endings_a_bom_and_the_files_name_do_not_count(frozen, tmp_path):
    (tmp_path / "my file.py").write_bytes(b"\xef\xbb\xbf" + MINE.replace("\n", "\r\n").encode())
    assert freeze(f"{tmp_path}/my file.py:f").digest == frozen().digest


def test_only_the_text_that_was_hashed_runs(frozen):
    assert frozen().load()() == 5
    assert frozen(MINE.replace("helper(x) + 1", "globals()['other']()")).load()() == "/////"
    with pytest.raises(KeyError, match="other"):
        frozen(MINE.replace("helper(x) + 1", "f.__globals__['other']()")).load()()


def test_a_decorator_of_the_users_may_register_so_its_function_counts(frozen):
    mine = "ALL = []\n@ALL.append\ndef g(): return 1\ndef f(): return ALL[0]()"
    assert [frozen(mine.replace("1", value)).load()() for value in "12"] == [1, 2]


PACKAGE = {
    "mine": "def f():\n    from tools.deep import g\n    return g()",
    "tools__DIR____init__": "",
    "tools__DIR__deep": "from . import leaf\nimport bare.inner as inner\ndef g(): return leaf.A + inner.B",
    "tools__DIR__leaf": "A = 1",
    "tools__DIR__never": "raise SystemExit",
    "bare__DIR__inner": "B = 10",
}


def test_modules_count_through_every_import_and_versions_do_not_mix(frozen):
    before = dict(sys.modules), list(sys.path), Path.cwd()
    first = frozen(**PACKAGE)
    second = frozen(**PACKAGE | {"tools__DIR__leaf": "A = 2"})
    third = frozen(**PACKAGE | {"bare__DIR__inner": "B = 20"})
    disturbing = frozen("import os, sys\nsys.path.append('x')\nos.chdir('/')\ndef f(): pass")
    assert disturbing.load()() is None
    assert (list(sys.path), Path.cwd()) == before[1:]
    assert [code.load()() for code in (first, second, third, first)] == [11, 12, 21, 11]
    assert second.changes_since(first) == ["tools/leaf.py"] and third.changes_since(first) == ["bare/inner.py"]
    assert frozen(**PACKAGE | {"tools__DIR__never": ""}).digest == first.digest
    assert before[0].items() <= sys.modules.items() and not {"mine", "tools", "bare"} & set(sys.modules)


def test_a_file_in_a_package_keeps_its_relative_imports(tmp_path):
    write(tmp_path, **PACKAGE)
    assert freeze(f"{tmp_path}/tools/deep.py:g").load()() == 11


def test_a_module_in_a_package_is_not_shadowed_by_its_neighbours(tmp_path, monkeypatch):
    inner = "import math\ndef f(): return math.pi\ndef g(): return 1"
    write(tmp_path, outer__DIR____init__="", outer__DIR__math="pi = 3", outer__DIR__inner=inner)
    monkeypatch.syspath_prepend(tmp_path)
    code = freeze(importlib.import_module("outer.inner").f)
    del sys.modules["outer"], sys.modules["outer.inner"]
    write(tmp_path, outer__DIR__inner=inner.replace("1", "2"))
    assert code == freeze("outer.inner:f") and code.load()() == pytest.approx(3.1415927)


def test_modules_may_import_each_other(frozen):
    mine = "import helper\ndef only_for_helper(): return 3\ndef f(): return helper.g()"
    assert frozen(mine, helper="import mine\ndef g(): return mine.only_for_helper()").load()() == 3


def test_classes_work_with_dataclasses_pickle_and_type_hints(frozen):
    mine = """
        from __future__ import annotations
        import dataclasses, typing
        from pathlib import Path
        @dataclasses.dataclass
        class Point:
            where: "Path"
        def f(): return Point(1), typing.get_type_hints(Point)
    """
    point, hints = frozen(mine).load()()
    assert pickle.loads(pickle.dumps(point)) == point and hints == {"where": Path}


def test_an_imported_function_has_the_digest_of_its_name_in_a_config(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path, imported_here=MINE))
    function = importlib.import_module("imported_here").f
    assert freeze(function).digest == digest_of(f"{tmp_path}/imported_here.py:f")
    del sys.modules["imported_here"]


def install(site, version, *, editable=None):
    """What pip leaves of a distribution `Some-Thing` with the module `thing`."""
    for old in site.glob("*.dist-info"):
        old.rename(site / "previous")
    (info := site / f"some_thing-{version}.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: Some-Thing\nVersion: {version}\n")
    (info / "RECORD").write_text("thing.pth,,\n" if editable else "thing.py,,\n")
    os.utime(site, ns=(0, hash(version) % 10**18))


def test_an_installed_package_counts_by_its_version(frozen, tmp_path, monkeypatch):
    mine, site = "def f():\n    import thing, numpy, json", write(tmp_path / "site", thing="A = 1")
    install(site, "1.0")
    monkeypatch.syspath_prepend(site)
    first = frozen(mine)
    assert first.parts.keys() == {"mine.py", "the package thing"}
    write(site, thing="A = 2")
    assert frozen(mine).digest == first.digest
    install(site, "1.1")
    assert frozen(mine).changes_since(first) == ["the package thing"]


def test_an_editable_install_counts_by_its_text(frozen, tmp_path, monkeypatch):
    mine, source = "import thing\ndef f(): return thing.A", write(tmp_path / "src", thing="A = 1")
    install(site := tmp_path / "site-packages", "1.0", editable=source)
    (source / "some_thing.egg-info").mkdir()
    (source / "some_thing.egg-info/top_level.txt").write_text("thing\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(site), str(source)])
    first = frozen(mine)
    write(source, thing="A = 2")
    assert (first.load()(), frozen(mine).load()()) == (1, 2)


@pytest.mark.parametrize(
    ("mine", "version"),
    [
        ("def f():\n    from symlab.nn import layers", "symlab.nn.VERSION"),
        ("import symlab as lab\ndef f(): lab.simulate()", "symlab.engines.catalogue.ENGINE_VERSIONS"),
        ("from symlab import simulate\ndef f(): simulate()", "symlab.engines.catalogue.ENGINE_VERSIONS"),
    ],
)
def test_symlab_counts_by_the_versions_of_what_is_used(frozen, monkeypatch, mine, version):
    before = frozen(mine).digest, frozen().digest
    monkeypatch.setattr(version, 99)
    assert frozen(mine).digest != before[0] and frozen().digest == before[1]


def test_the_packages_that_do_not_count_are_symlabs_dependencies():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    required = {re.match(r"[\w-]+", line)[0].replace("-", "_") for line in project["dependencies"]}
    renamed = {"PIL": "pillow", "yaml": "pyyaml", "mpl_toolkits": "matplotlib"}
    assert {renamed.get(module, module) for module in DEPENDENCIES} == required


CELL = """
    import dataclasses, functools
    import numpy as np
    import scipy.linalg

    WEIGHTS, TABLE, LATER, UNREAD = np.arange(3.0), {"a": (1, {2.5, 3})}, 7, object()

    @dataclasses.dataclass
    class Options:
        shift: int = 0

    class Base:
        step = 1

        def value(self):
            return TABLE["a"][0]

    class Child(Base):
        def value(self):
            return super().value() + self.step

    def even(n):
        return n == 0 or odd(n - 1)

    def odd(n):
        return n != 0 and even(n - 1)

    def twice(function):
        @functools.wraps(function)
        def wrapper(x):
            return 2 * function(x)
        return wrapper

    @twice
    @functools.cache
    def cached(x, later=LATER):
        return x + later

    OPTIONS, LATER = Options(100), 8
    first, second = lambda x: x + 1, lambda x: x * WEIGHTS[2]

    def f():
        return [scipy.linalg.norm(WEIGHTS), OPTIONS.shift, Child().value(), even(4), cached(1), first(3), second(3)]
"""


def test_a_notebooks_function_gives_what_the_live_one_does(notebook):
    live = notebook(CELL)["f"]
    code, expected = freeze(live), live()
    notebook("WEIGHTS[1] = 5; OPTIONS.shift = 0")
    assert code.load()() == expected == [5**0.5, 100, 2, True, 16, 4, 6]


@pytest.mark.parametrize(
    ("cell", "changed"),
    [
        ("WEIGHTS[0] = 1e-300", ["the variable `WEIGHTS`"]),
        ("WEIGHTS = WEIGHTS.astype('float32')", ["the variable `WEIGHTS`"]),
        ("TABLE['a'][1].add(4)", ["the variable `TABLE`"]),
        ("OPTIONS.shift = 1", ["the variable `OPTIONS`"]),
        ("Base.step = 2", ["the variable `Base.step`"]),
        ("def odd(n): return even(n - 1)", ["`odd`"]),
        ("UNREAD, LATER = 1, 9", []),
        ("\n# Run again, with a comment.\n" + textwrap.dedent(CELL), []),
    ],
)
def test_a_notebooks_function_counts_with_the_values_that_it_reads(notebook, cell, changed):
    before = freeze(notebook(CELL)["f"])
    assert freeze(notebook(cell)["f"]).changes_since(before) == changed


def test_a_class_has_the_attributes_that_it_was_given_later(notebook):
    notebook(CELL)
    assert freeze(notebook("Base.step = 5; Base.value = lambda self: 10")["f"]).load()()[2] == 15


def test_closures_keep_their_own_values():
    def power(exponent):
        def raised(x):
            return x**exponent

        return raised

    def chain(outer, inner):
        return lambda x: outer(inner(x))

    assert freeze(power(2)) == freeze(power(2)) != freeze(power(3))
    assert freeze(chain(power(2), power(3))).load()(2) == 64


def test_a_scripts_function_is_frozen_without_running_the_script_again(tmp_path):
    script = "import symlab.freezing\nK = 1\ndef f(): return K\nK = 2\nfrozen = symlab.freezing.freeze(f)"
    done = runpy.run_path(str(write(tmp_path, script=script) / "script.py"), run_name="__main__")
    assert done["frozen"].load()() == 2


def test_torch_modules_and_optimisers_are_frozen(notebook):
    scope = notebook("""
        import functools, torch
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(2, 1)
            def forward(self, x):
                return torch.tanh(self.layer(x))
        net, x, optimiser = Net(), torch.ones(2), functools.partial(torch.optim.SGD, lr=0.25)
    """)
    net, optimiser = freeze(scope["net"]), freeze(scope["optimiser"])
    assert net.load()(scope["x"]) == scope["net"](scope["x"]) and freeze(scope["Net"]).name == "Net"
    assert optimiser.load().keywords == {"lr": 0.25} and optimiser.load().func is scope["torch"].optim.SGD
    assert freeze(notebook("net.layer.bias.data += 1")["net"]) != net


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("import numpy as np\nrng = np.random.default_rng()\ndef f(): return rng", "`rng`, which `f` reads.*Generator"),
        ("import sys\nALL = [1, {'a': sys.stdout}]\ndef f(): return ALL", "`ALL`"),
        ("def f(): return missing", "`missing`, which `f` reads, is not defined"),
        ("n = 0\ndef f():\n    global n\n    n += 1", "global `n`"),
        ("exec('def g(): pass')\ndef f(): return g()", "`g`.*no source"),
        ("A = []\nA.append(A)\ndef f(): return A", "holds itself"),
    ],
)
def test_what_cannot_be_frozen_is_refused_by_name(notebook, cell, message):
    with pytest.raises(SettingsError, match=message):
        freeze(notebook(cell)["f"])


def test_a_script_that_was_edited_while_it_runs_is_refused(tmp_path):
    function = runpy.run_path(str(write(tmp_path, script="def f(): return 1") / "script.py"))["f"]
    write(tmp_path, script="def f(): return 2")
    with pytest.raises(SettingsError, match="no longer what"):
        freeze(function)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mine": "def f(:\n    pass"}, r"mine.py, line 1: SyntaxError"),
        ({"mine": "def f():\n    import helper", "helper": "\nreturn"}, r"helper.py, line 2: SyntaxError"),
        ({"mine": "def ff(): pass"}, r"mine.py defines no `f`. Did you mean 'ff'\?"),
        ({"mine": "import helper", "helper": "\n1 / 0"}, r"helper.py, line 2, in `1 / 0`: ZeroDivisionError"),
        ({"mine": "import not_installed_anywhere"}, r"mine.py, line 1.*No module named 'not_installed_anywhere'"),
        ({"mine": "raise SystemExit(3)"}, r"mine.py, line 1.*SystemExit: 3"),
        ({"mine": "import symlab.freezing\ndef f(): pass\nsymlab.freezing.freeze(f)"}, "__main__"),
    ],
)
def test_broken_code_is_a_clear_error(frozen, files, message):
    with pytest.raises(SettingsError, match=message):
        frozen(**files)


@pytest.mark.parametrize("value", ["absent.py:f", "mine.py", "mine.py:", "absent:f", "", 3, None, {"name": "f"}])
def test_a_bad_reference_is_a_clear_error(value):
    with pytest.raises(SettingsError):
        freeze(value)


def test_an_exception_shows_the_frozen_line_even_after_an_edit(tmp_path, notebook):
    code = freeze(f"{write(tmp_path, mine=MINE)}/mine.py:f")
    write(tmp_path, mine="")
    with pytest.raises(UserCodeError) as caught, blamed_on_user():
        code.load()(-1)
    assert str(caught.value).startswith(f"{tmp_path}/mine.py, line 11, in `return SCALE * math.sqrt(x)")
    cell = freeze(notebook("x = 1\n\ndef f(y=(x +\n  1)):\n    return np.ones(-y)\nimport numpy as np")["f"])
    with pytest.raises(UserCodeError, match=r"line 5, in `return np.ones\(-y\)`: ValueError"), blamed_on_user():
        cell.load()()
    with pytest.raises(ZeroDivisionError), blamed_on_user():
        _ = 1 / 0


def test_the_json_form_runs_nothing(frozen):
    code = frozen()
    assert freeze(asdict(code)).load()() == 5
    with pytest.raises(UntrustedCodeError):
        freeze(asdict(code) | {"digest": "0" * 16}).load()
    with pytest.raises(UntrustedCodeError), never_running_code():
        code.load()


def test_symlabs_decorators_are_kept_however_they_were_applied(notebook):
    def made(seconds):
        @symlab.experiment(seconds=seconds, version=2)
        def closure(x: int = 1):
            return {"y": x}

        return closure

    scope = notebook("""
        import symlab
        @symlab.experiment(seconds=5, version=2)
        def written(x: int = 1):
            return {"y": x}
        called = symlab.experiment(seconds=5, version=2)(written.__wrapped__)
    """)
    for code in map(freeze, (scope["written"], scope["called"], made(5))):
        assert (code.version, code.load().seconds, code.load()()) == (2, 5, {"y": 1})
