import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import geotbr


def jobs(count):
    shared = {"metric": "sales", "group": "group", "start": "2025-04-07", "cost": "spend"}
    return [{"data": geotbr.simulate(geos=8, seed=seed), **shared} for seed in range(count)]


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


def test_rows_keep_their_order_and_a_bad_job_fails_alone():
    work = jobs(5)
    work[1] |= {"metric": "sails", "name": "typo"}
    work[2] |= {"colour": "red"}
    work[3] |= {"model": lambda: "cannot travel to a worker"}
    table = geotbr.batch(work)
    assert table["name"].to_list() == ["1", "typo", "3", "4", "5"]
    assert table["error"].notna().to_list() == [False, True, True, True, False]
    assert "Did you mean 'sales'" in table["error"][1]
    last = geotbr.analyze(**work[4])
    assert tuple(table.loc[4, ["estimate", "lower", "upper"]]) == last.effect.bounds
    assert table.loc[4, "iroas_upper"] == last.iroas.upper


def test_a_stopped_run_resumes_and_redoes_only_what_changed(tmp_path):
    work, journal = jobs(6), tmp_path / "jobs.journal"
    work[0]["data"].to_csv(tmp_path / "first.csv", index=False)
    work[0]["data"] = tmp_path / "first.csv"

    def stop_at_four(done, total):
        if done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        geotbr.batch(work, Counting(1), journal=journal, progress=stop_at_four)
    with journal.open("a") as file:
        file.write('\n{"cut short')

    def resume(expected_to_run):
        executor = Counting(1)
        table = geotbr.batch(work, executor, journal=journal)
        assert executor.submitted == expected_to_run
        pd.testing.assert_frame_equal(table, geotbr.batch(work, Counting(1)))

    resume(2)
    resume(0)
    geotbr.simulate(geos=8, seed=99).to_csv(tmp_path / "first.csv", index=False)
    work[1]["data"].loc[0, "sales"] += 1
    work[2]["level"] = 0.8
    resume(3)


def test_another_file_is_never_used_as_a_journal(tmp_path):
    (tmp_path / "sales.csv").write_text("date,geo\n")
    with pytest.raises(geotbr.InputError, match="not a journal"):
        geotbr.batch(jobs(1), journal=tmp_path / "sales.csv")
    assert (tmp_path / "sales.csv").read_text() == "date,geo\n"


def test_a_dask_cluster_finishes_when_a_worker_dies_midway():
    work, killed = jobs(60), []
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:

        def kill_a_worker(done, total):
            if done == 5:
                killed.append(cluster.workers[0].process.process)
                killed[0].kill()
                time.sleep(0.1)

        table = geotbr.batch(work, client.get_executor(), progress=kill_a_worker)
        assert not killed[0].is_alive()
    pd.testing.assert_frame_equal(table, geotbr.batch(work, Counting(1)))
