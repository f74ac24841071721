defaults:
  - _self_
  - dataset: yeh
  - model: linear
  - validator: by_mix
  - tuning: none
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0              # of the model and its tuning; the folds have validator.seed
repeats: 1           # of each run, with both of those seeds counting up
drop: []             # inputs to leave out
pool: []             # data sets to learn from as well, as further laboratories
study_as_input: false   # as 0/1 inputs, for models that do not ask for the study
sensitivity: false   # refit without each input in turn
intervals: false     # calibrate and score prediction intervals in every fold
interval_level: 0.9
metrics: all         # or a list, such as [rmse,mae]

plugins: []          # Python files to take plugins from, such as [mine.py]

# Options or ranges for a plugin wherever a sweep chooses it, such as options.model.m5p.min_samples.
options: {}

output_dir: results
mlflow_experiment: concrete_bench
figures: true
report: true
tags: {}             # for MLflow, such as +tags.owner=me
time_limit: null     # seconds of fitting that one run may take
refit: false         # fit finished runs, and their trials, again
debug: false         # fit in the command's own process, and let an error through

hydra:
  # Each run keeps its resolved config in its own folder, so Hydra need write nothing.
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${output_dir}/state/launcher
    subdir: .
  job:
    name: concrete_bench
    chdir: false
