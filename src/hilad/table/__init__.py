"""Read a table, type its columns and encode them as features."""
