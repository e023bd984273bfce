"""An issue tracker for a small team, in one SQLite file."""
