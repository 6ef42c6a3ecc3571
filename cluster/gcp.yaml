# Google Cloud: a head that runs no folds, and spot workers that come and go with the work.
# Start it with `distpml cluster up FILE`, after `gcloud auth application-default login`.
cluster_name: distpml
max_workers: &max_workers 8
provider:
  type: gcp
  project_id: EDIT-ME
  region: us-west1
  availability_zone: us-west1-a
metadata:
  values:
    # docs/how-to/clouds.md has the commands that make these three.
    - &subnet regions/us-west1/subnetworks/EDIT-ME  # its firewall admits itself, and SSH from your address alone
    - &account EDIT-ME  # the e-mail of a service account that may start and end this cluster's machines alone
    - &key ubuntu:EDIT-ME  # the line in ~/.ssh/distpml.pub
    - &head n2-standard-8
    - &worker n2-standard-16
    - &worker_cpus 16  # of that machine type; Ray looks up neither this nor the next
    - &worker_memory 44000000000  # bytes for folds: about two thirds of the machine's
  libraries: []          # what your own estimators need, such as [xgboost], in the versions installed here
  mlflow_settings: null  # a file that moves MLflow to PostgreSQL and S3; see docs/how-to/cluster.md

# Nothing below needs editing.
auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/distpml  # no passphrase; it is copied to the head, which logs in to the workers
upscaling_speed: 2.0
idle_timeout_minutes: 5
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    max_workers: 0
    node_config:
      machineType: *head
      serviceAccounts:
        - {email: *account, scopes: ["https://www.googleapis.com/auth/cloud-platform"]}
      networkInterfaces: &network
        - subnetwork: *subnet
          accessConfigs: [{name: External NAT, type: ONE_TO_ONE_NAT}]  # for SSH, and to install libraries
      metadata: &login
        items:
          - {key: ssh-keys, value: *key}
          - {key: block-project-ssh-keys, value: "true"}
      disks:
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams:
            diskSizeGb: 100
            sourceImage: &image projects/ubuntu-os-cloud/global/images/family/ubuntu-2404-lts-amd64
  worker:
    resources: {CPU: *worker_cpus, memory: *worker_memory}
    min_workers: 0
    max_workers: *max_workers
    node_config:
      machineType: *worker
      networkInterfaces: *network
      metadata: *login
      scheduling: {provisioningModel: SPOT, instanceTerminationAction: DELETE}
      disks:
        - boot: true
          autoDelete: true
          type: PERSISTENT
          initializeParams: {diskSizeGb: 50, sourceImage: *image}

auth_mode: token
file_mounts:
  ~/distpml/bundle: ~/.distpml/bundle  # written by `distpml cluster up`
setup_commands:
  - cloud-init status --wait >/dev/null || true
  - python3 -c "import ensurepip" || (sudo apt-get -qq update && sudo apt-get -qq -o DPkg::Lock::Timeout=300 install python3-venv)
  - sh ~/distpml/bundle/node.sh install
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - sh ~/distpml/bundle/node.sh stop
  - sh ~/distpml/bundle/node.sh mlflow
  - >-
    sh ~/distpml/bundle/node.sh ray start --head --num-cpus=0 --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
  - sh ~/distpml/bundle/node.sh resume
worker_start_ray_commands:
  - sh ~/distpml/bundle/node.sh stop
  - sh ~/distpml/bundle/node.sh ray start --address=$RAY_HEAD_IP:6379
