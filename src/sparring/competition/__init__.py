"""A fair competition: rules, metered games, isolated entries and a leaderboard."""
