"""Find named fields in tables and JSON, as people save them."""
