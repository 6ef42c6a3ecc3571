# One search on Kubernetes, with KubeRay 1.6 or later. Start it with `kubectl apply -f FILE`.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: distpml
  annotations:
    distpml/image: &image EDIT-ME  # built from the bundle: see docs/how-to/cluster.md
    distpml/claim: &claim EDIT-ME  # a PersistentVolumeClaim that holds the data; results go there too
spec:
  entrypoint: distpml search /work/EDIT-ME.csv --labels tags --time 2h --address auto --out /work/runs/first
  rayClusterSpec:
    workerGroupSpecs:
      - maxReplicas: 8
        # Nothing below needs editing, but for the pods' sizes.
        minReplicas: 0
        replicas: 0
        groupName: workers
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                resources:
                  requests: &worker {cpu: "8", memory: 16Gi}
                  limits: *worker
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {idleTimeoutSeconds: 300}
    headGroupSpec:
      # The operator reaches the dashboard over the pod network, so there it is guarded by the token alone.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: *image
              env:
                - {name: MLFLOW_TRACKING_URI, value: "http://127.0.0.1:5000"}
              resources:
                requests: &head {cpu: "4", memory: 16Gi}
                limits: *head
              volumeMounts: &mounts
                - {name: work, mountPath: /work}
            - name: mlflow
              image: *image
              command: [mlflow, server, --host, 127.0.0.1, --port, "5000", --workers, "1"]
              envFrom:
                - secretRef: {name: distpml-mlflow, optional: true}  # for PostgreSQL and S3
              workingDir: /work  # without that secret, mlflow.db and mlartifacts/ are made here
              env:
                - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}
              resources:
                requests: {cpu: 500m, memory: 1Gi}
              volumeMounts: *mounts
          volumes:
            - name: work
              persistentVolumeClaim: {claimName: *claim}
  backoffLimit: 2  # a lost head gets a new cluster, where the search resumes
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 3600  # time to browse MLflow and copy the run folder
