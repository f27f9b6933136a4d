"""Each example runs, finds what its data holds, and saves its picture."""

import re
import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

EXAMPLES = Path(__file__).parents[2] / "python" / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)

    def variables_of(name):
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        assert plt.imread(f"{name}.png").std() > 0.05
        return variables

    yield variables_of
    plt.close("all")


def test_six_algorithms(run, capsys):
    run("six_algorithms")
    agreements = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines() if " ms " in line]
    assert len(agreements) == 6 and min(agreements) > 0.6


def test_customer_segments_are_in_the_original_units(run):
    found = run("customer_segments")
    assert_allclose(found["segments"].sort_values("age").iloc[:, :3], found["kinds"], rtol=0.06)


def test_gps_hotspots_are_the_busy_places(run):
    found = run("gps_hotspots")
    assert 30 < found["suggestion"].eps < 300
    assert_allclose(np.sort(found["hotspots"].median(), axis=0), np.sort(found["places"], axis=0), atol=5e-4)


def test_embedding_topics(run):
    assert run("embedding_topics")["choice"].k == 12


def test_report_dendrogram_groups_the_measures_of_size(run):
    found = run("report_dendrogram")
    label = dict(zip(found["X"].index, found["model"].labels_, strict=True))
    assert label["mean radius"] == label["worst area"] != label["mean texture"]


def test_photo_colors_match_scikit_learn(run, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["photo_colors.py", "--colors", "8", "--save", "photo_colors.png"])
    run("photo_colors")
    assert float(re.findall(r"([\d.]+)% of the pixels", capsys.readouterr().out)[0]) > 99
