"""The Kafka worker. `pipeline` owns the order of commits; the rest adapts Faust, Redis and HTTP to it."""
