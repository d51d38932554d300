"""All that it takes to score a row, apart from the session that learned it."""
