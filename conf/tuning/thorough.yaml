# A search with five times as many trials as quick.
name: thorough
trials: 60
folds: 5
