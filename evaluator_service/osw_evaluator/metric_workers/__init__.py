"""The processes in which metrics and file readers run, with limits on time and memory."""
