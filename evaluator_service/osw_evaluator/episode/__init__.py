"""The evaluator's part in an episode: the setup, the scoring, and scoring again from evidence."""
