"""One reader for each file format. These import heavy libraries, so metrics import them on use."""
