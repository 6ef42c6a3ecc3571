import re
import tomllib
from unittest.mock import MagicMock

import pytest
import yaml
from packaging.specifiers import SpecifierSet

from distpml.errors import InputError
from distpml.launch.config import check, read_config, read_settings
from distpml.runtime.ray_command import within_the_cluster
from tests.cluster.hosts import ROOT

CLIENTS = {"ssh": "yaml", "aws": "botocore", "gcp": "googleapiclient"}
# KubeRay's own keys that the config uses, by its API reference. Pods are checked against Kubernetes' client.
RAY_JOB = {
    "entrypoint",
    "rayClusterSpec",
    "backoffLimit",
    "shutdownAfterJobFinishes",
    "ttlSecondsAfterFinished",
}
RAY_CLUSTER = {"rayVersion", "authOptions", "enableInTreeAutoscaling", "autoscalerOptions"}
GROUP = {"groupName", "replicas", "minReplicas", "maxReplicas", "rayStartParams", "template"}


def edited(folder, kind, old="", new=""):
    pytest.importorskip(CLIENTS[kind])
    text = (ROOT / f"cluster/{kind}.yaml").read_text()
    assert old in text
    (folder / "key").touch()
    text = text.replace(old, new).replace("EDIT-ME", "mine").replace("~/.ssh/distpml", str(folder / "key"))
    (folder / "config.yaml").write_text(text)
    return read_config(folder / "config.yaml")


@pytest.mark.parametrize("kind", CLIENTS)
def test_a_shipped_config_passes_and_starts_ray_like_the_one_that_is_run(tmp_path, kind):
    config = edited(tmp_path, kind)
    check(config)
    ssh = yaml.safe_load((ROOT / "cluster/ssh.yaml").read_text())
    for key in ("auth_mode", "file_mounts", "head_start_ray_commands", "worker_start_ray_commands"):
        assert config.document[key] == ssh[key]
    assert config.document["setup_commands"][-1] == ssh["setup_commands"][-1]
    assert config.least_workers == (kind == "ssh")


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("ssh", "worker_ips", "workers_ips"),
        ("ssh", "ssh_user", "ssh_usr"),
        ("ssh", "libraries", "librarys"),
        ("aws", "cache_stopped_nodes", "cache_stoped_nodes"),
        ("aws", "idle_timeout_minutes", "idle_timeout_mins"),
        ("aws", "InstanceMarketOptions", "InstanceMarketOption"),
        ("aws", "VolumeSize", "VolumSize"),
        ("gcp", "diskSizeGb", "diskSizeGB"),
        ("gcp", "SPOT", "SPOTT"),
    ],
)
def test_a_misspelt_key_is_named(tmp_path, kind, old, new):
    with pytest.raises(InputError, match=new):
        check(edited(tmp_path, kind, old, new))


@pytest.mark.parametrize(
    ("kind", "keys", "gaps"),
    [
        ("aws", ["SecurityGroupIds", "IamInstanceProfile"], 3),
        ("gcp", ["networkInterfaces", "serviceAccounts", "ssh_private_key"], 4),
    ],
)
def test_a_config_that_leaves_its_access_to_ray_is_refused_with_every_gap(tmp_path, kind, keys, gaps):
    config = edited(tmp_path, kind)
    document = yaml.safe_load(config.path.read_text())
    parts = [document["auth"], *(node["node_config"] for node in document["available_node_types"].values())]
    for part in parts:
        for key in keys:
            part.pop(key, None)
    config.path.write_text(yaml.safe_dump(document))
    with pytest.raises(InputError) as error:
        check(read_config(config.path))
    assert all(key in str(error.value) for key in keys) and str(error.value).count("\n- ") == gaps


def test_rays_launcher_makes_no_role_and_opens_no_port_on_aws(tmp_path, monkeypatch):
    document = yaml.safe_load(edited(tmp_path, "aws").path.read_text())
    from ray.autoscaler._private.aws import config as aws

    services = {"ec2": MagicMock()}  # asking for IAM would raise
    subnet = MagicMock(subnet_id="subnet", vpc_id="vpc", state="available")
    services["ec2"].subnets.all.return_value = [subnet]
    services["ec2"].security_groups.filter.return_value = [MagicMock(vpc_id="vpc")]
    services["ec2"].create_key_pair.return_value.key_material = "key"
    monkeypatch.setattr(aws, "_resource", lambda name, config: services[name])
    monkeypatch.setenv("HOME", str(tmp_path))
    resolved = aws.bootstrap_aws(document)
    assert resolved["head_node"] == {} and resolved["auth"]["ssh_private_key"].endswith("distpml.pem")
    for node in resolved["available_node_types"].values():
        assert node["node_config"]["SecurityGroupIds"] == ["mine"]
    assert not services["ec2"].meta.client.mock_calls


def test_rays_launcher_makes_no_account_or_key_and_picks_no_network_on_gcp(tmp_path, monkeypatch):
    document = yaml.safe_load(edited(tmp_path, "gcp").path.read_text())
    from ray.autoscaler._private.gcp import config as gcp

    projects, iam, compute = MagicMock(), MagicMock(), MagicMock()
    projects.projects().get().execute.return_value = {"lifecycleState": "ACTIVE", "projectId": "mine"}
    monkeypatch.setattr(
        gcp, "construct_clients_from_provider_config", lambda _: (projects, iam, compute, None)
    )
    with within_the_cluster():
        resolved = gcp.bootstrap_gcp(document)
    assert resolved["available_node_types"] == document["available_node_types"]
    assert not (iam.mock_calls or compute.mock_calls or projects.projects().setIamPolicy.called)
    gcp.bootstrap_gcp(document)  # as a plain `ray up` does
    assert (
        "roles/compute.admin" in gcp.DEFAULT_SERVICE_ACCOUNT_ROLES and projects.projects().setIamPolicy.called
    )


def test_an_unedited_config_is_refused():
    with pytest.raises(InputError, match="line 5: put a value of your own"):
        read_config(ROOT / "cluster/ssh.yaml")


def test_settings_are_read_literally_and_never_quoted_back(tmp_path):
    file = tmp_path / "stores.env"
    file.write_text("# stores\nexport A='x y'\nB=p$w&d=#1\n")
    assert read_settings(file) == {"A": "x y", "B": "p$w&d=#1"}
    file.write_text("postgresql://ada:hunter2@db")
    with pytest.raises(InputError, match="line 1") as error:
        read_settings(file)
    assert "hunter2" not in str(error.value)


def unknown_keys(given, kept):
    """The client drops a key that its model lacks."""
    if isinstance(given, list):
        return [key for pair in zip(given, kept, strict=True) for key in unknown_keys(*pair)]
    if not isinstance(given, dict):
        return []
    return [bad for key in given for bad in (unknown_keys(given[key], kept[key]) if key in kept else [key])]


def test_the_ray_job_has_only_known_keys_and_the_ray_that_distpml_needs():
    client = pytest.importorskip("kubernetes.client")

    def faults(template):
        return unknown_keys(template, client.V1PodTemplateSpec.from_dict(template).model_dump(by_alias=True))

    job = yaml.safe_load((ROOT / "cluster/kuberay.yaml").read_text())["spec"]
    cluster = job["rayClusterSpec"]
    groups = [cluster.pop("headGroupSpec"), *cluster.pop("workerGroupSpecs")]
    assert set(job) <= RAY_JOB and set(cluster) <= RAY_CLUSTER
    for group in groups:
        assert set(group) <= GROUP and not faults(group["template"])
    assert faults({"spec": {"containers": [{"name": "a", "imag": "b"}]}}) == ["imag"]
    needs = " ".join(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    assert cluster["rayVersion"] in SpecifierSet(re.search(r"ray\[data,tune\](\S+)", needs)[1])
