"""One file for each family of jobs: every library's adapter, and the check of the answers."""

from ..race import Job
from . import birch, dbscan, kmeans, linkage, lvq, mixture, silhouette

JOBS = {
    job.title: job
    for family in (birch, dbscan, kmeans, linkage, lvq, mixture, silhouette)
    for job in vars(family).values()
    if isinstance(job, Job)
}
