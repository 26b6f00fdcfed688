"""One slider moves through a condition's checkpoints and the steps of its logs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis import MetricReadings, Trajectories
from analysis.compare.metric_reading import step
from analysis.compare.timeline import logged_stops
from analysis.figures.study.parts import condition_style
from analysis.lazy import once


@dataclass(frozen=True, eq=False)
class Slider:
    """The slider stops at each checkpoint of `paths` and at each logged step of `metrics`."""

    paths: Trajectories
    metrics: MetricReadings

    @once
    def steps(self) -> list[float]:
        """These are the checkpoints' places on the slider. An unnumbered one is at the end."""
        checkpoints = self.paths.view.checkpoints
        after = [step + 1 for step in checkpoints if step is not None]
        last = max([*after, *logged_stops(self.metrics)[1][-1:].tolist()], default=0)
        return [last if step is None else step for step in checkpoints]

    @once
    def logged(self) -> list[float]:
        """These are the logs' steps, if they count in the same unit as the checkpoints."""
        unit, stops = logged_stops(self.metrics)
        return (
            stops.tolist() if unit == self.paths.view.group.time_unit or len(self.steps) < 2 else []
        )

    @once
    def stops(self) -> list[float]:
        return sorted({*self.steps, *self.logged})

    @once
    def reached(self) -> list[int]:
        """This is the number of the latest checkpoint at each stop, or -1 before the first."""
        return [int(n) for n in np.searchsorted(self.steps, self.stops, side="right") - 1]

    def readouts(self) -> list[str]:
        """Name each stop, and the checkpoint that the plane shows there if that is earlier."""
        view, texts = self.paths.view, []
        unit = logged_stops(self.metrics)[0] if self.logged else view.group.time_unit
        for stop, n in zip(self.stops, self.reached, strict=True):
            saved = view.group.when(view.checkpoints[n])
            earlier = f" · states at {saved}" * (n >= 0)
            texts.append(saved if stop in self.steps else f"{unit} {step(stop)}{earlier}")
        return texts

    def places(self) -> list[dict[str, Any]]:
        """Give each run's spot in the plane at each stop."""
        view, places = self.paths.view, []
        if len(view.checkpoints) < 2:
            return []
        colours = {
            c.name: condition_style(view.study, view.group, c).colour for c in view.conditions
        }
        for _, run in self.paths.points.groupby("run", sort=False):
            rows = [view.checkpoints.index(None if pd.isna(s) else s) for s in run["checkpoint"]]
            spots = np.full((len(view.checkpoints) + 1, 2), np.nan)
            spots[rows] = run[["x", "y"]].round(5)
            spots[rows[-1] : -1] = spots[rows[-1]]  # A run that has ended stays where it ended.
            x, y = spots[self.reached].T.copy()
            places.append({"panel": 0, "x": x, "y": y, "colour": colours[run["condition"].iloc[0]]})
        return places
