"""On a cluster of two nodes, on loopback."""

import os
import shutil
import signal
import sys

import pandas as pd
import pytest

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

import lithoscope  # noqa: E402
import lithoscope.ray  # noqa: E402
import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.fixture(scope="module", autouse=True)
def cluster():
    cluster = Cluster()
    node = {"num_cpus": 2, "node_ip_address": "127.0.0.1", "object_store_memory": 200_000_000}
    cluster.add_node(include_dashboard=False, **node)
    cluster.add_node(**node)
    ray.init(cluster.address, _node_ip_address="127.0.0.1")
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"] * 2
    yield
    ray.shutdown()
    cluster.shutdown()


def test_a_study_equals_that_of_one_process(photos, briefly, tmp_path):
    flags = briefly | {"arch": "shufflenet-v2", "optimizer": ["adam", "sgd"], "threads": 2}
    shared = lithoscope.ray.study(photos, tmp_path / "shared", **flags)
    alone = lithoscope.study(photos, tmp_path / "alone", **flags)
    columns = ["name", "rank", "accuracy", "macro_auc"]
    assert shared.setups[columns].equals(alone.setups[columns])
    for run in (tmp_path / "alone/runs").iterdir():
        twin = tmp_path / "shared/runs" / run.name / "model.safetensors"
        assert twin.read_bytes() == (run / twin.name).read_bytes()


def test_a_worker_that_is_killed_loses_and_repeats_no_row(model, photos, tmp_path, monkeypatch):
    many, calls = tmp_path / "many", tmp_path / "calls"
    calls.mkdir()
    for copy in range(12):
        shutil.copytree(photos, many / str(copy))
    (many / "broken.jpg").write_text("no photo")

    class Doomed(lithoscope.ray.Predictor):
        def __call__(self, batch):
            answers = super().__call__(batch)
            (calls / f"{os.getpid()}-{hash(batch['path'][0].as_py())}").touch()
            if len(list(calls.iterdir())) >= 3 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return answers

    monkeypatch.setattr(lithoscope.ray, "Predictor", Doomed)
    lithoscope.ray.predict(model.path, many, tmp_path / "answers", workers=2)
    assert (tmp_path / "killed").exists()
    tables = [pd.read_parquet(tmp_path / "answers"), model.predict(many)]
    pd.testing.assert_frame_equal(*(it.sort_values("file", ignore_index=True) for it in tables))
