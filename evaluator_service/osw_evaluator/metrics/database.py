"""The metric on SQLite databases, whichever application keeps them."""

from pathlib import Path

from osw_evaluator import Score, metric
from osw_evaluator.formats.database import query
from osw_evaluator.metrics.rules import Rule, brief


class QueryRule(Rule):
    sql: str


@metric
def run_sqlite3(result: Path, rules: QueryRule) -> Score:
    """The first value that the query `sql` gives on an SQLite database, kept between 0 and 1."""
    rows = query(result, rules.sql, limit=1)
    value = rows[0][0] if rows else None
    score = min(1.0, max(0.0, value)) if isinstance(value, int | float) else 0.0
    return Score(score, f"the query gives {brief(value)}")
