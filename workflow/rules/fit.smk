rule fit_cube:
    """Analyse one cube, and publish it with its fits."""
    input:
        earlier_receipts,
    output:
        touch("{sweep}/fit/{job}.done"),
    log:
        "{sweep}/logs/fit-{job}.log",
    localrule: True
    shell:
        "exec {RUN_JOB:q} {wildcards.sweep:q} {wildcards.job} >> {log:q} 2>&1"


rule fit:
    localrule: True
    input:
        receipts_up_to("fit"),
