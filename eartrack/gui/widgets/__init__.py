"""Parts that both pages use."""
