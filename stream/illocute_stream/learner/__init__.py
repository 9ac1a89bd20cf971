"""Online LDA as a service: one learner writes snapshots to Redis, and the workers adopt them."""
