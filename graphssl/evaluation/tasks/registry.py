"""The tasks, by the value of `task=` that chooses them."""

from graphssl.evaluation.tasks.base import Task
from graphssl.evaluation.tasks.labels import GraphTask, NodeTask
from graphssl.evaluation.tasks.links import LinkTask

TASKS: dict[str, type[Task]] = {task.name: task for task in (NodeTask, GraphTask, LinkTask)}
