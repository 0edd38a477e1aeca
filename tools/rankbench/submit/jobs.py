"""Decides what each job of a study has to do, and refuses what would only fail in the queue."""

from dataclasses import dataclass, field

from rankbench.submit.errors import Refusal, warn
from rankbench.submit.plan import Case, job_cases
from rankbench.submit.site import Site
from rankbench.submit.study import Progress, Study, Submission

START_SECONDS = 20  # the launch, and measuring the ceiling


@dataclass
class Job:
    nodes: int
    ranks: int
    submission: Submission
    cases: list[Case]
    progress: Progress
    live: bool  # already waiting or running
    predict: list[int] = field(default_factory=list)  # rank counts

    @property
    def name(self) -> str:
        return f"nodes-{self.nodes}"

    @property
    def missing(self) -> list[Case]:
        return [case for case in self.cases if case.id not in self.progress.statuses]

    @property
    def complete(self) -> bool:
        return self.progress.complete and set(map(str, self.predict)) <= self.progress.predicted

    @property
    def due(self) -> bool:
        runnable = any(case.ranks <= self.ranks for case in self.cases)
        return runnable and not self.live and not self.complete

    @property
    def seconds(self) -> float:
        # Each count and the self-test run the largest cases again.
        repeats = len(self.predict) + 1 if self.predict else 0
        cases = self.missing + repeats * [case for case in self.cases if case.ranks == self.ranks]
        return START_SECONDS + sum(case.seconds for case in cases if case.ranks <= self.ranks)


def plan_jobs(
    study: Study, config: list[str], node_counts: list[int], site: Site, live: set[str]
) -> list[Job]:
    """Node counts of earlier submissions still count when the cases are dealt out."""
    all_ranks = [nodes * site.node_ranks for nodes in sorted({*node_counts, *study.submissions})]
    jobs = []
    for nodes in node_counts:
        ranks, progress = nodes * site.node_ranks, study.progress(nodes)
        submission = study.submissions.get(nodes, Submission(all_ranks))
        if progress.planned is None and submission.job not in live:
            submission.study = all_ranks
        cases = [
            case
            for case in job_cases(config, ranks, submission.study)
            if site.gpus_per_node or case.variant_named or not case.needs_gpu
        ]
        jobs.append(Job(nodes, ranks, submission, cases, progress, submission.job in live))
    return jobs


def add_prediction(jobs: list[Job], rank_counts: list[int]) -> None:
    """To the largest job of each benchmark, which sees the most of the network."""
    largest = {c.benchmark: job for job in jobs for c in job.cases if c.ranks <= job.ranks}
    for job in (job for job in jobs if job in largest.values()):
        if min(rank_counts) <= job.ranks:
            raise Refusal(
                f"--predict: {min(rank_counts)} is not above the {job.ranks} ranks of {job.name}"
            )
        if job.nodes == 1:
            warn(f"--predict: {job.name} can predict a workload that communicates only within it")
        if job.live:
            warn(f"--predict does not reach {job.name}, which is queued: submit it again later")
        job.predict = rank_counts


def check_jobs(jobs: list[Job], site: Site, skip_unavailable: bool, dry_run: bool) -> None:
    cases = [case for job in jobs if job.due for case in job.missing]
    on_gpu = [case for case in cases if case.needs_gpu]
    if on_gpu and not site.gpus_per_node and not skip_unavailable:
        raise Refusal(
            f"variant {on_gpu[0].variant} needs a GPU, and these jobs ask for none: give "
            "--gpus-per-node, or --set variant=cpu"
        )
    if on_gpu and site.gpus_per_node and not on_gpu[0].built:
        unbuilt = (
            f"this build has no CUDA, which variant {on_gpu[0].variant} needs: rebuild with "
            "nvcc on PATH, or give --set variant=cpu"
        )
        if not dry_run:
            raise Refusal(unbuilt)
        warn(unbuilt)
    else:
        for problem in sorted({case.comm_problem for case in cases if not case.may_skip} - {""}):
            warn(f"the jobs will be refused if this also holds on their nodes: {problem}")
    if on_gpu and 0 < site.gpus_per_node < site.node_ranks:
        warn("ranks will share GPUs, so that their times say nothing of scaling")
    for job in jobs:
        beyond = [case.ranks for case in job.cases if case.ranks > job.ranks]
        if beyond and not job.progress.complete:
            warn(f"no job has {max(beyond)} ranks: {len(beyond)} of the cases will not run")
