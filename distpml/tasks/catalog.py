"""The tasks and their metrics, by name."""

from distpml.tasks.candidate_classes import CandidateClasses
from distpml.tasks.classes import Classes
from distpml.tasks.labels import Labels
from distpml.tasks.numbers import Numbers
from distpml.tasks.task import Task

LABELS, CLASSES, NUMBERS = Labels("labels"), Classes("classification"), Numbers("regression")
CANDIDATE_CLASSES = CandidateClasses("classification from candidates")

TASKS: dict[str, Task] = {task: task for task in (LABELS, CLASSES, NUMBERS, CANDIDATE_CLASSES)}
METRICS = {metric.name: metric for task in TASKS.values() for metric in task.metrics}
