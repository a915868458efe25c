"""Front ends: they read other formats into the relay dialect."""
