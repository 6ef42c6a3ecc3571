"""The tasks and their metrics, by name."""

from distpml.tasks.candidate_classes import CandidateClasses
from distpml.tasks.classes import Classes
from distpml.tasks.labels import Labels
from distpml.tasks.many_labels import ManyLabels
from distpml.tasks.numbers import Numbers
from distpml.tasks.survival import Survival
from distpml.tasks.task import Task

LABELS = Labels("labels")
CLASSES = Classes("classification")
NUMBERS = Numbers("regression")
CANDIDATE_CLASSES = CandidateClasses("classification from candidates")
MANY_LABELS = ManyLabels("labels")
SURVIVAL = Survival("survival")

TASKS: dict[str, Task] = {
    task.key: task for task in (LABELS, CLASSES, NUMBERS, CANDIDATE_CLASSES, MANY_LABELS, SURVIVAL)
}
METRICS = {metric.name: metric for task in TASKS.values() for metric in task.metrics}
