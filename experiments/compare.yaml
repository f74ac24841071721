# Six kinds of model on unseen mixes, tuned where they have options. `make run` runs this.
defaults:
  - override /tuning: quick
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      # The slowest first, so that the cores finish together.
      model: lightgbm,monotone,svr_rbf,m5p,abrams,linear
