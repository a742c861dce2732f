site_name: Sparring
site_description: Reinforcement learning for games, on the computer that you already have.
use_directory_urls: false  # so that site/index.html opens without a server
hooks: [docs/hooks.py]
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md]
exclude_docs: |
  hooks.py
  __pycache__
not_in_nav: source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

# The site loads nothing from other hosts, so it has no web fonts, and its equations are plain text.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.tabs]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_if_no_docstring: true
            separate_signature: true
            show_signature_annotations: true
            line_length: 80
            members_order: source
            merge_init_into_class: true
            docstring_style: null
            filters: ["!^_", "!^log$"]

nav:
  - Start:
      - index.md
      - quick-start.md
      - tutorial.md
      - guides/from-stable-baselines3.md
  - Guides:
      - guides/own-game.md
      - guides/game-engine.md
      - guides/two-players.md
      - guides/recorded-play.md
      - guides/experiments.md
      - guides/networks.md
      - guides/studio.md
      - guides/shipping.md
      - guides/changing-a-method.md
      - guides/game-plugin.md
      - guides/organising-a-competition.md
      - guides/entering-a-competition.md
  - Algorithms:
      - algorithms/README.md
      - algorithms/hyperparameters.md
      - By play:
          - algorithms/q-learning.md
          - algorithms/sarsa.md
          - algorithms/dqn.md
          - algorithms/rainbow.md
          - algorithms/pqn.md
          - algorithms/apex.md
          - algorithms/async-q.md
          - algorithms/ppo.md
          - algorithms/cfr.md
          - algorithms/ddpg.md
          - algorithms/td3.md
          - algorithms/sac.md
          - algorithms/alphazero.md
          - algorithms/bad.md
      - From a data set alone:
          - algorithms/bc.md
          - algorithms/iql.md
          - algorithms/oac.md
          - algorithms/eoac.md
          - algorithms/mzs.md
      - From demonstrations and play:
          - algorithms/bc-ppo.md
          - algorithms/dagger.md
          - algorithms/dqfd.md
          - algorithms/hdqfd.md
          - algorithms/options.md
          - algorithms/mlsh.md
          - algorithms/gail.md
          - algorithms/airl.md
          - algorithms/airl-sac.md
  - Games:
      - games/README.md
      - games/atari.md
      - games/boards.md
      - games/hanabi.md
      - games/crafter.md
      - games/minerl.md
      - games/strategy.md
      - games/skirmish.md
      - games/starcraft.md
  - Reference:
      - reference/commands.md
      - reference/recipes.md
      - reference/networks.md
      - reference/runs.md
      - reference/protocol.md
      - reference/scores.md
      - reference/data.md
      - reference/limits.md
      - reference/glossary.md
      - reference/python.md
      - reference/parts.md
      - reference/classes.md
  - benchmarks.md
  - Project:
      - api.md
      - changelog.md
      - contributing.md
