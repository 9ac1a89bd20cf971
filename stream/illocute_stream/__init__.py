"""The Illocute service: command line, Kafka worker and Redis state."""
