"""`graphssl.compare`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

from graphssl.api.reporting import write_report
from graphssl.config.keywords import CompareKeywords, Names, PathLike, Task
from graphssl.config.study import StudyRequest
from graphssl.errors import Interrupted
from graphssl.report.curves import require_tensorboard
from graphssl.report.publishing import require_room
from graphssl.study.comparing import run_study
from graphssl.study.design import design_study
from graphssl.study.results import Study


def compare(
    data: Any = None,
    methods: Names | None = None,
    *,
    out: PathLike,
    nodes: Any = None,
    label: Names | None = None,
    task: Task | None = None,
    mode: Literal["linear", "full"] | None = None,
    metric: str | None = None,
    split: str | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    epochs: int | None = None,
    budgets: int | Sequence[int] | None = None,
    config: PathLike | None = None,
    resume: bool = False,
    tensorboard: bool = False,
    on_progress: Callable[[int, int, str], None] | None = None,
    **settings: Unpack[CompareKeywords],
) -> Study:
    """Pretrain with several methods and seeds, rank them on validation data, and test the best against baselines.

    A setting that is left out, or is `None`, comes from `config`, or else from each method's own defaults.

    Args:
        data: Anything that `graphssl.load_data` takes. Default: the built-in digits.
        methods: Names as for `graphssl.pretrain`. Default: four that suit the data.
        out: A folder for the runs, their scores and `report.html`.
        nodes: A table with a row for each node: its id, features and label. It is a path or a pandas frame.
        label: The columns to predict.
        task: What the methods are ranked by. Default: the labels or, without any, held-out links.
        mode: "linear" (the default) scores frozen encoders, and "full" fine-tunes them.
        metric: The metric that ranks and scores, as for `graphssl.finetune`.
        split: How labels or links are split, as for `graphssl.finetune`.
        seed: The first seed. Default: 0.
        seeds: The number of repeats, each with its own pretraining and random split. Default: 3.
        epochs: The most passes over the data in each pretraining.
        budgets: The numbers of labels to score with, for training and validation together. Default: up to four
            of 20, 60, 200, 600 and 2000.
        config: A YAML file of settings, such as the `config.yaml` of an earlier study.
        resume: Go on with the study in `out`, perhaps with other methods, seeds or budgets.
        tensorboard: Also write the training curves for TensorBoard.
        on_progress: Called with the number of runs done, their total, and what is being worked on.
        **settings: Any other flag of `graphssl compare`, with underscores for dashes, such as `no_scratch=True`.

    Returns:
        The study, which prints as tables and a verdict. `best` names the best method, `checkpoint` is the folder
        of its best run, and `failures` lists any runs that failed.

    Raises:
        InputError: The data or a setting cannot be used, `out` already holds a run, or every run failed.

    Example:
        ```python
        study = graphssl.compare("cora", ["dgi", "cca-ssg"], out="study", seeds=2)
        encoder = graphssl.load(study.checkpoint)
        ```
    """
    named = {
        "methods": methods,
        "nodes": nodes,
        "label": label,
        "task": task,
        "mode": mode,
        "metric": metric,
        "split": split,
        "seed": seed,
        "seeds": seeds,
        "epochs": epochs,
        "budgets": budgets,
    }
    folder, request = Path(out).expanduser(), StudyRequest.parse({**named, **settings}, config)
    if tensorboard:
        require_tensorboard()
    if resume:  # A new study refuses a folder with any file of a report.
        require_room(folder, "Move it out of the study's folder.")
    design = design_study(data, request, folder, resume)
    study = run_study(design, folder, resume, on_progress)
    try:
        write_report(folder, design.data, tensorboard=tensorboard)
    except KeyboardInterrupt:
        command = ["report", str(folder), *(["--tensorboard"] if tensorboard else [])]
        call = "" if design.data.source else f"graphssl.write_report({str(folder)!r}, data)"
        raise Interrupted("The study is saved, but not its report.", command=command, call=call) from None
    return study
