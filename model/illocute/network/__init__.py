"""DAH-CRF (Li et al. 2019) in torch. Training and streaming run the same forward pass; nothing here does I/O."""
