"""Gaussian mixtures. A fit is judged by its log-likelihood, recomputed in float64."""

from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Verdict, thin
from . import native
from .common import alike, close, load, method_trial

ESTIMATORS = "covey.GaussianMixture", "sklearn.mixture.GaussianMixture"
SAMPLE = 10_000  # rows, for the work that is not timed
COVARIANCES = "full", "tied", "diag", "spherical"  # in covey::CovarianceType's order


def log_likelihood(case: Case, weights: Any, means: Any, covariances: Any) -> float:
    X = thin(case.X, SAMPLE).astype(float)
    kind, d = case["covariance"], X.shape[1]
    terms = []
    for j, (weight, mean) in enumerate(zip(weights, means, strict=True)):
        covariance = np.asarray(covariances if kind == "tied" else covariances[j], dtype=float)
        if covariance.ndim == 2:
            try:
                factor = np.linalg.cholesky(covariance)
            except np.linalg.LinAlgError:
                return np.nan  # agrees with nothing, but the timing stands
            whitened, deviations = (X - mean) @ np.linalg.inv(factor).T, factor.diagonal()
        else:
            deviations = np.sqrt(np.broadcast_to(covariance, d))
            whitened = (X - mean) / deviations
        squares = (whitened**2).sum(axis=1)
        terms.append(np.log(weight) - np.log(deviations).sum() - (squares + d * np.log(2 * np.pi)) / 2)
    return float(np.logaddexp.reduce(terms, axis=0).mean())


def start(case: Case) -> tuple[Any, Any, float]:
    """Equal weights, random rows as means, and one variance for every component and column."""
    variance = float(thin(case.X, SAMPLE).astype(float).var(axis=0).mean())
    return np.full(case["k"], 1 / case["k"]), case.random_rows(case["k"]), variance


def from_start(case: Case, rounds: int) -> dict[str, Any]:
    weights, means, variance = start(case)
    k, d = means.shape
    unit = {
        "full": np.tile(np.eye(d), (k, 1, 1)),
        "tied": np.eye(d),
        "diag": np.ones((k, d)),
        "spherical": np.ones(k),
    }
    precisions = unit[case["covariance"]] / variance
    given = {"weights_init": weights, "means_init": means, "precisions_init": precisions}
    # Older versions of scikit-learn make a start of their own first, and this is the cheapest.
    return {**given, "max_iter": rounds, "tol": 0, "init_params": "random_from_data"}


def fit(path: str, case: Case, **params: Any) -> Trial:
    estimator = partial(load(path), case["k"], covariance_type=case["covariance"], random_state=case.seed)
    rows, weighted = (case.given, {"sample_weight": case.weights}) if "covey" in path else (case.repeated, {})
    return Trial(
        lambda: estimator(**params).fit(rows, **weighted),
        lambda model: log_likelihood(case, model.weights_, model.means_, model.covariances_),
    )


def em(path: str, case: Case) -> Trial:
    return fit(path, case, **from_start(case, case["iters"]))


def native_em(case: Case) -> Trial:
    given = from_start(case, case["iters"])
    parts = [np.array(given[f"{name}_init"], float) for name in ("weights", "means", "precisions")]
    fitted = np.empty(sum(part.size for part in parts))
    run = native.call(
        "em", case, fitted, *parts, case["k"], COVARIANCES.index(case["covariance"]), case["iters"]
    )

    def answer(values: Any) -> float:
        pieces = np.split(values, np.cumsum([part.size for part in parts[:2]]))
        return log_likelihood(
            case, *(piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True))
        )

    return Trial(run, answer)


def daal_em(case: Case) -> Trial:
    em_gmm, (weights, means, variance) = load("daal4py.em_gmm"), start(case)
    full, (k, d), dtype = case["covariance"] == "full", means.shape, case.X.dtype
    covariance, rows = (variance * (np.eye(d) if full else np.ones((1, d)))).astype(dtype), case.repeated

    def run() -> Any:
        algorithm = em_gmm(
            k,
            fptype="float" if case.single else "double",
            maxIterations=case["iters"],
            accuracyThreshold=0.0,
            covarianceStorage="full" if full else "diagonal",
        )
        covariances = [covariance.copy() for _ in range(k)]
        return algorithm.compute(np.asarray(rows), weights[None].astype(dtype), means.copy(), covariances)

    def answer(result: Any) -> float:
        covariances = [each if full else each.ravel() for each in result.covariances]
        return log_likelihood(case, result.weights.ravel(), result.means, covariances)

    return Trial(run, answer)


def check(case: Case, values: Any, reference: Any, what: str = "log-likelihood") -> Verdict:
    return close(what, values, reference, 1e-4 if case.single else 1e-7, floor=1)


def fitted(path: str, case: Case) -> Any:
    settings = {"covariance_type": case["covariance"], "random_state": case.seed, **from_start(case, 1)}
    # A wide floor keeps a model of few rows well conditioned, so that the libraries' agree.
    model = load(path)(case["k"], reg_covar=start(case)[2] / 100, **settings)
    return model.fit(case.laid_out(thin(case.X, max(2000, 4 * case["k"])).copy()))


def method_job(method: str, what: str) -> Job:
    def adapter(path: str, case: Case) -> Trial:
        run = getattr(fitted(path, case), method)
        return method_trial(run, case, lambda values: thin(np.atleast_1d(values), SAMPLE))

    return Job(f"mixture `{method}`", alike(adapter, *ESTIMATORS), partial(check, what=what))


def sample(path: str, case: Case) -> Trial:
    return Trial(partial(fitted(path, case).sample, case.X.shape[0]), lambda drawn: thin(drawn[1], SAMPLE))


EM = Job(
    "EM",
    [
        *alike(em, *ESTIMATORS),
        Library(
            "daal4py",
            daal_em,
            accepts=lambda case: case["covariance"] in ("full", "diag"),
            caveat=lambda case: "no reg_covar",
        ),
    ],
    check,
    native=native_em,
)
DEFAULT = Job("mixture, default `fit`", alike(fit, *ESTIMATORS), check, defaults={"covariance": "full"})
PREDICT_PROBA = method_job("predict_proba", "probabilities")
SCORE_SAMPLES = method_job("score_samples", "log-likelihoods")
PREDICT = method_job("predict", "labels")
SCORE = method_job("score", "log-likelihood")
DRAW = Job("mixture `sample`", alike(sample, *ESTIMATORS), partial(check, what="components"))
