"""Learning from corrections. Only ``thorough`` needs torch."""
