"""What passes between a session and files: rows and labels in; rows, scores and rules out."""
