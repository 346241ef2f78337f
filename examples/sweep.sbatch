#!/bin/bash
# A sweep on four hosts, with one rank on each that uses all its cores:
#   sbatch examples/sweep.sbatch
# If it is preempted or runs out of time, the same job resumes from the journal.
#SBATCH --job-name=fabricast-sweep
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --time=02:00:00
#SBATCH --requeue
#SBATCH --open-mode=append

# `srun --mpi=list` shows what your Slurm has. If that lacks pmix, use `mpirun --bind-to none` here.
srun --mpi=pmix --cpu-bind=none fabricast sweep examples/stressed-fabric.toml \
  --vary cluster.gpus=512..16384:x2 --with job.global_batch=256..8192:x2 \
  --vary network.oversubscription=1..4 \
  --vary network.placement=packed,scattered \
  --journal sweep.jsonl --csv sweep.csv --report sweep.html
