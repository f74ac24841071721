# hydra/launcher=slurm: one core a run. Copy this file to conf/hydra/launcher/ in your working
# folder to add your cluster's partition and account.
defaults:
  - submitit_slurm

cpus_per_task: 1
mem_gb: 4
timeout_min: 240
array_parallelism: 64
