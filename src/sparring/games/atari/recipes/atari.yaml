# The default for any Atari game: DQN's defaults for large pictures. Name your game with --env.
env:
  id: ALE/Pong-v5
  preprocessing: {height: 80, width: 64, frame_stack: 3}
algo:
  name: dqn
  end_at_lost_life: true
  eval_epsilon: 0.001  # without it, a game that waits for a button may wait for ever
steps: 1e5
threads: 1  # the emulator and the target network keep a second core busy, and more were slower on two
