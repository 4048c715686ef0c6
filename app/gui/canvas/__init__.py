"""The map view and what it draws."""
