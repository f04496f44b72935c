rule generate_inputs:
    """Store a batch of problems, or whatever else a kind of study trains on."""
    input:
        earlier_receipts,
    output:
        touch("{sweep}/generate/{job}.done"),
    log:
        "{sweep}/logs/generate-{job}.log",
    # Before any training, so that the longest run is ready to start first.
    priority: 10**12
    resources:
        runtime=predicted_minutes,
        mem_mb=predicted_memory,
    shell:
        "exec {RUN_JOB:q} {wildcards.sweep:q} {wildcards.job} >> {log:q} 2>&1"


rule generate:
    localrule: True
    input:
        receipts_up_to("generate"),
