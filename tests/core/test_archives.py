import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

import cmsdk
from cmsdk import Monitor
from cmsdk.files.table_export import write_table
from cmsdk_drivers import SimulatedRig

LABELS = ["healthy", "outer_race", "inner_race"] * 4


@pytest.fixture
def archive(tmp_path):
    """Twelve simulated recordings, with one damaged file among them."""
    folder = tmp_path / "archive"
    folder.mkdir()
    for number, label in enumerate(LABELS):
        capture = SimulatedRig(label, seconds=2, seed=number).capture(0)
        cmsdk.write_capture(folder / f"{number:02}.npz", capture)
    (folder / "05-cut.npz").write_bytes((folder / "05.npz").read_bytes()[:999])
    (folder / ".hidden").touch()
    return folder


@pytest.fixture
def reader():
    """Register a function as the reader of .odd files."""
    plugins = []

    def register(read):
        odd = type("Odd", (cmsdk.Reader,), {"extensions": (".odd",), "read": staticmethod(read)})
        hook = cmsdk.hookimpl(lambda self: {"odd": odd})
        plugins.append(type("OddPlugin", (), {"cmsdk_readers": hook})())
        cmsdk.register(plugins[-1])

    yield register
    for plugin in plugins:
        cmsdk.unregister(plugin)


def test_one_bad_file_is_one_error_row(archive):
    table = cmsdk.diagnose_files(archive, jobs=1)
    assert table["verdict"].dropna().tolist() == LABELS
    assert table.loc[table["error"].notna(), "source"].tolist() == [str(archive / "05-cut.npz")]


def test_processes_give_the_same_tables(archive):
    monitor = Monitor.preset("fe-fbls", samples=8000)
    for work in (cmsdk.diagnose_files, lambda *a, **k: cmsdk.extract_features(*a, monitor, **k)):
        alone, spread = work(archive, jobs=1), work(archive, jobs=2)
        pd.testing.assert_frame_equal(spread, alone, check_exact=True)
    assert alone.shape == (12 * 3 + 1, 3 + 28 + 1)


@pytest.mark.slow
def test_a_file_that_crashes_its_process_is_one_error_row(archive, reader):
    reader(lambda path: os._exit(1))
    crashing = [archive / "0.odd", archive / "07.odd"]
    for path in crashing:
        path.write_text("x")
    table = cmsdk.diagnose_files(archive)
    assert table["verdict"].dropna().tolist() == LABELS
    blamed = table.loc[table["error"].str.contains("crashed", na=False), "source"]
    assert blamed.tolist() == list(map(str, crashing))


@pytest.mark.parametrize(
    ("options", "touched", "done"), [({}, None, 8), ({}, "02.npz", 7), ({"rpm": 1790}, None, 0)]
)
def test_an_interrupted_batch_resumes(archive, reader, caplog, options, touched, done):
    def interrupt(path):
        raise KeyboardInterrupt

    reader(interrupt)
    (archive / "07.odd").write_text("x")
    output = archive / "results.csv"
    with pytest.raises(KeyboardInterrupt):
        cmsdk.diagnose_files(archive, output=output, jobs=1)
    (archive / "07.odd").unlink()
    with (archive / "results.csv.resume").open("a") as journal:
        journal.write('{"cut sh')
    if touched:
        os.utime(archive / touched, (0, 0))
    with caplog.at_level("INFO", logger="cmsdk"):
        resumed = cmsdk.diagnose_files(archive, output=output, jobs=1, **options)
    assert caplog.messages == ([f"Resuming: {done} of 13 files are done."] if done else [])
    assert len(pd.read_csv(output)) == 13
    output.unlink()
    pd.testing.assert_frame_equal(resumed, cmsdk.diagnose_files(archive, jobs=1, **options))


@pytest.mark.slow
def test_a_dask_cluster_gives_the_local_results_though_a_worker_is_killed(archive, reader):
    from distributed import LocalCluster

    def die_once(path):
        if not path.with_name(".died").exists():
            path.with_name(".died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return cmsdk.read_contents(path.with_suffix(".npz"))

    reader(die_once)
    (archive / "07.odd").write_text("x")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster:
        remote = cmsdk.diagnose_files(archive, scheduler=cluster.scheduler_address)
    assert (archive / ".died").exists()
    assert remote["verdict"].count() == 13
    pd.testing.assert_frame_equal(remote, cmsdk.diagnose_files(archive, jobs=1), check_exact=True)


@pytest.mark.slow
def test_a_killed_command_resumes(archive, tmp_path):
    output, journal = tmp_path / "out.csv", tmp_path / "out.csv.resume"
    for number in range(400):
        (archive / f"copy{number}.npz").symlink_to(archive / "01.npz")
    command = [sys.executable, "-m", "cmsdk", "diagnose", archive, "-o", output]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 9000):
            time.sleep(0.01)
        process.kill()
        process.communicate(timeout=60)  # Workers that outlived it would hold the pipe open.
    assert "Resuming" in subprocess.run(command, capture_output=True, text=True).stderr
    table = pd.read_csv(output)
    assert (len(table), table["source"].is_unique, journal.exists()) == (413, True, False)


def test_the_command_line(archive, cli, tmp_path):
    result = cli("diagnose", archive, "--json", "--jobs", 1, "-o", tmp_path / "out.parquet")
    verdicts = [json.loads(line)["verdict"] for line in result.stdout.splitlines()]
    assert verdicts == [*LABELS[:5], None, *LABELS[5:]]
    assert (result.exit_code, result.stderr.count("Error:")) == (1, 1)
    assert pd.read_parquet(tmp_path / "out.parquet")["verdict"].dropna().tolist() == LABELS

    result = cli("features", archive / "01.npz", "--preset", "efb", "-o", tmp_path / "out.csv")
    expected = Monitor.preset("efb").features(cmsdk.read(archive / "01.npz")).to_frame()
    assert result.exit_code == 0
    assert pd.read_csv(tmp_path / "out.csv")[expected.columns].to_numpy() == pytest.approx(expected)


def test_text_stays_text_in_a_table(tmp_path):
    table = pd.DataFrame({"source": ["=1+1", None], "verdict": [3, "uncertain"], "x": [-1.5, 2]})
    write_table([table], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'=1+1,3,-1.5"
    write_table([table], tmp_path / "a.parquet")
    assert pd.read_parquet(tmp_path / "a.parquet")["verdict"].tolist() == ["3", "uncertain"]


def test_odd_names_and_links_each_get_a_row(archive, tmp_path, cli):
    folder = tmp_path / "odd"
    (folder / "below").mkdir(parents=True)
    (folder / "below" / os.fsdecode(b"caf\xe9\x1b.npz")).symlink_to(archive / "01.npz")
    (folder / "below" / "loop").symlink_to(folder)
    (tmp_path / "top").mkdir()
    (tmp_path / "top" / "linked").symlink_to(folder)
    (tmp_path / "top" / "broken.npz").symlink_to("gone")
    table = cmsdk.diagnose_files(tmp_path / "top", output=tmp_path / "out.parquet")
    assert table["verdict"].fillna("failed").tolist() == ["failed", "outer_race"]
    assert "caf\\udce9\\x1b.npz" in cli("diagnose", folder).stdout


@pytest.mark.parametrize("option", ["-o out.csv", "-o out.parquet", "--report out.html"])
def test_results_in_the_folder_are_replaced_and_recordings_are_not(archive, cli, tmp_path, option):
    folder, (flag, name) = tmp_path / "small", option.split()
    folder.mkdir()
    (archive / "01.npz").rename(folder / "01.npz")
    assert [cli("diagnose", folder, flag, folder / name).exit_code for _ in range(2)] == [0, 0]
    (folder / name).write_text("x\n1\n2\n")
    assert "input" in cli("diagnose", folder, flag, folder / name).stderr
    assert (folder / name).read_text() == "x\n1\n2\n"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rmp": 1800}, "not rmp"),
        ({"monitor": "efb"}, "must be a Monitor"),
        ({"monitor": Monitor.preset("efb")}, "not trained"),
        ({"jobs": -1}, "1 or more"),
        ({"output": "nowhere/out.csv"}, "folder does not exist"),
    ],
)
def test_what_would_fail_for_every_file_is_said_once(settings, message):
    with pytest.raises(cmsdk.CmsdkError, match=message):
        cmsdk.diagnose_files(["a.wav", "b.wav"], **settings)


def test_a_batch_resumes_only_with_the_same_model(archive, reader, trained, noise, caplog):
    def interrupt(path):
        raise KeyboardInterrupt

    reader(interrupt)
    (archive / "02.odd").write_text("x")
    model = archive.parent / "model.cmsdk"
    trained().save(model)
    more = Monitor.load(model).partial_fit([noise(9)], ["worse"])
    caplog.set_level("INFO", logger="cmsdk")
    for monitor, resumes in [(Monitor.load(model), 0), (Monitor.load(model), 1), (more, 0)]:
        caplog.clear()
        with pytest.raises(KeyboardInterrupt):
            cmsdk.diagnose_files(archive, monitor, output=archive / "out.csv", jobs=1)
        assert caplog.text.count("Resuming: 3 of") == resumes
