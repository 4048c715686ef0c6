"""Files in general: reading what anyone may have sent, and writing whole or not at all."""
