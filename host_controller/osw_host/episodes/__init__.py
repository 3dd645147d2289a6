"""Episodes: the setup, the agent's steps and the verdict."""
