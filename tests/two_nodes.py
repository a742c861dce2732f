"""A real Ray cluster of two nodes on loopback. A line on standard input kills the worker node."""

import os
import sys
from pathlib import Path

from sparring.algorithms.distributed.cluster import LOOPBACK, MANNERS

if __name__ == "__main__":
    home = Path(sys.argv[1])
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    os.environ.update(LOOPBACK | MANNERS, HOME=str(home))
    from ray.cluster_utils import Cluster

    impatient = {
        "health_check_initial_delay_ms": 5000,
        "health_check_period_ms": 500,
        "health_check_failure_threshold": 3,
    }
    cluster = Cluster(True, head_node_args={"include_dashboard": False, "_system_config": impatient})
    worker = cluster.add_node()
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(worker, allow_graceful=False)
    cluster.shutdown()
