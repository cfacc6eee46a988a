"""The operator's page: a camera or stream."""
