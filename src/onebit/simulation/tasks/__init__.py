"""For each job, how data or an environment is played as a bandit problem."""
