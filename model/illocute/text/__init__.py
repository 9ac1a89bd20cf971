"""From a message's text to utterances and word pieces."""
