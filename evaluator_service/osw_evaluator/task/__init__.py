"""Reading a task file, and finding out what is wrong with it and what it needs."""
