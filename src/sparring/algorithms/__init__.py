"""One file a method. An algorithm never logs, saves, evaluates or reads the wall clock."""
