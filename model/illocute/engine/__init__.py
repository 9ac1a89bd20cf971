"""The one pure, batched step that every interface calls, and the state it carries between calls."""
