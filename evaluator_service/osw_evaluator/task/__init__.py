"""Reading and validating a task file, and documenting its format."""
