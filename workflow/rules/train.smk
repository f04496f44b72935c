# `seeds` is a block of seeds, as first-last. `digest` stands for its runs' other settings and their budgets.
STUDENTS = "students/{link}/d{d}_r{r}/{procedure}/seeds{seeds}.{digest}"
EXPERIMENTS = "experiments/{kind}/{experiment}/seeds{seeds}.{digest}"


rule train_students:
    """Train one procedure at one size, on a block of seeds. Each run that is missing gets a shard."""
    input:
        job_inputs(STUDENTS),
    output:
        constrained(stored(f"receipts/{STUDENTS}.done")),
    log:
        log_of(STUDENTS),
    priority: longest_first(STUDENTS)
    resources:
        **requests(STUDENTS),
    params:
        run=RUN,
        job=STUDENTS,
    shell:
        "{params.run} train {params.job:q} >> {log:q} 2>&1"


rule run_experiment:
    """Run one experiment of a companion study, on a block of seeds."""
    input:
        job_inputs(EXPERIMENTS),
    output:
        constrained(stored(f"receipts/{EXPERIMENTS}.done")),
    log:
        log_of(EXPERIMENTS),
    priority: longest_first(EXPERIMENTS)
    resources:
        **requests(EXPERIMENTS),
    params:
        run=RUN,
        job=EXPERIMENTS,
    shell:
        "{params.run} train {params.job:q} >> {log:q} 2>&1"


ROUND = stored(".work/sweep/rounds/{study}/{round}")


checkpoint end_round:
    """`precision` and `rate: best` choose a study's next runs from those that it has."""
    input:
        or_refuse(lambda wildcards: [*LAB.receipts(wildcards.study, "train"), NOW]),
    output:
        touch(constrained(ROUND)),
    log:
        log_of("round/{study}/{round}"),
    localrule: True
