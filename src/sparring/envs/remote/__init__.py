"""A game in another process, which speaks the protocol of Godot RL Agents over a socket."""
