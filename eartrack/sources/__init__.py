"""Files, cameras and stills, as upright frames with true times."""
