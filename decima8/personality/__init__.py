"""Writing, reading, checking and training bakes."""
