"""A study of 131 runs (2 sites × 5 slices of 216 × 64), through each interface."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import analysis
from analysis.files import SETTLING_SECONDS
from tests import serving
from tests.benchmarks.timing import print_header, print_row, shown, timed
from tests.studies import make_states

GROUPS = {"a": (3, 9), "b": (5, 20, 5, 5, 5), "c": (5, 20), "d": (5, 20, 20, 9)}
DRAWN = "document.querySelector('#study-main .scatterlayer .point')"
# From a control's change to the frame after the figure is redrawn, by the browser's clock.
CHANGE = """measure => new Promise(resolve => {
    const plot = () => document.querySelector('#study-main .js-plotly-plot');
    const start = performance.now();
    dash_clientside.set_props({param: 'measure', scope: 'view'}, {value: measure});
    const check = () => plot()?._fullLayout?.meta?.name.includes(measure)
        ? requestAnimationFrame(() => resolve((performance.now() - start) / 1000))
        : setTimeout(check, 2);
    check();
})"""


def write_study(folder, groups):
    for group, sizes in groups.items():
        names = ["control", *(f"lam0.{n}" for n in range(1, len(sizes)))]
        seeds = {name: range(size) for name, size in zip(names, sizes, strict=True)}
        for label, sites in make_states(seeds, items=216, width=64, slices=5).items():
            condition, seed = label.split("-s")
            analysis.save_run(
                folder / group / f"{label}.h5", sites, condition=condition, seed=int(seed)
            )
    (folder / "study.toml").write_text("concept.axis = 0")
    time.sleep(SETTLING_SECONDS)
    return folder


def open_page(browser, url, ready=DRAWN):
    """A new browser profile, so that no script is cached."""
    page = browser.new_context(viewport={"width": 1360, "height": 900}).new_page()
    page.goto(url, wait_until="commit")
    page.wait_for_function(ready, timeout=600_000)
    return page, page.evaluate("performance.now()") / 1000


def change(page, measure):
    page.wait_for_function(serving.IDLE)
    page.wait_for_timeout(300)
    return page.evaluate(CHANGE, measure)


def main():
    layouts = {"Four groups, the largest shown": GROUPS, "One group": {"d": (11, 40, 40, 40)}}
    columns = {}
    for title, groups in layouts.items():
        with tempfile.TemporaryDirectory() as scratch, serving.chromium() as browser:
            home, times = Path(scratch), columns.setdefault(title, {})
            folder = write_study(home / "study", groups)
            times["Python: load, then read the group"] = timed(
                lambda f=folder: analysis.read_study(
                    analysis.select(analysis.load_study(f), group="d")
                )
            )
            command = [sys.executable, "-m", "analysis", "study", folder, "--json"]
            times["Command line: every group"] = timed(lambda c=command: subprocess.check_output(c))
            with serving.serve(home, folder) as url:
                page, times["Page: first figure, empty cache"] = open_page(
                    browser, f"{url}study?group=d"
                )
                times["Page: to Procrustes, empty cache"] = change(page, "procrustes")
                repeats = [change(page, measure) for measure in ("rsa", "procrustes") * 4]
                times["Page: to a cached view (median of 8)"] = statistics.median(repeats)
            with serving.serve(home, folder) as url:
                times["Page: first figure after a restart"] = open_page(
                    browser, f"{url}study?group=d"
                )[1]
    print_header("Step", *columns)
    for step in times:
        print_row(step, *(shown(column[step]) for column in columns.values()))
