"""Convert public dialogue-act corpora to the training format."""
