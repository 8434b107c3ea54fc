"""Out-of-fold predictions as a data frame."""

import numpy as np
import pandas as pd

from outshine.results.model import class_labels
from outshine.results.study import Study


def prediction_frame(study: Study) -> pd.DataFrame | None:
    """One row for each that was scored, under its position in the table, from 0.

    Several targets stand one below the other.
    """
    if study.by_target:
        frames = {name: prediction_frame(own) for name, own in study.by_target.items()}
        if all(frame is None for frame in frames.values()):
            return None
        return pd.concat(frames, names=["target"]).reset_index("target")
    if study.validation is None or (found := study.validation.predictions) is None:
        return None
    frame = pd.DataFrame(index=pd.Index(found.rows, name="row"))
    if found.row_names:
        frame["name"] = found.row_names
    frame["fold"], frame["observed"] = found.folds + 1, found.observed
    if found.events is not None:
        frame["event"] = found.events
    if not study.classes:
        return frame.assign(prediction=found.predicted[:, 0])
    labels = class_labels(study.classes)
    shares = {f"probability_{label}": found.predicted[:, k] for k, label in enumerate(labels)}
    return frame.assign(
        observed=labels[found.observed.astype(np.intp)],
        prediction=labels[found.predicted.argmax(axis=1)],
        **shares,
    )
