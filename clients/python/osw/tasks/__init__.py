"""Task files on the client's side: finding, loading and fetching what they need."""
