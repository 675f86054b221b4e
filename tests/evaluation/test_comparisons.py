import re
import shutil

import cv2
import joblib
import numpy as np
import pandas as pd
import pytest

import palmlib as pl
from palmlib.evaluation import (
    PROTOCOLS,
    Condition,
    cmc,
    compare,
    d_prime,
    rank_lights,
    resample_palms,
    sweep_cu,
    tallying,
)
from palmlib.evaluation.protocols import plan

ROWS = pd.DataFrame(
    [
        (f"p{p}", s, n)
        for p in range(60)
        for s in (1, 2)
        for n in range(1, 6)
        if (p * s + n) % 7 and (p, s) != (3, 1)
    ],
    columns=["palm", "session", "sample"],
)
SAME = ROWS.palm.to_numpy()[:, None] == ROWS.palm.to_numpy()
MATRIX = (np.random.default_rng(0).normal(size=SAME.shape) - 2.5 * SAME).round(2).astype(np.float32)


def run(name):
    protocol = plan(ROWS, name)
    return tallying.run_protocol(ROWS, protocol, [lambda p, g: MATRIX[np.ix_(p, g)]] * len(protocol.folds))


@pytest.mark.parametrize("name", PROTOCOLS)
def test_blocks_give_the_rates_of_the_whole_matrix(name, monkeypatch):
    monkeypatch.setattr(tallying, "_BLOCK_PAIRS", 5000)
    result = run(name)
    pairs = np.array([(p, g) for gallery, probes in result.protocol.folds for p in probes for g in gallery])
    pairs = tuple((pairs[pairs[:, 0] > pairs[:, 1]] if name == "all-pairs" else pairs).T)
    genuine, impostor = MATRIX[pairs][SAME[pairs]], MATRIX[pairs][~SAME[pairs]]
    assert (result.roc.genuine, result.roc.impostor) == (len(genuine), len(impostor))
    assert result.roc.eer == pytest.approx(pl.eer(genuine, impostor))
    assert result.d_prime == pytest.approx(d_prime(genuine, impostor))
    assert result.worst(1).distance.tolist() == [genuine.max(), impostor.min()]


def test_ranks_leave_out_the_probe_itself_and_palms_that_are_not_enrolled():
    others = np.where(np.eye(len(ROWS)), np.inf, MATRIX)
    np.testing.assert_allclose(run("all-pairs").cmc, cmc(others, ROWS.palm, ROWS.palm))
    first = (ROWS.session == 1).to_numpy()
    expected = cmc(MATRIX[~first][:, first], ROWS.palm[~first], ROWS.palm[first])
    np.testing.assert_allclose(run("sessions").cmc[:59], expected)


def test_replicates_equal_the_eer_of_palms_really_drawn_again():
    palms, draws = ROWS.palm.unique(), resample_palms(60, 10)
    first = (ROWS.session == 1).to_numpy()
    expected = []
    for counts in draws.astype(int):
        times = counts[pd.Index(palms).get_indexer(ROWS.palm)]
        scores, same = MATRIX[~first][:, first], SAME[~first][:, first]
        weights = times[~first, None] * np.where(same, 1, times[first])
        expected.append(
            pl.eer(np.repeat(scores[same], weights[same]), np.repeat(scores[~same], weights[~same]))
        )
    np.testing.assert_allclose(run("sessions").eer_replicates(draws, palms), expected, atol=0.003)


def test_a_protocol_says_what_it_needs():
    one_session = ROWS[ROWS.session == 1]
    assert plan(one_session).name == "all-pairs"
    for rows, name, lack in [
        (one_session, "sessions", "two sessions"),
        (ROWS[ROWS.palm == "p1"], None, "two palms"),
        (ROWS.drop_duplicates("palm"), None, "two samples"),
        (ROWS, "random", "choose from paper"),
    ]:
        with pytest.raises(pl.PalmError, match=lack):
            plan(rows, name)


@pytest.fixture(scope="module")
def data():
    return pl.simulate(6, samples=2, lights=["red", "green", "nir"])


def test_evaluate_reports_each_light_and_their_fusion(data):
    matcher, first = pl.make_matcher("compcode"), (data.rows("red").session == 1).to_numpy()
    templates = [matcher.transform(data.rois(light)) for light in data.lights]
    matrices = [matcher.distances(codes[~first], codes[first]) for codes in templates]
    same = np.kron(np.eye(6), np.ones((2, 2))) > 0
    table = pl.evaluate(data, "compcode")
    assert table.light.tolist() == ["green", "red", "nir", "green+red+nir"]
    assert set(table.source) == {"simulated"}
    expected = [d_prime(m[same], m[~same]) for m in (*matrices, np.mean(matrices, axis=0))]
    np.testing.assert_allclose(table.d_prime, expected, rtol=1e-4)
    assert compare(data, "compcode").d_prime == pytest.approx(expected[-1], rel=1e-4)


def test_lights_are_ranked_on_the_same_pairs_and_sets_scored_on_other_palms(data):
    ranking = rank_lights(data, "compcode", Condition(one_sample=True, side=32, noise=3))
    table = ranking.table()
    assert table.eer.is_monotonic_increasing and table.eer.max() > 0
    assert set(table.genuine_pairs) == {12} and set(table.reference) == {table.light[0]}
    np.testing.assert_allclose(table.difference[1:], table.eer[1:] - table.eer[0])
    assert ranking.best_sets()[["tried", "genuine_pairs"]].to_numpy().tolist() == [[3, 6], [3, 6], [1, 6]]


def test_a_dask_cluster_gives_the_same_tables(monkeypatch):
    from dask.distributed import Client, get_task_stream

    def tables():
        data = pl.simulate(6, samples=2, lights="nir")
        return pl.evaluate(data, "compcode"), sweep_cu(data).table(), pl.assess(data.rois())

    monkeypatch.setattr(tallying, "_BLOCK_PAIRS", 50)
    monkeypatch.setattr(tallying, "_LEAST_BLOCK_PROBES", 1)
    cluster = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, get_task_stream() as stream, joblib.parallel_config(backend="dask"):
        remote = tables()
    assert len(stream.data) >= 4
    for ours, theirs in zip(tables(), remote, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)


def test_the_command_names_duplicates_and_leaves_them_out(data, tmp_path, palmlib_command):
    (tmp_path / "set").mkdir()
    for row, roi in zip(data.rows("red").itertuples(), data.rois("red"), strict=True):
        cv2.imwrite(tmp_path / f"set/<b>{row.palm}_{row.session}_{row.sample}.png", roi)
    shutil.copy(tmp_path / "set/<b>0002_1_1.png", tmp_path / "set/<b>0002_2_9.png")
    pattern, out = "{palm}_{session}_{sample}", tmp_path / "out"
    code, printed = palmlib_command(
        "evaluate", tmp_path / "set", "--pattern", pattern, "--matcher", "compcode", "2dpca", "--out", out
    )
    assert code == 0 and "0002_2_9.png is the same picture as" in printed
    table = pd.read_csv(out / "tables/evaluation.csv")
    assert table[["matcher", "genuine_pairs"]].to_numpy().tolist() == [["compcode", 24], ["2dpca", 24]]
    page = (out / "index.html").read_text()
    assert "&lt;b&gt;0002_2_9.png" in page and "<b>0002" not in page
    assert (out / "figures/det_cmc.pdf").read_bytes().startswith(b"%PDF")
    with pytest.warns(UserWarning, match="0002_2_9"):
        assert pl.evaluate(pl.load(tmp_path / "set", pattern), "compcode").genuine_pairs.item() == 24


def test_rejected_images_can_be_left_out_and_then_count_as_failures(tmp_path, palmlib_command):
    data = pl.simulate(4, samples=2, lights=["green"])
    rois = data.rois()
    rois[5] = 255
    for row, roi in zip(data.samples.itertuples(), rois, strict=True):
        cv2.imwrite(str(tmp_path / f"{row.palm}_{row.session}_{row.sample}.png"), roi)
    options = ["--pattern", "{palm}_{session}_{sample}", "--matcher", "compcode", "--out", tmp_path / "run"]
    assert palmlib_command("evaluate", tmp_path, *options, "--accepted-only")[0] == 0
    table = pd.read_csv(tmp_path / "run" / "tables" / "evaluation.csv")
    assert table[["genuine_pairs", "failures_to_acquire"]].to_numpy().tolist() == [[4 * 4 - 2, 1]]
    failure = pd.read_csv(tmp_path / "run" / "tables" / "evaluation_failures.csv").iloc[0]
    assert failure["path"].endswith("0002_1_2.png")
    assert failure["cause"].startswith("saturated")


def test_one_palm_under_two_ids_is_pointed_out(tmp_path, palmlib_command):
    data = pl.simulate(5, sessions=1, samples=6, lights=["green"])
    for row, roi in zip(data.samples.itertuples(), data.rois(), strict=True):
        palm = "again" if row.palm == "0003" and row.sample > 3 else row.palm
        cv2.imwrite(str(tmp_path / f"{palm}_{row.sample}.png"), roi)
    options = ["--pattern", "{palm}_{sample}", "--matcher", "compcode", "bocv", "--out", tmp_path / "run"]
    printed = " ".join(palmlib_command("evaluate", tmp_path, *options)[1].split())
    assert "1 pair(s) of palm IDs" in printed and "0003 and again" in printed
    assert "No row is best beyond doubt" in printed
    cited = re.findall(r"\\cite\{(\w+)\}", (tmp_path / "run" / "methods.tex").read_text())
    assert len(cited) == 3
    assert all(f"{{{key}," in (tmp_path / "run" / "references.bib").read_text() for key in cited)
