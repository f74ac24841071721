# The defaults of each model.
name: none
trials: 0
folds: 3
