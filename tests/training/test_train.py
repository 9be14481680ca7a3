import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import twigcut
from twigcut import losses
from twigcut.training.ssvm.oracle import ExampleOracle
from twigcut.training.train import prepare

QUICK = {"model": "paper", "regularizer": 1e-3, "tighten": 1}


@pytest.fixture(scope="module")
def model(beetles):
    return twigcut.train(beetles[:4], **QUICK)


def stop_after(n_passes, error):
    passes = iter(range(1, 10**6))

    def progress(state):
        if state.gap is not None and next(passes) == n_passes:
            raise error

    return progress


@pytest.mark.parametrize("loss", [*losses.NAMED, "jaccard + area"])
def test_every_loss_trains_a_model_that_works_on_other_images(beetles, loss):
    model = twigcut.train(beetles[:3], loss, **QUICK)
    report = twigcut.evaluate(beetles[6:], model)
    assert report.mean["iou"] > 0.9
    assert report.n_seen == 0
    assert min(model.pairwise["contrast"]) >= 0


def test_the_model_is_the_same_for_any_number_of_workers(beetles, model):
    assert twigcut.train(iter(beetles[:4]), workers=1, **QUICK) == model
    assert twigcut.train(beetles[:4], workers=5, **QUICK) == model


def test_an_evaluation_knows_the_training_images(beetles, model):
    assert twigcut.evaluate(beetles[2:5], model).n_seen == 2


def test_unknown_pixels_teach_nothing(beetles):
    def unsure(example):
        band = ndimage.binary_dilation(example.truth) & ~ndimage.binary_erosion(example.truth)
        return replace(example, truth=np.where(band, -1, example.truth.astype(int)))

    model = twigcut.train(map(unsure, beetles[:4]), "hamming", **QUICK | {"tighten": 0})
    assert twigcut.evaluate(beetles[4:], model).mean["iou"] > 0.85  # without the band: 0.55


def test_cross_validation_regularises_more_when_the_truth_is_noisy():
    def chosen(noise, n_features):
        rng = np.random.default_rng(0)
        features = rng.normal(size=(6, 40, n_features)) * ([1] + [0.3] * (n_features - 1))
        truths = features[..., 0] + features[..., 1] + rng.normal(0, noise, (6, 40)) < 0
        problems = [
            twigcut.Problem(each, np.ones((1, 39 + 1, 1)), offsets=[(1,)]) for each in features
        ]
        return twigcut.learn_weights(problems, truths, tighten=0).regularizer

    assert chosen(1.0, 60) > chosen(0.0, 3)


def test_tightening_never_raises_the_training_loss():
    rng = np.random.default_rng(1)
    features = np.dstack([rng.normal(size=(4, 300)), np.ones((4, 300))])
    truths = features[..., 0] < 0
    features[:, :25, 0], truths[:, :25] = 3, True  # outliers, which drag a hinge along
    problems = [twigcut.Problem(each, np.zeros((1, 300, 1)), offsets=[(1,)]) for each in features]

    def error(tighten):
        weights = twigcut.learn_weights(problems, truths, regularizer=1e-4, tighten=tighten).weights
        return np.mean([problem.predict(weights) for problem in problems] != truths)

    assert error(3) < error(0)


def test_ctrl_c_keeps_the_best_model_so_far(beetles):
    with pytest.warns(UserWarning, match="interrupted"):
        model = twigcut.train(
            beetles[:4], model="paper", progress=stop_after(12, KeyboardInterrupt)
        )
    assert model.training["interrupted"]
    assert twigcut.evaluate(beetles[4:], model).mean["iou"] > 0.8


def test_ctrl_c_before_anything_is_learned_gives_no_model(beetles):
    with pytest.raises(KeyboardInterrupt):
        twigcut.train(beetles[:2], model="paper", progress=stop_after(1, KeyboardInterrupt))


def test_a_crashed_training_resumes_to_the_same_model(beetles, model, tmp_path, monkeypatch):
    calls = []
    original = ExampleOracle.most_violated

    def most_violated(oracle, weights):
        calls.append(oracle)
        return original(oracle, weights)

    monkeypatch.setattr(ExampleOracle, "most_violated", most_violated)
    twigcut.train(beetles[:4], **QUICK)
    in_one_go = len(calls)
    options = QUICK | {"checkpoint": tmp_path / "checkpoint"}
    with pytest.raises(SystemExit):
        twigcut.train(beetles[:4], progress=stop_after(5, SystemExit), **options)
    assert twigcut.train(beetles[:4], **options) == model
    assert len(calls) <= 2 * in_one_go  # nothing was worked out twice
    # Answers about other examples or another loss are of no use, and do no harm.
    assert twigcut.train(beetles[:4], "area", **options) == twigcut.train(
        beetles[:4], "area", **QUICK
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": None}, "beetle1: it has no seeds"),
        ({"truth": np.zeros((3, 3))}, "beetle1: sizes differ"),
        ({"seeds": np.ones((64, 80))}, "beetle1: nothing marks the object"),
    ],
)
def test_a_bad_example_is_named(beetles, change, message):
    with pytest.raises(twigcut.InputError, match=message):
        twigcut.train([beetles[0], replace(beetles[1], **change)], model="paper")


@pytest.fixture
def cluster():
    """A real scheduler on loopback, with two worker processes."""
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_makes_the_same_model_even_when_a_worker_dies(beetles, model, cluster):
    address, homes = cluster.scheduler_address, []

    def watch(state):
        if state.gap is not None:
            tasks = cluster.scheduler.tasks.items()
            held = {key: task.who_has for key, task in list(tasks) if key.startswith("prepare")}
            homes.append({key: {worker.address for worker in who} for key, who in held.items()})
        if len(homes) == 6 and state.gap is not None:
            victim = next(
                w for w in cluster.workers.values() if {w.worker_address} in homes[0].values()
            )
            victim.process.process._process.kill()

    assert twigcut.train(beetles[:4], cluster=address, progress=watch, **QUICK) == model
    assert all(home == homes[0] for home in homes[:6])  # examples stay where they were made
    assert homes[-1] != homes[0]
    assert twigcut.evaluate(beetles[4:], model, cluster=address) == twigcut.evaluate(
        beetles[4:], model
    )


def test_without_dask_the_error_gives_the_install_command(beetles, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(twigcut.TwigcutError, match=r"pip install .*\[cluster\]"):
        twigcut.train(beetles, model="paper", cluster="tcp://127.0.0.1:1")


def test_the_command_resumes_after_it_is_killed(dataset, tmp_path):
    command = [sys.executable, "-m", "twigcut", "train", dataset, "-o", tmp_path / "model.json"]
    command += ["--model", "paper"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "fold 2" in line)
        process.kill()
    assert [path.name for path in tmp_path.glob("model*") if "journal" not in path.name] == [
        "model.json.checkpoint"
    ]
    subprocess.run(command, check=True, capture_output=True)
    assert [path.name for path in tmp_path.glob("model*")] == ["model.json"]
    assert twigcut.load_model(tmp_path / "model.json") == twigcut.train(
        twigcut.read_dataset(dataset), model="paper"
    )


@pytest.mark.parametrize(
    "loss", ["skeleton_published", "row_column", "weighted_hamming", "jaccard"]
)
def test_contracting_the_seeded_pixels_changes_no_answer(beetle, model, loss, monkeypatch):
    band = ndimage.binary_dilation(beetle.truth, iterations=2) & ~ndimage.binary_erosion(
        beetle.truth
    )
    example = replace(beetle, seeds=np.where(band, 0, beetle.truth + 1))
    answers = []
    for share in (0, 1):
        monkeypatch.setattr("twigcut.training.ssvm.oracle.MOST_FREE_TO_CONTRACT", share)
        oracle = prepare(example, model, losses.NAMED[loss])
        answers.append(np.append(*oracle.most_violated(model.weights / 2e4)))
    assert answers[0].any()
    assert answers[0] == pytest.approx(answers[1], abs=1e-6)
