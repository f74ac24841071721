# A short search of each model's options, in each fold and again for the final model.
name: quick
trials: 12
folds: 3
