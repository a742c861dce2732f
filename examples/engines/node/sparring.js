// Connects a game in Node to Sparring. docs/reference/protocol.md describes the messages.
//
// Each agent has reset(seed), observe() and step(action). The last gives {reward, done, info}.
// An agent with illegal actions also has mask(), and one that runs out of time sets info.truncated.

const net = require("node:net");

function option(name, usual) {
  const given = process.argv.findLast((word) => word.startsWith(`--${name}=`));
  return given ? given.slice(name.length + 3) : usual;
}

function answer(message, agents, spaces) {
  const shown = (infos) => ({
    obs: agents.map((agent) => agent.observe()),
    info: agents.map((agent, n) => (agent.mask ? { ...infos[n], action_mask: agent.mask() } : (infos[n] ?? {}))),
  });
  if (message.type === "env_info") return { type: "env_info", n_agents: agents.length, ...spaces };
  if (message.type === "reset") {
    agents.forEach((agent, n) => agent.reset((message.seed ?? 0) + n));
    return { type: "reset", ...shown([]) };
  }
  if (message.type !== "action") return null;
  const steps = agents.map((agent, n) => agent.step(message.action[n]));
  const infos = steps.map(({ done, info }, n) => {
    if (!done) return {};
    const last = { ...info, final_obs: agents[n].observe() };
    agents[n].reset();
    return last;
  });
  return { type: "step", reward: steps.map((s) => s.reward), done: steps.map((s) => s.done), ...shown(infos) };
}

function serve(agents, spaces) {
  const socket = net.connect({ host: "127.0.0.1", port: Number(option("port", 11008)), noDelay: true });
  let unread = Buffer.alloc(0);
  socket.on("data", (bytes) => {
    unread = Buffer.concat([unread, bytes]);
    while (unread.length >= 4 && unread.length >= 4 + unread.readUInt32LE()) {
      const end = 4 + unread.readUInt32LE();
      const message = JSON.parse(unread.toString("utf8", 4, end));
      unread = unread.subarray(end);
      if (message.type === "close") return socket.destroy();
      const reply = answer(message, agents, spaces);
      if (!reply) continue;
      const framed = Buffer.from(`0000${JSON.stringify(reply)}`);
      framed.writeUInt32LE(framed.length - 4);
      socket.write(framed);
    }
  });
}

module.exports = { option, serve };
