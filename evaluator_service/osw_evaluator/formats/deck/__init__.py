"""Decks (pptx). What they say of a shape or a run is what a viewer sees, wherever it is inherited from."""
