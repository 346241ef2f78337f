#!/usr/bin/env bash
# usage: sweep_processes_test.sh FABRICAST
# What needs real processes: a sweep that is killed, and ranks of Open MPI, which talk on loopback only.
set -euo pipefail
program=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

fail() {
  printf '%s\n' "$1" >&2
  cat err >&2
  exit 1
}

# usage: expect STATUS TEXT COMMAND...
expect() {
  local wanted=$1 text=$2 status=0
  shift 2
  timeout 200 "$@" >out 2>err || status=$?
  ((status == wanted)) || fail "exit $status, not $wanted: $*"
  [[ $(grep -c -- "$text" err) == 1 ]] || fail "'$text' is not said once: $*"
}

mpirun=(mpirun --allow-run-as-root --oversubscribe --bind-to none --host localhost:3 --mca plm isolated
  --mca pml ob1 --mca btl 'self,tcp' --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo)
sweep=(sweep --gpus 64 --gpu h100 --model llama-3.1-8b --set job.tp=4 --set job.pp=1 --fabrics 'infiniband,roce'
  --seeds 1 --vary 'job.global_batch=16..64:16' --vary 'network.placement=packed,scattered' --json)

"$program" "${sweep[@]}" --threads 1 --csv alone.csv >alone.json

expect 0 'spreading 8 points over 3 ranks' "${mpirun[@]}" -n 3 "$program" "${sweep[@]}" --csv ranks.csv
cmp alone.json out
cmp alone.csv ranks.csv

# Killed alone, and resumed on ranks.
: >journal
"$program" "${sweep[@]}" --threads 1 --journal journal >/dev/null &
while (($(wc -l <journal) < 3)) && kill -0 $!; do sleep 0.01; done
kill -9 $! 2>/dev/null || true
wait $! 2>/dev/null || true
head -n "$(wc -l <journal)" journal >kept
expect 0 'the journal has' "${mpirun[@]}" -n 2 "$program" "${sweep[@]}" --journal journal
cmp alone.json out
cmp -n "$(wc -c <kept)" kept journal
[[ $(wc -l <journal) == 9 && $(sort -u journal | wc -l) == 9 ]] || fail "a point is lost or repeated"

expect 2 'seed was 1 and is 2' "${mpirun[@]}" -n 3 "$program" "${sweep[@]}" --journal journal --seed 2
expect 2 'rank 1: its flags' "${mpirun[@]}" -n 1 "$program" "${sweep[@]}" : -n 1 "$program" "${sweep[@]}" --seed 2

# Without the module, and as srun starts it.
cp "$program" bare
srun=(env SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0)
expect 2 'has no MPI module' "${srun[@]}" ./bare "${sweep[@]}"
"${srun[@]}" ./bare "${sweep[@]}" --no-mpi | cmp alone.json
if ldd "$program" | grep libmpi; then fail "the program itself needs MPI"; fi
