#!/bin/bash
# Lends an allocation to Tunefleet: one agent on each node, with the GPUs that Slurm gave it.
#
#   export TUNEFLEET_SERVER=tune.example.org TUNEFLEET_TLS_CA=~/ca.crt TUNEFLEET_TOKEN_FILE=~/agent.token
#   sbatch --nodes=2 --gpus-per-node=4 --cpus-per-task=16 --time=4:00:00 agents.sbatch [AGENT FLAGS]
#
# tunefleet-agent must be on PATH, and the compilers' modules loaded. The job ends when its agents
# have had no work for five minutes (--idle-exit SECONDS). Before the time limit Slurm signals them,
# and they hand their work back. Jobs see the loaded modules and none of your files;
# --worker-read PATH adds some.
#
#SBATCH --job-name=tunefleet-agents
#SBATCH --ntasks-per-node=1
#SBATCH --signal=TERM@60
#SBATCH --no-kill

set -euo pipefail

# Runs on each node.
start_agent() {
  # Slurm counts GPUs in the order of the bus. Where it grants none it leaves these variables
  # unset, and a driver then shows them all, unless the site hides them with control groups.
  export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-}
  local granted=$CUDA_VISIBLE_DEVICES${ROCR_VISIBLE_DEVICES:-}${GPU_DEVICE_ORDINAL:-}${ZE_AFFINITY_MASK:-}
  if [[ -z ${granted//NoDevFiles/} ]]; then
    echo "This allocation has no GPU on $HOSTNAME; sbatch --gpus-per-node asks for some." >&2
    export TUNEFLEET_DEVICES=cpu
  fi

  # Defaults, which flags override. Builds belong on the node's own disk.
  export TUNEFLEET_AGENT_IDLE_EXIT=${TUNEFLEET_AGENT_IDLE_EXIT:-300}
  export TUNEFLEET_COMPILE_JOBS=${TUNEFLEET_COMPILE_JOBS:-$SLURM_CPUS_ON_NODE}
  export TUNEFLEET_WORK_DIR=${TUNEFLEET_WORK_DIR:-${SLURM_TMPDIR:-${TMPDIR:-/tmp}}}
  exec tunefleet-agent "$@"
}

if ! command -v tunefleet-agent >/dev/null; then
  echo "tunefleet-agent is not on PATH; load its module before sbatch." >&2
  exit 2
fi

# Slurm 22.05 does not hand this from sbatch to srun.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

# The other agents carry on when one is idle or fails.
exec srun --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 --export=ALL --mpi=none --label \
  --wait=0 --kill-on-bad-exit=0 --no-kill \
  bash -c "$(declare -f start_agent); start_agent \"\$@\"" tunefleet-agent "$@"
