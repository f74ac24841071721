# Place a model on the leaderboard: seven tasks, on stored folds, beside the reference models'
# stored predictions. Choose it with model=NAME.
defaults:
  - override /validator: benchmark_v1
  - override /hydra/launcher: joblib

# The protocol's own, whatever a conf/config.yaml says.
repeats: 3
seed: 0
drop: []
pool: []

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      # The slowest first, so that the cores finish together.
      dataset: global_scm,yeh,boxcrete,alkali_activated,slump
      dataset.target: compressive,splitting,flexural
