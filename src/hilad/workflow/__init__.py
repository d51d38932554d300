"""What an analyst does with a session and with files, whichever face they use."""
