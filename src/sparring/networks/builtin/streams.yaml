# A strategy game's scalars, units and planes, small enough for a CPU.
streams: {vector: 128, units: 48, layers: 1, channels: [16, 16, 32]}
