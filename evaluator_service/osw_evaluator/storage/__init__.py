"""The files that the evaluator keeps: tasks' own files, downloads and evidence."""
