# @package _global_
# One Slurm array task a job. Needs alframe[submitit], and an output folder that the nodes share.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  mode: MULTIRUN
  launcher:
    partition: null
    timeout_min: 60
    cpus_per_task: 2
    mem_gb: 8
    array_parallelism: 64
