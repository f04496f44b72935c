rule train_runs:
    """Train one long run, or a batch of short ones. Each gets its own shard."""
    input:
        earlier_receipts,
    output:
        touch("{sweep}/train/{job}.done"),
    log:
        "{sweep}/logs/train-{job}.log",
    priority: longest_first
    resources:
        runtime=predicted_minutes,
        mem_mb=predicted_memory,
    shell:
        "exec {RUN_JOB:q} {wildcards.sweep:q} {wildcards.job} >> {log:q} 2>&1"


rule train:
    localrule: True
    input:
        receipts_up_to("train"),
