# Common models side by side on unseen mixes. `make run` adds tuned runs to these.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: monotone,random_forest,lightgbm,svr_rbf,m5p,abrams,linear
