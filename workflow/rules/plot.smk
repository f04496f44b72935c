rule plot_figures:
    """Draw one study's figures from its cube."""
    input:
        earlier_receipts,
    output:
        touch("{sweep}/plot/{job}.done"),
    log:
        "{sweep}/logs/plot-{job}.log",
    localrule: True
    shell:
        "exec {RUN_JOB:q} {wildcards.sweep:q} {wildcards.job} >> {log:q} 2>&1"


rule plot:
    localrule: True
    input:
        receipts_up_to("plot"),
