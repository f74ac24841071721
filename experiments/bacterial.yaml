# Almohammed et al. (2022): nine models, under the paper's shuffled split and on unseen mixes.
defaults:
  - override /dataset: bacterial_simulated
  - override /tuning: quick
  - override /hydra/launcher: joblib

sensitivity: true

options:
  validator:
    holdout:
      test_size: 0.32  # 41 of 128 rows

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      validator: by_mix,holdout
      model: random_forest,svr_poly,svr_npoly,svr_puk,svr_rbf,m5p,random_tree,rep_tree,linear
