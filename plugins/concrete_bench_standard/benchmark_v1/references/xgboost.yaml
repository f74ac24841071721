options:
  learning_rate: 0.05
  max_depth: 4
  min_child_weight: 2.0
  n_estimators: 400
  subsample: 0.8
versions:
  concrete-bench: 0.1.0
  numpy: 2.4.6
  pandas: 3.1.2
  python: '3.11'
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
  xgboost-cpu: 3.2.0
