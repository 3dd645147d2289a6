"""A small D-Bus client that is built to make many calls at once."""
