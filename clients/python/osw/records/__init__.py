"""What a run stores, and the reports on it. The runner writes these files, and the viewer reads them."""
