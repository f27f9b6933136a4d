import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.cluster import hierarchy
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey
from covey import plot

X, Y = make_blobs(60, centers=[[10, 0], [0, 10], [-10, 0]], random_state=0)


@pytest.fixture
def ax():
    """Whatever a test has drawn must also render."""
    axes = Figure(dpi=40).subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="raw")


def colors_of(points, ax):
    color = {tuple(point): to_hex(line.get_color()) for line in ax.lines for point in line.get_xydata()}
    return [color[tuple(point)] for point in points]


def test_each_row_is_drawn_in_the_colour_of_its_label_and_noise_in_grey(ax):
    points = np.random.default_rng(0).random((3000, 2))
    labels = np.arange(3000) % 41 - 1
    assert plot.clusters(points, labels, ax=ax) is ax
    pairs = set(zip(labels, colors_of(points, ax), strict=True))
    assert len(pairs) == len({color for _, color in pairs}) == 41
    assert [label for label, color in pairs if color[1:3] == color[3:5] == color[5:]] == [-1]


@pytest.mark.parametrize("library", [pd, pl])
def test_names_are_plain_text(ax, library):
    names = ["$\\bad$", "_a $x^$"]
    frame = library.DataFrame(dict(zip(names, X.T, strict=True)))
    model = covey.LVQ(random_state=0).fit(frame, np.array(names)[Y % 2])
    plot.clusters(frame, model, ax=ax)
    assert [ax.get_xlabel(), ax.get_ylabel()] == names == [text.get_text() for text in ax.get_legend().texts]
    assert_allclose(ax.collections[0].get_offsets(), model.prototypes_)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_more_columns_are_projected_with_their_centres(ax, form):
    points = make_blobs(200, 12, random_state=0)[0]
    model = covey.KMeans(3, random_state=0).fit(points)
    plot.clusters(form(points), model, ax=ax)
    pca = PCA(2).fit(points)
    assert_allclose(ax.collections[0].get_offsets(), pca.transform(model.cluster_centers_), atol=1e-6)
    assert f"{pca.explained_variance_ratio_[0]:.0%}" in ax.get_xlabel()


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_ellipses_lie_two_standard_deviations_out(ax, kind):
    model = covey.GaussianMixture(1, covariance_type=kind).fit(X @ [[1, 1], [0, 1]])
    (ellipse,) = plot.clusters(X, model, ax=ax).patches
    rim = ellipse.get_patch_transform().transform([[1, 0], [0, 1], [0.6, -0.8]])
    assert_allclose(model.score_samples(model.means_) - model.score_samples(rim), 2)


def test_places_make_a_map(ax):
    places = X / 100 + [60, 10]
    plot.clusters(places, covey.DBSCAN(5000, metric="geo").fit(places), ax=ax)
    assert len(set(colors_of(places[:, ::-1], ax))) == 3
    assert ax.get_aspect() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("points", [X[:, :1], np.ones((60, 5)), X[:1].repeat(2, axis=1)])
def test_degenerate_rows_are_drawn(ax, points):
    plot.clusters(points, Y[: len(points)], ax=ax)
    assert sum(np.isfinite(line.get_xdata()).sum() for line in ax.lines) == len(points)


@pytest.mark.parametrize("cut", [{}, {"n_clusters": 7}, {"height": 3.0}])
def test_dendrogram_has_scipys_order_and_the_labels_colours(ax, cut):
    model = covey.AGNES(3).fit(X)
    labels = model.cut(**cut) if cut else model.labels_
    plot.dendrogram(model, pd.Series([f"${i}^$" for i in range(60)], index=range(60, 0, -1)), ax=ax, **cut)
    order = hierarchy.leaves_list(model.linkage_matrix_)
    assert [text.get_text() for text in ax.get_yticklabels()] == [f"${i}^$" for i in order]
    (branches,) = ax.collections
    stems = zip(branches.get_segments(), branches.get_colors(), strict=True)
    color_at = {start[1]: to_hex(color) for (start, _), color in stems if start[0] == 0}
    assert [color_at[i] for i in range(60)] == colors_of(
        X[order], plot.clusters(X, labels, ax=Figure().subplots())
    )
    assert (model.distances_ > ax.lines[0].get_xdata()[0]).sum() == labels.max()


def test_a_long_chain_is_drawn_whole(ax):
    tree = covey.linkage(np.arange(1500.0)[:, None] ** 2, "single")
    assert len(plot.dendrogram(tree, max_leaves=None, ax=ax).collections[0].get_segments()) == 3 * 1499


def test_a_truncated_tree_accounts_for_every_row(ax):
    texts = [
        t.get_text()
        for t in plot.dendrogram(covey.linkage(X), n_clusters=3, max_leaves=9, ax=ax).get_xticklabels()
    ]
    assert len(texts) == 9 and sum(int(text[1:-1]) if "(" in text else 1 for text in texts) == 60


def test_k_curve_marks_the_choice(ax):
    choice = covey.choose_k(X, range(2, 6))
    curve, best = plot.k_curve(choice, ax=ax).lines
    assert dict(curve.get_xydata().tolist()) == choice.scores and list(best.get_xdata()) == [3]


def test_k_distance_marks_eps(ax):
    suggestion = covey.suggest_eps(X, metric="geo")
    curve, line = plot.k_distance(suggestion, ax=ax).lines
    assert_allclose(curve.get_ydata(), suggestion.curve)
    assert line.get_ydata()[0] == suggestion.eps and "(m)" in ax.get_ylabel()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.clusters(X, Y[1:]), "inconsistent numbers"),
        (lambda: plot.clusters(X, covey.AGNES()), "not fitted"),
        (lambda: plot.clusters(pd.DataFrame({"age": [1, np.nan]}), [0, 1]), "row 1.*'age'"),
        (lambda: plot.dendrogram(covey.KMeans()), "has no tree"),
        (lambda: plot.dendrogram(X), "4 columns"),
        (lambda: plot.dendrogram(covey.linkage(X), ["a"]), "1 names"),
        (lambda: plot.dendrogram(covey.linkage(X), n_clusters=2, height=1), "not both"),
        (lambda: plot.dendrogram(covey.linkage(X), pd.DataFrame(X)), "not a frame"),
        (lambda: plot.dendrogram(covey.linkage(X), n_clusters=0), "from 1 to 60"),
        (lambda: plot.dendrogram(covey.linkage(X), n_clusters=2.5), "from 1 to 60"),
        (lambda: plot.dendrogram(covey.linkage(X), height=np.nan), "finite"),
        (lambda: plot.dendrogram(covey.AGNES(1).fit(X[:1])), "one row"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.clusters(covey.KMeans(3).fit(X), X), "rows first"),
        (lambda: plot.k_curve({2: 0.5}), "result of choose_k"),
        (lambda: plot.k_distance(X[:, 0]), "result of suggest_eps"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize("cols", [2, 50])
def test_cosine_centres_lie_amid_their_rows(ax, cols):
    points = np.random.default_rng(0).normal(size=(90, cols)) + 2 * np.eye(3, cols)[np.arange(90) % 3]
    plot.clusters(points, covey.KMeans(3, metric="cosine", random_state=0).fit(points), ax=ax)
    assert_allclose(ax.collections[0].get_offsets(), [line.get_xydata().mean(axis=0) for line in ax.lines])


def test_a_pipeline_keeps_the_names_of_two_columns(ax):
    frame = pd.DataFrame(X, columns=["age", "spend"])
    plot.clusters(frame, make_pipeline(StandardScaler(), covey.AGNES(3)).fit(frame), ax=ax)
    assert ax.get_ylabel() == "spend (transformed)" and ax.get_ylim()[1] < 3


@pytest.mark.parametrize(("middle", "west"), [(180, -180), (0, 0)])
def test_places_around_a_jump_in_longitude_stay_together(ax, middle, west):
    longitudes = middle + X[:, 0] / 10
    plot.clusters(np.c_[X[:, 1], (longitudes - west) % 360 + west], np.zeros(60), metric="geo", ax=ax)
    assert_allclose(ax.lines[0].get_xdata(), longitudes)


@pytest.mark.parametrize("codes", [[100, 400, -1], [-3, -2, -1]])
def test_any_codes_get_colours_of_their_own_and_noise_stays_grey(ax, codes):
    plot.clusters(X, np.array(codes)[Y], ax=ax)
    assert colors_of(X[np.unique(Y, return_index=True)[1]], ax) == ["#1f77b4", "#ff7f0e", "#bbbbbb"]


def test_the_strips_of_one_column_bear_their_labels(ax):
    plot.clusters(X[:, :1], np.array(["$a^$", "b", "c"])[Y], ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["$a^$", "b", "c"]


def test_a_choice_stands_for_its_model(ax):
    choice = covey.choose_k(X, [2, 3], covey.AGNES())
    assert len(plot.clusters(X, choice, ax=ax).lines) == 3
    (line,) = plot.dendrogram(choice, ax=Figure().subplots()).lines
    assert (choice.model.distances_ > line.get_ydata()[0]).sum() == 2


def test_many_names_are_cut_down_to_fit_given_axes(ax):
    tree = covey.linkage(make_blobs(300, random_state=0)[0])
    assert len(plot.dendrogram(tree, range(300), ax=ax).get_yticks()) == 30


def test_an_infinite_threshold_has_no_line(ax):
    assert not plot.dendrogram(covey.AGNES(None, distance_threshold=np.inf).fit(X), ax=ax).lines


def test_negative_heights_are_in_view(ax):
    model = covey.AGNES(3, metric="precomputed", linkage="average").fit(-(X @ X.T))
    low, high = plot.dendrogram(model, ax=ax).get_ylim()
    assert low < model.distances_.min() < 0 and model.distances_.max() < high
    assert (model.distances_ > ax.lines[0].get_ydata()[0]).sum() == 2


def test_a_misspelt_metric_is_refused(ax):
    rows = np.eye(3)
    with pytest.raises(ValueError, match="'cosin'"):
        plot.clusters(rows, [0, 1, 1], metric="cosin", ax=ax)
    for metric in "l1", "canberra", "mahalanobis":
        assert plot.clusters(rows, [0, 1, 1], metric=metric, ax=ax) is ax
