"""Refuses a cloud's config that leaves to Ray who may reach its machines, and what they may do."""

from collections.abc import Iterator, Mapping
from typing import Any

from distpml.errors import InputError

# The keys of a node_config, of which one must be there, and what Ray does in their absence.
_OF_EVERY_NODE = {
    "aws": (("SecurityGroupIds", "NetworkInterfaces"), "open SSH to the whole internet"),
    "gcp": (("networkInterfaces",), "take any network; the default one has SSH open to the whole internet"),
}
_OF_THE_HEAD = {
    "aws": (("IamInstanceProfile",), "give the head full access to EC2 and S3"),
    "gcp": (("serviceAccounts",), "give the head every machine and bucket of the project"),
}


def require_own_access(document: Mapping[str, Any]) -> None:
    gaps = "".join(f"\n- {gap}" for gap in _gaps(document))
    if gaps:
        raise InputError(
            f"this config leaves its access to Ray's defaults.{gaps}\n"
            f"`distpml cluster init {document['provider']['type']} NEW.yaml` writes one with these keys, and "
            "docs/how-to/clouds.md has the commands that make what they name."
        )


def _gaps(document: Mapping[str, Any]) -> Iterator[str]:
    cloud = document["provider"]["type"]
    nodes = document.get("available_node_types", {})
    head = document.get("head_node_type")
    if head not in nodes:
        yield "Without a head_node_type among available_node_types, Ray would start its own kinds of node."
    for name, node in nodes.items():
        needs = [_OF_EVERY_NODE[cloud], _OF_THE_HEAD[cloud]] if name == head else [_OF_EVERY_NODE[cloud]]
        for keys, default in needs:
            if not any(node["node_config"].get(key) for key in keys):
                yield f"Without {keys[0]} in the node_config of {name}, Ray would {default}."
    if cloud == "gcp" and not document.get("auth", {}).get("ssh_private_key"):
        yield "Without auth.ssh_private_key, Ray would give the head a key to every machine of the project."
