# Each job's time and memory come from its predicted cost. Add --account and --partition to `symlab run`.
executor: slurm
jobs: 100
# A job that is preempted, or that reaches its time limit, carries on from its checkpoint.
retries: 3
# How long a receipt may take to show on the login node, before its job counts as lost.
latency-wait: 60
