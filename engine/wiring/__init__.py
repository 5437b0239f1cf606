"""What several commands share: their inputs, and the jobs that they are made of."""
