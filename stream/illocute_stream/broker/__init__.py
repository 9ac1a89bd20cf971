"""Topic administration, sending and tailing, on kafka-python."""
