"""What steps, getters and metrics are built from, and how users' own are loaded."""
