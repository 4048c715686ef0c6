"""Video in the window: the player, its timeline and the flight."""
