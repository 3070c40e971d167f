"""From features and targets to heads, in NumPy and SciPy. `learner.learn` does it all."""
