// Balance a pole on a cart (Barto, Sutton and Anderson 1983), by the rules of Gymnasium's CartPole-v1.

const { option, serve } = require("./sparring.js");

const [GRAVITY, MASS, POLE_MASS, HALF_LENGTH, FORCE, TICK] = [9.8, 1.1, 0.1, 0.5, 10, 0.02];
const [EDGE, FALLEN, TIME_LIMIT] = [2.4, (12 * Math.PI) / 180, 500];

class CartPole {
  // Without a seed, the random numbers go on from the last episode.
  reset(seed) {
    if (seed !== undefined) this.randomState = Math.imul(seed, 0x9e3779b1);
    [this.x, this.speed, this.angle, this.spin] = [0, 0, 0, 0].map(() => (this.random() - 0.5) / 10);
    this.steps = 0;
  }

  random() {
    this.randomState = (Math.imul(this.randomState, 1664525) + 1013904223) >>> 0;
    return this.randomState / 2 ** 32;
  }

  observe() {
    return { obs: [this.x / EDGE, this.speed / 4, this.angle / FALLEN, this.spin / 4] };
  }

  step({ push }) {
    const [sin, cos] = [Math.sin(this.angle), Math.cos(this.angle)];
    const shove = ((push ? FORCE : -FORCE) + POLE_MASS * HALF_LENGTH * this.spin ** 2 * sin) / MASS;
    const turning = (GRAVITY * sin - cos * shove) / (HALF_LENGTH * (4 / 3 - (POLE_MASS * cos ** 2) / MASS));
    this.x += TICK * this.speed;
    this.speed += TICK * (shove - (POLE_MASS * HALF_LENGTH * turning * cos) / MASS);
    this.angle += TICK * this.spin;
    this.spin += TICK * turning;
    const lost = Math.abs(this.x) > EDGE || Math.abs(this.angle) > FALLEN;
    const truncated = !lost && ++this.steps >= TIME_LIMIT;
    return { reward: 1, done: lost || truncated, info: { truncated, is_success: truncated } };
  }
}

if (require.main === module) {
  serve(
    Array.from({ length: Number(option("agents", 64)) }, () => new CartPole()),
    {
      observation_space: { obs: { space: "box", size: [4] } },
      action_space: { push: { action_type: "discrete", size: 2 } },
    },
  );
}

module.exports = { CartPole };
