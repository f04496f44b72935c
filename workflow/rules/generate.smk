PROBLEMS = "problems/d{d}_r{r}"
DATA = "data/{kind}/{data}/seeds{seeds}.{digest}"


rule generate_problems:
    """Draw the teachers and the starting weights at one size, for every seed."""
    input:
        job_inputs(PROBLEMS),
    output:
        constrained(stored(f"receipts/{PROBLEMS}.done")),
    log:
        log_of(PROBLEMS),
    localrule: True
    resources:
        login_cores=1,
    priority: 10**15
    params:
        run=RUN,
        job=PROBLEMS,
    shell:
        "{params.run} generate {params.job:q} >> {log:q} 2>&1"


rule generate_data:
    """Make the data sets, or the zoo of networks, that a companion study trains on."""
    input:
        job_inputs(DATA),
    output:
        constrained(stored(f"receipts/{DATA}.done")),
    log:
        log_of(DATA),
    priority: 10**15
    resources:
        **requests(DATA),
    params:
        run=RUN,
        job=DATA,
    shell:
        "{params.run} generate {params.job:q} >> {log:q} 2>&1"
