"""The pointer and the keyboard, through XTEST."""
