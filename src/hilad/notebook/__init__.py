"""hilad in a notebook: HTML for its objects, results as a frame, and the review in a cell."""
