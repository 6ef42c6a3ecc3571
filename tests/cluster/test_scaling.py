"""Each config, as Ray's own autoscaler reads it: do waiting folds bring workers?"""

import copy
from unittest.mock import patch

import pytest
import yaml
from ray.autoscaler._private.node_provider_availability_tracker import NodeAvailabilitySummary
from ray.autoscaler._private.resource_demand_scheduler import ResourceDemandScheduler
from ray.autoscaler._private.util import prepare_config

from tests.cluster.hosts import ROOT
from tests.cluster.test_configs import edited

# What EC2 says of the machines that aws.yaml names.
EC2 = [
    {"InstanceType": name, "VCpuInfo": {"DefaultVCpus": cpus}, "MemoryInfo": {"SizeInMiB": 32768}}
    for name, cpus in (("m6i.2xlarge", 8), ("c6i.4xlarge", 16))
]


def as_the_autoscaler_has_it(kind, folder, *edit):
    if kind == "kuberay":
        from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

        spec = yaml.safe_load((ROOT / "cluster/kuberay.yaml").read_text())["spec"]["rayClusterSpec"]
        return _derive_autoscaling_config_from_ray_cr(
            {"metadata": {"name": "a", "namespace": "b"}, "spec": spec}
        )
    edited(folder, kind, *edit)
    config = prepare_config(yaml.safe_load((folder / "config.yaml").read_text()))
    if kind == "aws":
        from ray.autoscaler._private.aws import node_provider

        with patch.object(node_provider, "list_ec2_instances", return_value=EC2):
            return node_provider.AWSNodeProvider.fillout_available_node_types_resources(config)
    return config


class OnlyAHead:
    def __init__(self, kind):
        self.tags = {"ray-node-type": "head", "ray-user-node-type": kind, "ray-node-status": "up-to-date"}

    def node_tags(self, node):
        return self.tags

    def internal_ip(self, node):
        return node


def launched(config, folds):
    head, kinds = config["head_node_type"], copy.deepcopy(config["available_node_types"])
    scheduler = ResourceDemandScheduler(OnlyAHead(head), kinds, config["max_workers"], head, 100)
    none = NodeAvailabilitySummary({})
    return sum(scheduler.get_nodes_to_launch(["head"], {}, folds, {"head": {}}, [], {}, [], none)[0].values())


@pytest.mark.parametrize(("kind", "cpus"), [("aws", 16), ("gcp", 16), ("kuberay", 8)])
def test_workers_come_for_the_cpus_and_the_memory_that_folds_wait_for(tmp_path, kind, cpus):
    config = as_the_autoscaler_has_it(kind, tmp_path)
    assert launched(config, []) == 0
    assert launched(config, [{"CPU": 1}] * (cpus + 1)) == 2
    assert launched(config, [{"CPU": 1, "memory": 4e9}]) == 1
    assert launched(config, [{"CPU": 1, "memory": 8e9}] * cpus) > 2
    assert launched(config, [{"CPU": 1}] * 1000) == 8


def test_without_its_memory_a_kind_of_worker_never_comes(tmp_path):
    config = as_the_autoscaler_has_it("gcp", tmp_path, ", memory: *worker_memory", "")
    assert launched(config, [{"CPU": 1, "memory": 4e9}]) == 0


def test_the_users_own_machines_all_start_at_once(tmp_path):
    assert launched(as_the_autoscaler_has_it("ssh", tmp_path, "[EDIT-ME]", "[a, b]"), []) == 2
