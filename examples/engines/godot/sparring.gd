# Connects a game in Godot 3 to Sparring. docs/reference/protocol.md describes the messages.
#
# Each agent has reset(), observe(), step(action) and a RandomNumberGenerator called random.
# step gives {reward, done, info}. An agent with illegal actions also has mask().
extends Reference

var stream = StreamPeerTCP.new()


# Returns when training ends.
func serve(agents, spaces):
	var port = 11008
	for word in OS.get_cmdline_args():
		if word.begins_with("--port="):
			port = int(word.trim_prefix("--port="))
	stream.connect_to_host("127.0.0.1", port)
	while stream.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		OS.delay_msec(1)
	stream.set_no_delay(true)
	while stream.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		var message = parse_json(stream.get_utf8_string())
		if not message or message.type == "close":
			return
		match message.type:
			"env_info":
				send({"type": "env_info", "n_agents": agents.size()}, spaces)
			"reset":
				reset(agents, int(message.get("seed", 0)))
			"action":
				step(agents, message.action)


func reset(agents, first_seed):
	var infos = []
	for n in agents.size():
		agents[n].random.seed = hash([first_seed, n])
		agents[n].reset()
		infos.append({})
	send({"type": "reset"}, shown(agents, infos))


func step(agents, actions):
	var reply = {"type": "step", "reward": [], "done": []}
	var infos = []
	for n in agents.size():
		var result = agents[n].step(actions[n])
		reply.reward.append(result.reward)
		reply.done.append(result.done)
		infos.append(result.info)
		if result.done:
			result.info.final_obs = agents[n].observe()
			agents[n].reset()
	send(reply, shown(agents, infos))


func shown(agents, infos):
	var seen = []
	for n in agents.size():
		seen.append(agents[n].observe())
		if agents[n].has_method("mask"):
			infos[n].action_mask = agents[n].mask()
	return {"obs": seen, "info": infos}


func send(message, more):
	for key in more:
		message[key] = more[key]
	stream.put_utf8_string(to_json(message))
