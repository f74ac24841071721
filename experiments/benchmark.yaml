# Place a model on the leaderboard: every task of three tracks, on stored folds, beside the
# reference models' stored predictions. Choose it with model=NAME.
defaults:
  - override /validator: benchmark_v2
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
