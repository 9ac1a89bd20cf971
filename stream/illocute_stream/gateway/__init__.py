"""`illocute serve`: messages in over HTTP, events out as a stream, and the console."""
