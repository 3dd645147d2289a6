"""The guest daemon: observes and acts inside a desktop, and knows nothing about tasks."""
