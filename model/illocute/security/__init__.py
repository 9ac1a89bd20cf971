"""Find security intents and secrets in messages, redact the secrets, and decide what is worth an alert."""
