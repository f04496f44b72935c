"""`symlab.sweep`: a study from Python."""

import _thread
import threading

import pytest
from lab import TINY, assert_same_numbers, wait_for

import symlab
from symlab.pipeline import console
from symlab.pipeline.sweep import Sweep
from symlab.store.results import Results


def test_it_shares_the_store_and_shows_progress(finished, capsys, monkeypatch):
    monkeypatch.setattr(console, "_LOG_SECONDS", 0)
    before = finished.shards()
    cube = symlab.sweep(**TINY | {"d": [25, 36]}, results=finished.results)
    assert len(finished.shards().items() - before.items()) == 6
    assert "/6 runs" in capsys.readouterr().err
    assert cube.recovery_samples.sel(d=36).equals(finished.cube().recovery_samples.sel(d=36))
    assert_same_numbers(symlab.open_study(cube.study, finished.results), cube)

    assert_same_numbers(symlab.sweep(**TINY, name="tiny", results=finished.results), finished.cube())
    assert "Nothing to compute" in capsys.readouterr().err
    finished.write(studies={cube.study: TINY | {"d": [25, 36]}})
    assert "Nothing to be done" in finished.snakemake("--cores", 1).stderr


def test_it_shares_the_lock_and_refuses_bad_settings(lab):
    with pytest.raises(symlab.SettingsError, match="Did you mean 'seeds'"):
        symlab.sweep(p=3, d=16, r=4, seedz=2, results=lab.results)
    with pytest.raises(symlab.SettingsError, match="name as text"):
        symlab.sweep(**TINY, name=3, results=lab.results)
    assert not lab.results.exists()
    with Results(lab.results).lock(), pytest.raises(symlab.SymlabError, match="Another symlab"):
        symlab.sweep(**TINY, results=lab.results)


def test_an_interrupted_notebook_cell_saves_its_work(lab):
    def interrupt():
        wait_for(lambda: any(beat.progress for beat in Sweep(Results(lab.results)).heartbeats()))
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt, match="all work saved"):
        symlab.sweep(p=4, d=256, r=16, procedure="untied", seeds=1, rate=0.001, results=lab.results)
    assert lab.files("checkpoints/*.zip")
    Results(lab.results).lock().close()
