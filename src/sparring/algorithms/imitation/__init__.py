"""Methods that learn from demonstrations and from their own play."""
