options:
  max_features: weka
  min_leaf: 1
  n_estimators: 100
versions:
  concrete-bench: 0.1.0
  numba: 0.68.1
  numpy: 2.4.6
  pandas: 3.1.2
  python: '3.11'
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
