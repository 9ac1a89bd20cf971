"""Latent Dirichlet allocation: gensim fits the topics, and a batched E-step infers them."""
