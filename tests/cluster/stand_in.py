"""Stand-ins for SLURM's commands: `stand_in.py FOLDER COMMAND ARGUMENT...`.

FOLDER/script.json lists what meets each call of sbatch; its last entry repeats. An entry is a refusal's text, or the
job's states at successive calls of squeue. There "run" runs the job, and "gone" takes it off the list. An entry with
`says` and `states` is a job that is accepted, although sbatch fails with those words.
"""

import fcntl
import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path


def calls(folder, command):
    log = folder / f"{command}.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def fate(folder, number):
    script = json.loads((folder / "script.json").read_text())
    entry = script[min(number, len(script)) - 1]
    return entry if isinstance(entry, dict) else {"says" if isinstance(entry, str) else "states": entry}


def next_state(folder, number, arguments):
    if any(str(number) in words for words in calls(folder, "scancel")):
        return "CANCELLED"
    (polls := folder / f"polls{number}").touch()
    step, states = len(polls.read_text()), fate(folder, number)["states"]
    polls.write_text("." * (step + 1))
    if (state := states[min(step, len(states) - 1)]) == "run":
        command = next(word for word in arguments if word.startswith("--wrap=")).removeprefix("--wrap=")
        environment = os.environ | {"SLURM_JOB_ID": str(number), "SLURM_CPUS_PER_TASK": "1"}
        subprocess.run(command, shell=True, env=environment, stdout=sys.stderr, check=True)
        return next_state(folder, number, arguments)
    return state


def main(folder, command, *arguments):
    if command == "srun":
        os.execv(sys.executable, arguments[arguments.index(sys.executable) :])
    with (folder / f"{command}.jsonl").open("a") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        print(json.dumps(arguments), file=log, flush=True)
        submitted = calls(folder, "sbatch")
    if command == "sbatch":
        if refusal := fate(folder, len(submitted)).get("says"):
            sys.exit(refusal)
        print(len(submitted))
    elif command == "squeue":
        for number, words in enumerate(submitted, 1):
            if "states" in fate(folder, number) and (state := next_state(folder, number, words)) != "gone":
                state, _, reason = state.partition("|")
                print(number, state, reason or "None", dict(pairwise(words)).get("--comment", ""), sep="|")
    elif command == "sacct" and (folder / "accounts").exists():
        print((folder / "accounts").read_text())
    elif command == "sinfo":
        print("PARTITION\ncommon*")
    elif command not in ("scancel", "scontrol"):
        sys.exit("Slurm accounting storage is disabled")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
