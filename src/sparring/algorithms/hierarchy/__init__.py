"""Methods that cut a task into smaller ones."""
