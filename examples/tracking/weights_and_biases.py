"""Log a run to Weights & Biases. It needs `pip install wandb`.

It works offline, into the folder wandb/. Upload that with `wandb sync`, or leave out the mode.
"""

import wandb

import sparring

with wandb.init(project="sparring", mode="offline") as tracked:

    def track(event):
        if event.kind == "start":
            tracked.config.update(event.recipe.document())
        if event.kind == "metrics":
            tracked.log(event.metrics, step=int(event.metrics["step"]))

    run = sparring.train(env="CartPole-v1", steps=5000, callback=track)
    tracked.summary.update(run.report())
print(run)
