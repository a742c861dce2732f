"""Methods that learn an actor, with the help of a critic."""
