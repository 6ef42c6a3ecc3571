"""The mirror of a study in MLflow, and model packaging. The only package that imports MLflow.

Only the driver's machine writes to MLflow: a worker on another node would create another SQLite file.
"""

import os

# MLflow reads these when it is imported. Without them it calls its makers.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
