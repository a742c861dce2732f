"""Methods that learn action values."""
