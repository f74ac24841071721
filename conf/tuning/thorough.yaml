# Trials and inner folds for each outer fold, and again for the final model.
name: thorough
trials: 60
folds: 5
