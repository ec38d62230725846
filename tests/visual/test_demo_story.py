import os
import re
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import unitless as ul

SCRIPT = """
import sys
from pathlib import Path
from unitless.demo import run_demo
run_demo(Path(sys.argv[1]))
assert "sklearn" not in sys.modules and "matplotlib.pyplot" not in sys.modules
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "new" / "课程"
    done = subprocess.run(
        [sys.executable, "-W", "error::UserWarning", "-c", SCRIPT, out],
        env=os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        encoding="ascii",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, out


def test_the_story_fits_a_screen(demo):
    lines = [line for line in demo[0].splitlines() if not line.startswith("Saved")]
    assert len(lines) < 44 and max(map(len, lines)) <= 80


def test_its_figures_are_right(demo):
    story, (X, y) = demo[0], ul.datasets.house_prices()
    design = np.column_stack((X, np.ones(len(y))))
    solution = np.linalg.lstsq(design, y)[0]
    price = f"{solution @ (15, 93, 1):.2f}"
    assert story.count(price) == 4 and price in story.splitlines()[-1]
    assert f"condition number {np.linalg.cond(design.T @ design):,.0f}" in story
    assert "diverges" in story and "'area'" in story
    absurd = solution @ (*(X.min(0) + np.ptp(X, axis=0) * (15, 93)), 1)
    said = re.search(r"absurd ([\d,]+)", story)[1].replace(",", "")
    assert float(said) == pytest.approx(absurd, abs=1)


def test_it_saves_three_pictures_and_the_report(demo):
    for name in ("loss", "contours", "plane"):
        assert imread(demo[1] / f"{name}.png").std() > 0.05
    assert "A close fit" in (demo[1] / "report.html").read_text("utf-8")
