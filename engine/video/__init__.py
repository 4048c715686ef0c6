"""Video and photo sequences: frames by timestamp, steady masks, telemetry, and the way onto the ground."""
