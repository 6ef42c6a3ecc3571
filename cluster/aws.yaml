# AWS: a head that runs no folds, and spot workers that come and go with the work.
# Start it with `distpml cluster up FILE`, with your AWS credentials in place.
cluster_name: distpml
max_workers: &max_workers 8
metadata:
  values:
    - &region us-west-2
    - &image EDIT-ME  # the id of an Ubuntu 24.04 x86-64 image in that region: ami-...
    # docs/how-to/clouds.md has the commands that make these two.
    - &group EDIT-ME  # a security group that admits its own members, and SSH from your address alone: sg-...
    - &profile EDIT-ME  # the name of an instance profile that may start and end this cluster's machines alone
    - &head m6i.2xlarge
    - &worker c6i.4xlarge
  libraries: []          # what your own estimators need, such as [xgboost], in the versions installed here
  mlflow_settings: null  # a file that moves MLflow to PostgreSQL and S3; see docs/how-to/cluster.md

# Nothing below needs editing.
provider:
  type: aws
  region: *region
  cache_stopped_nodes: false  # or stopped machines would keep their disks, and their cost
  key_pair: {key_name: distpml}  # the head gets a copy, so not the key that Ray's other clusters share
auth:
  ssh_user: ubuntu
upscaling_speed: 2.0
idle_timeout_minutes: 5
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    max_workers: 0
    node_config:
      InstanceType: *head
      ImageId: *image
      SecurityGroupIds: [*group]
      IamInstanceProfile: {Name: *profile}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 100, VolumeType: gp3}}
  worker:
    resources: {}  # Ray looks them up
    min_workers: 0
    max_workers: *max_workers
    node_config:
      InstanceType: *worker
      ImageId: *image
      SecurityGroupIds: [*group]
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 50, VolumeType: gp3}}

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
