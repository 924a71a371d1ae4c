"""Tasks, the predictors that are fitted to them, and the comparison of their scores."""
