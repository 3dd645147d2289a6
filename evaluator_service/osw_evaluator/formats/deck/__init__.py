"""Decks (pptx). A shape's or a run's properties are those that a viewer sees, even if they are inherited."""
