"""The records, protocols and errors that every other layer speaks in."""
