# The network crafter with twice the filters. It pays where data never runs out, as under DAgger.
optimizer: muon
inputs:
  view: {reads: observation.pixels, crop: {bottom: 15, right: 1}}  # 9×7 tiles of 7 pixels
  inventory: observation.inventory
  vitals: observation.vitals
chains:
  needs:
    from: inventory
    links: [{type: merge, with: vitals}, {type: dense, units: 128, activation: relu}]
  shift:
    from: needs
    links: [{type: dense, units: 64}, {type: reshape, shape: [64, 1, 1]}]
  tiles:
    from: view
    links:
      - {type: conv2d, filters: 64, kernel: 7, stride: 7, bias: false}
      - &settle {type: batch_norm, activation: relu}
      - {type: conv2d, filters: 64, kernel: 1, bias: false}
      - {type: batch_norm}
      - {type: merge, mode: add, with: shift, activation: relu}
      - {type: conv2d, filters: 64, kernel: 3, bias: false}
      - *settle
  block:
    from: tiles
    links:
      - &convolve {type: conv2d, filters: 64, kernel: 3, padding: same, bias: false}
      - *settle
      - *convolve
      - {type: batch_norm}
      - {type: merge, mode: add, with: tiles, activation: relu}
  summary:
    from: block
    links: [flatten, {type: merge, with: needs}, {type: dense, units: 256}, &norm {type: layer_norm, activation: relu}]
  thought:
    from: summary
    links: [{type: dense, units: 256}, {type: merge, mode: add, with: summary}, *norm]
