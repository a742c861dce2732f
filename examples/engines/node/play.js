// The shipped bot: it plays one episode from an export, with no Python. Run `npm install` here first.
//
//     node play.js --model=cartpole.onnx

const fs = require("node:fs");
const ort = require("onnxruntime-web");
const { CartPole } = require("./cartpole.js");
const { option } = require("./sparring.js");

async function play() {
  ort.env.wasm.numThreads = 1;
  const model = await ort.InferenceSession.create(fs.readFileSync(option("model", "cartpole.onnx")));
  const row = (numbers) => new ort.Tensor("float32", numbers, [1, numbers.length]);
  const width = (name) => model.inputMetadata.find((input) => input.name === name)?.shape[1];
  const [game, moves] = [new CartPole(), []];
  game.reset(Number(option("seed", 0)));
  let memory = width("memory") && row(new Float32Array(width("memory")));
  for (let done = false; !done; ) {
    const inputs = { "observation.obs": row(game.observe().obs) };
    if (memory) inputs.memory = memory;
    if (width("random")) inputs.random = row(Array.from({ length: width("random") }, Math.random));
    const outputs = await model.run(inputs);
    memory = outputs.next_memory;
    moves.push(Number(outputs["action.push"].data[0]));
    ({ done } = game.step({ push: moves.at(-1) }));
  }
  console.log(JSON.stringify({ score: moves.length, moves: moves.join("") }));
}

play();
