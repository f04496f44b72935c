# Each job's time and memory come from its predicted cost. Add --account and --partition to `symlab run`.
executor: slurm
jobs: 100
# A job that is preempted, or that reaches its time limit, carries on from its checkpoint.
retries: 3
# The default, sacct, waits for ever on a cluster without accounting.
slurm-status-command: squeue
latency-wait: 60
