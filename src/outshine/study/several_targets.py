"""One record for several targets: each one's own result, and the union of their selections."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from outshine.results.study import Shortlist, Study
from outshine.selectors.several_targets import union
from outshine.study.job import Job


def combine(jobs: Sequence[Job], studies: Sequence[Study]) -> Study:
    """The short list is the targets' lists joined. Scores, effects and models stay with each."""
    if len(studies) == 1:
        return studies[0]
    first, problem = studies[0], jobs[0].prepared.problem.with_covariates_as_columns()
    by_target = {study.target: study for study in studies}
    selections = {name: study.selection for name, study in by_target.items()}
    shortlist = first.shortlist
    if shortlist is not None:
        lists = [study.shortlist.entries for study in studies if study.shortlist]
        entries = {entry.name: entry for entries in lists[::-1] for entry in entries}
        names = dict.fromkeys(entry.name for entries in lists for entry in entries)
        shortlist = Shortlist(tuple(entries[name] for name in names), shortlist.metric)
    rows = [job.prepared.origin for job in jobs if job.prepared.origin is not None]
    return replace(
        first,
        target=", ".join(by_target),
        n_rows=len(np.unique(np.concatenate(rows))),
        selection=union(selections, problem.family_of),
        findings=tuple(dict.fromkeys(finding for study in studies for finding in study.findings)),
        steps=(),
        shortlist=shortlist,
        validation=None,
        effects=(),
        model=None,
        by_target=by_target,
    )
