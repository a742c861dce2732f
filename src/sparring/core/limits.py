"""Every limit on input, in one place. Input past one is refused before anything is allocated."""

DOCUMENT_BYTES = 100_000  # a recipe or a network file
DOCUMENT_DEPTH = 20
DOCUMENT_VALUES = 10_000  # counted with aliases written out
COPIES = 1024
THREADS = 256
WORKERS = 128  # processes, of a game or of a comparison
ACTORS = 1000  # of Ape-X
PICTURE_SIDE = 512  # of an Atari observation
FRAME_STACK = 32
LINKS = 200
NAME = 80  # characters in the name of a link
NUMBERS = 50_000_000  # that one link gives for one observation
EXPERIMENT_BYTES = 5_000_000  # an RLSimion file
EXPERIMENT_NETWORKS = 100
PARAMETERS = 200_000_000  # of a network, or cells of a table
CHOICES = 10_000  # joint actions that a value is kept for, or flags of a mask
BATCH_SIZE = 65_536
N_STEP = 1000
ATOMS = 501
RUNS = 10_000  # of a comparison or a study
HEADS = 100
HANDS = 20_000  # that BAD supposes at a move
EPOCHS = 1000
EPISODES = 1_000_000  # of one evaluation
ENDLESS_EPISODE_STEPS = 10_000  # where evaluation cuts an episode of a game with no time limit
VIDEO_FRAMES = 5000
