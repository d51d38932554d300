"""From typed columns to the numbers that learners see: derivers, then the encoder."""
