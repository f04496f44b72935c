rule write_report:
    """Gather every study's verdicts, figures and tables in results/report.html."""
    input:
        earlier_receipts,
    output:
        touch("{sweep}/report/{job}.done"),
    log:
        "{sweep}/logs/report-{job}.log",
    localrule: True
    shell:
        "exec {RUN_JOB:q} {wildcards.sweep:q} {wildcards.job} >> {log:q} 2>&1"
