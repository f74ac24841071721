options: {}
versions:
  concrete-bench: 0.2.0
  numpy: 2.4.6
  pandas: 3.1.2
  python: '3.11'
  scikit-learn: 1.9.1
  scipy: 1.17.1
  skops: 0.16.0
