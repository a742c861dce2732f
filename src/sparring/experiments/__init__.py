"""Many runs at once: searching for settings, and comparing recipes."""
