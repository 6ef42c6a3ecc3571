"""A cloud for Ray's launcher, with one head that was made from another config. It can only delete that."""

from pathlib import Path

from ray.autoscaler.node_provider import NodeProvider


class FileCloud(NodeProvider):
    def non_terminated_nodes(self, tag_filters):
        return ["head"] if Path("head").exists() else []

    def node_tags(self, node_id):
        return {"ray-launch-config": "another", "ray-user-node-type": "head"}

    def terminate_node(self, node_id):
        Path("head").unlink()
        raise SystemExit(1)
