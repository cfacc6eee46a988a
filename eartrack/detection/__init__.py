"""The three-network ear detector."""
