"""Fill the cache ahead of time. What is already there is skipped, so it resumes by itself."""

from __future__ import annotations

import sys

from tqdm import tqdm

from analysis import MEASURES, InputError, read_study, select
from analysis.study.pairs import PairProvider
from analysis.study.view import checkpoint_name
from dashboard.catalog import Catalog
from dashboard.pages.study.query import default_variants


def precompute(catalog: Catalog, provider: PairProvider) -> None:
    """Every measure at every checkpoint of every served study, in its default variants."""
    views = []
    for name in catalog.study_names():
        try:
            study = catalog.study(name)
        except InputError as error:
            print(error, file=sys.stderr)
            continue
        views += [
            select(
                study,
                group=group.name,
                measure=measure,
                variants=default_variants(study),
                checkpoint=checkpoint_name(step),
            )
            for group in study.groups
            for step in group.layout
            for measure in MEASURES
        ]
    for view in tqdm(views, desc="Precomputing", unit="view"):
        read_study(view, provider)
