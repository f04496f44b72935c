COLLECTED = stored("cubes/{study}/collected.zarr.zip")
FITTED = stored("cubes/{study}/fit.json")
STUDY_CUBE = stored(f"{{study,{KNOWN}}}.zarr")


rule collect_cube:
    """Lay one study's shards out as a cube."""
    input:
        stage_inputs("collect", COLLECTED, trained),
    output:
        constrained(COLLECTED),
    log:
        log_of("collect/{study}"),
    localrule: True
    resources:
        login_cores=1,
    params:
        run=RUN,
    shell:
        "{params.run} collect {wildcards.study:q} >> {log:q} 2>&1"


rule fit_cube:
    """Fit the scaling laws and judge the claims, into a new version of the cube. If it fails, the old one stays."""
    input:
        stage_inputs("fit", FITTED, COLLECTED),
    output:
        update(constrained(FITTED)),
    log:
        log_of("fit/{study}"),
    localrule: True
    resources:
        login_cores=1,
    params:
        run=RUN,
    shell:
        "{params.run} fit {wildcards.study:q} >> {log:q} 2>&1"


rule link_cube:
    """The cube under its public name, for rules of your own to follow."""
    input:
        or_refuse(lambda w: unless(LAB.link_is_current(w.study), stored(f"{w.study}.zarr"), [FITTED.format(**w)])),
    output:
        directory(STUDY_CUBE),
    log:
        log_of("link/{study}"),
    localrule: True
    params:
        run=RUN,
    shell:
        "{params.run} link {wildcards.study:q} 2>> {log:q}"
