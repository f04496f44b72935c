#!/usr/bin/env bash
# Starts a one-node SLURM, and runs the arguments as a command beside it.
# Call it inside new network, mount, host-name and process namespaces: it then sees loopback alone, and leaves nothing.
set -euo pipefail

hostname node
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Name look-ups fail while 127.0.0.1 is the only address.
mount -t tmpfs none /run
# The executor drops SLURM_CONF inside jobs, so the config must lie at its default place.
mount -t tmpfs none /etc/slurm
mkdir -p /run/munge /run/slurm/{state,spool}
echo "127.0.0.1 localhost node" > /run/hosts
mount --bind /run/hosts /etc/hosts

cat > /etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
NodeName=node NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=other Nodes=node Default=YES State=UP
PartitionName=short Nodes=node MaxTime=1 State=UP
PartitionName=urgent Nodes=node PriorityTier=10 State=UP
CONF

(umask 077 && head -c 128 /dev/urandom > /run/munge/key)
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld
slurmd
for _ in $(seq 60); do
    [[ $(sinfo --noheader --format %t) == idle ]] && exec "$@"
    sleep 0.5
done
echo "The node did not come up." >&2
exit 1
