"""Deep Q-learning in several processes."""
