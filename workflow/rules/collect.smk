rule collect_cube:
    """Lay one study's shards out as a cube."""
    input:
        earlier_receipts,
    output:
        touch("{sweep}/collect/{job}.done"),
    log:
        "{sweep}/logs/collect-{job}.log",
    localrule: True
    shell:
        "exec {RUN_JOB:q} {wildcards.sweep:q} {wildcards.job} >> {log:q} 2>&1"


rule collect:
    localrule: True
    input:
        receipts_up_to("collect"),
