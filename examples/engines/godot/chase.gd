# Steer a drone, which keeps its speed, onto a target. The action is continuous.
extends SceneTree


class Drone:
	const TIME_LIMIT = 50

	var random = RandomNumberGenerator.new()
	var to_target: Vector2
	var velocity: Vector2
	var steps: int

	func reset():
		to_target = Vector2(random.randf_range(0.3, 0.8), 0).rotated(random.randf() * TAU)
		velocity = Vector2.ZERO
		steps = 0

	func observe():
		var seen = to_target.clamped(1)
		return {"obs": [seen.x, seen.y, velocity.x, velocity.y]}

	func step(action):
		var before = to_target.length()
		velocity = 0.8 * velocity + 0.2 * Vector2(action.thrust[0], action.thrust[1])
		to_target -= 0.1 * velocity
		steps += 1
		var caught = to_target.length() < 0.08
		var truncated = steps == TIME_LIMIT and not caught
		return {
			"reward": before - to_target.length() + float(caught) - 0.01,
			"done": caught or truncated,
			"info": {"is_success": caught, "truncated": truncated},
		}


func _init():
	var drones = []
	for _n in 16:
		drones.append(Drone.new())
	var spaces = {
		"observation_space": {"obs": {"space": "box", "size": [4]}},
		"action_space": {"thrust": {"action_type": "continuous", "size": 2}},
	}
	preload("sparring.gd").new().serve(drones, spaces)
	quit()
