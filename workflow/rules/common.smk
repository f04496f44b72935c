"""How the store's verdicts reach Snakemake.

Snakemake's own triggers miss edits under src/ and deleted shards, and retrain when .snakemake/ is lost. So each rule's
inputs include NOW, a file that is rewritten at each start, and are `ancient` exactly when its output is current.
Training jobs declare only a receipt, since Snakemake wipes a failed job's outputs, and shards must outlive that.
"""

import os
import re
import shlex
import signal
import sys

from symlab.errors import SymlabError
from symlab.launch import HOST_VARIABLE, LAUNCHER, PARENT_VARIABLE, PATH_VARIABLE, module_path
from symlab.pipeline.job import end_with_parent
from symlab.pipeline.rules import NOW, Rulebook, Setting
from symlab.pipeline.sweep import Sweep
from symlab.project import project_source, warn_of_near_misses
from symlab.store.results import Results


def or_refuse(function):
    """Snakemake would wrap any exception in a traceback. A cluster job, which parses this again, plans nothing."""

    def answer(wildcards):
        try:
            return function(wildcards) if workflow.is_main_process else []
        except (SymlabError, OSError) as error:
            print(f"error: {error}", file=sys.stderr, flush=True)
            if LAB:
                LAB.close()
            os._exit(1)

    return answer


def executor():
    """Snakemake has no public way to tell a run from -n, --dag or --report. tests/workflow/test_rules.py guards this."""
    return workflow.executor_plugin.name if workflow.executor_plugin and not workflow.dryrun else None


def open_rulebook(_):
    # As typed: in `config`, study=1.10 has become 1.1.
    typed = dict(word.partition("=")[::2] for word in workflow.config_settings.config_args or ()) if IS_MAIN else {}
    if unknown := sorted(set(typed) - {"study", "results", "sweep"}):
        raise SymlabError(f"--config {unknown[0]}: only study= and results= are known. Settings belong in the config file.")
    if not IS_MAIN:
        warn_of_near_misses(config)
    options = config | typed
    files = workflow.overwrite_configfiles if IS_MAIN else [config.get("studies_file")]
    chosen = options.get("study", [])
    chosen = [str(name) for name in (chosen if isinstance(chosen, list) else str(chosen).split(",")) if name != ""]
    load = project_source(config, [Path(file) for file in files if file])
    book = Rulebook(RESULTS, load, chosen, Setting(executor, lambda: workflow.local_exec, PLACED))
    if "sweep" in typed:
        end_with_parent(signal.SIGKILL)
        book.take_orders()
    return book


WILDCARDS = {"d": r"\d+", "r": r"\d+", "seeds": r"\d+-\d+", "digest": "[0-9a-f]+"}
RESULTS = os.path.normpath(str(config.get("results", "results")))
PLACED = workflow.modifier.path_modifier.replace_prefix
LAB = None
LAB = or_refuse(open_rulebook)(None)
# A user's rules may write other files beside the cubes and the figures.
KNOWN = "|".join(map(re.escape, or_refuse(lambda _: LAB.project.studies)(None))) or "[^/]+"
RUN = lambda _: f"exec env {PARENT_VARIABLE}=$PPID {shlex.join([*LAUNCHER, PLACED(RESULTS)])}"

if not workflow.is_main_process:  # A cluster's job stays in its allocation, even on the node that has the host.
    os.environ.pop(HOST_VARIABLE, None)
    os.environ[PATH_VARIABLE] = module_path()


def stored(path):
    return f"{RESULTS}/{path}"


def constrained(pattern):
    """Each wildcard is one part of a path. A global `wildcard_constraints` would bind the user's own rules too."""
    return re.sub(r"{(\w+)}", lambda match: "{%s,%s}" % (match[1], WILDCARDS.get(match[1], "[^/]+")), pattern)


def log_of(job):
    return stored(f".work/sweep/logs/{job}.log")


def unless(current, output, inputs):
    if current:
        return [ancient(path) for path in (*inputs, NOW)]
    LAB.outdate(output)
    return [*inputs, NOW]


def job_inputs(pattern):
    """The inputs of a job that generates or trains: the receipts of the jobs that make what its runs need."""

    def inputs(wildcards):
        name = pattern.format(**wildcards)
        return unless(not LAB.job(name).tasks, LAB.receipt(name), LAB.inputs_of(name))

    return or_refuse(inputs)


def trained(study):
    """The receipts of all of a study's training. Snakemake asks again after each round that this stops at."""
    passed = set()
    while (name := LAB.open_round(study)) and name not in passed:
        checkpoints.end_round.get(study=study, round=name)
        passed.add(name)
        LAB.close_round(study)
    return LAB.receipts(study, "train")


def stage_inputs(stage, output, inputs):
    def answer(wildcards):
        files = inputs(wildcards.study) if callable(inputs) else [inputs.format(**wildcards)]
        return unless(stage not in LAB.standing(wildcards.study).stages, output.format(**wildcards), files)

    return or_refuse(answer)


def requests(pattern):
    """What a job asks of a queue."""

    def task(wildcards):
        job = pattern.format(**wildcards)
        return LAB.task(job) if LAB else Sweep(Results(Path(PLACED(RESULTS)))).task(job)

    return {
        "runtime": lambda wildcards: task(wildcards).minutes,
        "mem_mb": lambda wildcards, attempt: task(wildcards).megabytes * min(attempt, 2),
        "gpu": lambda wildcards: task(wildcards).gpus,
    }


def longest_first(pattern):
    return lambda wildcards: LAB.job(pattern.format(**wildcards)).priority if LAB else 0


def for_each_study(files):
    return or_refuse(lambda _: [file for study in LAB.chosen for file in files(study)])


def caption_of(wildcards, output):
    return LAB.figures(wildcards.study).get(output[0], "") if LAB else ""


def drop_default_rate_limit():
    """Under a limit, each finished job leaves a timer that wakes the scheduler every second from then on.

    After a hundred jobs that takes a quarter of a core. No option lifts the default limit, of 100 jobs a second.
    """
    limiter = workflow.scheduler.job_rate_limiter
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None
