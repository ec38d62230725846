"""Ways to find the weights of scaled terms. Each returns one `Solution`."""
