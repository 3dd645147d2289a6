"""Workbooks (xlsx). Values come from python-calamine; all else is read from just the part that holds it."""
