# Your own Linux machines, over SSH. Start them with `distpml cluster up FILE`.
cluster_name: distpml
provider:
  type: local
  head_ip: EDIT-ME        # an address that this machine and the workers can reach
  worker_ips: [EDIT-ME]
auth:
  ssh_user: EDIT-ME       # the same on every machine
  ssh_private_key: ~/.ssh/distpml  # no passphrase; it is copied to the head, which logs in to the workers
metadata:
  libraries: []          # what your own estimators need, such as [xgboost], in the versions installed here
  mlflow_settings: null  # a file that moves MLflow to PostgreSQL and S3; see docs/how-to/cluster.md

# Nothing below needs editing. To let the head run folds too, raise its --num-cpus.
auth_mode: token
file_mounts:
  ~/distpml/bundle: ~/.distpml/bundle  # written by `distpml cluster up`
setup_commands:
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
