# Trials and inner folds for each outer fold, and again for the final model.
name: quick
trials: 12
folds: 3
