"""A game at the other end of the socket, in a thread. As a script, it is one in a process of its own."""

import json
import socket
import sys
import threading
import time
from contextlib import suppress

SPACES = {
    "observation_space": {"obs": {"space": "box", "size": [2]}},
    "action_space": {"say": {"action_type": "discrete", "size": 2}},
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def framed(message):
    content = message if isinstance(message, bytes) else json.dumps(message).encode()
    return len(content).to_bytes(4, "little") + content


class Parrot:
    """Each agent is paid for saying the bit that it sees, for three steps."""

    def __init__(self, agents=2):
        self.agents, self.steps, self.heard = agents, 0, []

    def __call__(self, message):
        self.heard.append(message)
        if message["type"] == "env_info":
            return {"type": "env_info", "n_agents": self.agents, **SPACES}
        if message["type"] == "reset":
            self.age = 0
            return {"type": "reset", "obs": self.shown()}
        if message["type"] == "action":
            reward = [float(each["say"] == self.age % 2) for each in message["action"]]
            self.age, self.steps = (self.age + 1) % 3, self.steps + 1
            return {
                "type": "step",
                "obs": self.shown(),
                "reward": reward,
                "done": [not self.age] * self.agents,
            }
        return None

    def shown(self):
        return [{"obs": [self.age % 2, self.age / 4]} for _ in range(self.agents)]


def serve(port, answer):
    """An answer in bytes is sent as it is. A ConnectionError closes the socket."""
    for _ in range(3000):
        with suppress(ConnectionRefusedError):
            line = socket.create_connection(("127.0.0.1", port))
            break
        time.sleep(0.01)
    with suppress(ConnectionError), line, line.makefile("rb") as incoming:
        while length := int.from_bytes(incoming.read(4), "little"):
            if (reply := answer(json.loads(incoming.read(length)))) is not None:
                line.sendall(reply if isinstance(reply, bytes) else framed(reply))


def started(answer, port=None):
    """Its id."""
    threading.Thread(target=serve, args=(port := port or free_port(), answer), daemon=True).start()
    return f"remote/{port}"


if __name__ == "__main__":
    given = dict(word[2:].split("=") for word in sys.argv[1:])
    with open("started.txt", "a") as notes:  # noqa: PTH123
        print(json.dumps(given), file=notes)
    serve(int(given["port"]), Parrot(int(given.get("agents", 2))))
