"""Seeded office files that meet every check of their family, and edits that break some of the checks."""

from tests.support.office import decks, documents, odt, workbooks

FAMILIES = [workbooks.FAMILY, documents.FAMILY, odt.FAMILY, decks.FAMILY]
