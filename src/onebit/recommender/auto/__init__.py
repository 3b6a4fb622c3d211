"""The Recommender's `auto`: hierarchical Bayesian logistic regression, explored by Gaussian tails."""
