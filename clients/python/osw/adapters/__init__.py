"""osw in other frameworks. Each needs the extra of its name."""
