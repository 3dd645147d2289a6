"""Task files on the client's side: finding them, loading them, and fetching what they need."""
