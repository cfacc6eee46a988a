"""Looking over and correcting a video's results. No Qt here."""
