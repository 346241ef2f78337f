"""Runs against the installed package; `./dev package` does that."""

import inspect
import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import tomllib
import typing
from pathlib import Path

import nbclient
import nbformat
import numpy
import pytest

import fabricast

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SMALL_SCENARIO = {
    "cluster": {"gpu": "h100", "gpus": 32},
    "job": [{"model": "llama-3.1-8b", "tp": 4, "pp": 1, "overlap": ["dp"]}],
}
FLAGS_WITHOUT_KEYWORD = {"help", "json", "no_mpi", "reference", "scenario", "vary", "with"}
FABRIC_NAMES = ["infiniband", "roce"]
# Each call would run for at least several minutes.
LONG_RUNNING_CALLS = {
    "packet": lambda **options: fabricast.simulate(
        EXAMPLES / "permutation.toml", fabric="roce", engine="packet", set={"job.size": "1TB"}, **options
    ),
    "sweep": lambda **options: fabricast.sweep(
        gpus=4096, gpu="h100", model="llama-3.1-70b", vary={"job.seq_len": "1024..65536:64"}, **options
    ),
}


def run_program(*arguments):
    program = Path(sys.executable).with_name("fabricast")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=True).stdout


COMMANDS = re.findall(r"^  ([a-z-]+) ", run_program("--help").partition("\n\nSubcommands:")[2], re.MULTILINE)


def test_every_command_has_its_function():
    assert "compare" in COMMANDS
    assert sorted(COMMANDS) == [name for name in fabricast.__all__ if name.islower()]
    assert run_program("--version").split() == ["fabricast", fabricast.__version__]
    assert Path(fabricast.__file__).with_name("py.typed").exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_typed_keywords_bound_keywords_and_flags_are_equal(name):
    (keywords,) = typing.get_args(
        inspect.signature(getattr(fabricast, name)).parameters["options"].annotation
    )
    flags = {
        flag.replace("-", "_")
        for flag in re.findall(r"^  (?:-\w,)?--([a-z-]+)", run_program(name, "--help"), re.MULTILINE)
    }
    bound_keywords = set(fabricast._core.list_keywords(name))
    assert set(keywords.__annotations__) - {"progress"} == bound_keywords
    assert flags - FLAGS_WITHOUT_KEYWORD == bound_keywords


@pytest.mark.filterwarnings("ignore::fabricast.FabricastWarning")
@pytest.mark.parametrize(
    ("name", "arguments", "options", "column"),
    [
        ("simulate", [SMALL_SCENARIO], {"fabric": "roce"}, "layout.tp"),
        (
            "bench",
            ["all_reduce", SMALL_SCENARIO],
            {"fabric": "roce", "sizes": [4096, "1MiB"]},
            "busbw_bytes_per_s",
        ),
        ("design", [SMALL_SCENARIO], {"fabric": "roce"}, "count"),
        ("measure", [EXAMPLES / "synthetic-trace"], {}, "exposed_comm_s"),
        ("audit", [[EXAMPLES / "roce/faulty-nvue.txt"]], {}, "severity"),
        ("configure", [SMALL_SCENARIO], {"fabric": "roce"}, None),
        ("tune", [EXAMPLES / "tune-incast.toml"], {"fabric": "roce-default", "budget": "0.1s"}, None),
        ("calibrate", [EXAMPLES / "synthetic-all-reduce.log"], {"gpu": "h100", "fabric": "roce"}, None),
        ("diagnose", [EXAMPLES / "slow-cluster/all-gather.log"], {"gpu": "h100", "fabric": "roce"}, None),
        ("validate", ["latency"], {}, None),
        ("show", ["roce"], {}, "basis"),
        ("init", ["start.toml"], {"gpus": 64}, "file"),
    ],
)
def test_each_command_returns_tables(name, arguments, options, column, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = getattr(fabricast, name)(*arguments, **options)
    assert result["schema"] == 1
    assert result.ok == (name != "audit")
    assert column is None or column in result.to_pandas()
    assert all(len(result.to_pandas(table)) >= len(result[table]) for table in result.tables)


def test_path_dict_and_program_give_equal_results():
    file = EXAMPLES / "mix.toml"
    printed = json.loads(run_program("compare", file, "--fabrics=infiniband,roce", "--seeds=1", "--json"))
    assert fabricast.compare(file, fabrics=FABRIC_NAMES, seeds=1) == printed
    from_dict = fabricast.compare(tomllib.loads(file.read_text()), fabrics=FABRIC_NAMES, seeds=1)
    assert from_dict["fabrics"] == printed["fabrics"]
    jobs = [(fabric["name"], job["time_s"]) for fabric in printed["fabrics"] for job in fabric["jobs"]]
    assert list(from_dict.to_pandas()[["fabric", "time_s"]].itertuples(index=False, name=None)) == jobs


def test_special_characters_and_numpy_values_round_trip():
    name = 'a "b", c\\ [d] ü 🙂'
    scenario = {
        "cluster": {"gpu": "h100", "gpus": numpy.int64(32)},
        "job": SMALL_SCENARIO["job"][0] | {"name": name, "cp": None},
    }
    result = fabricast.simulate(scenario, fabric="roce", set={"job": {"tp": 2, "sequence_parallel": False}})
    assert (result["jobs"][0]["name"], result["jobs"][0]["layout"]["tp"]) == (name, 2)
    points = fabricast.sweep(SMALL_SCENARIO, fabrics=FABRIC_NAMES, vary={"job.name": [name, "1..2"]})[
        "points"
    ]
    assert [point["fabrics"][0]["jobs"][0]["name"] for point in points] == [name, "1..2"]
    assert [point["values"]["job.name"] for point in points] == [name, "1..2"]


def test_a_sweep_has_a_row_for_each_point_and_fabric():
    vary = {("cluster.gpus", "job.global_batch"): [(32, 8), (64, 16)], "job.overlap": [[], ["dp", "tp"]]}
    frame = fabricast.sweep(SMALL_SCENARIO, fabrics=FABRIC_NAMES, vary=vary).to_pandas()
    assert list(frame["cluster.gpus"]) == [32] * 4 + [64] * 4
    single_point = fabricast.compare(
        SMALL_SCENARIO,
        fabrics=FABRIC_NAMES,
        gpus=64,
        set={"job.global_batch": 16, "job.overlap": ["dp", "tp"]},
    )
    assert list(frame["time_s"][-2:]) == list(single_point.to_pandas()["time_s"])
    assert frame["verdict.choice"].iloc[-1] == single_point["verdict"]["choice"]


def test_a_failed_point_is_a_warning_and_a_row():
    with pytest.warns(fabricast.FabricastWarning, match="1 of the points failed"):
        result = fabricast.sweep(SMALL_SCENARIO, fabrics=FABRIC_NAMES, vary={"job.tp": numpy.array([2, 7])})
    assert not result.ok
    assert list(result.to_pandas()["error.kind"].isna()) == [True, True, False]


def test_input_error_gives_dict_location():
    with pytest.raises(fabricast.InputError, match=r"(?s)scenario\['job'\]\[1\]\['tpp'\]: .*fix: "):
        fabricast.compare(
            SMALL_SCENARIO | {"job": [SMALL_SCENARIO["job"][0], {"model": "llama-3.1-8b", "tpp": 2}]}
        )
    with pytest.raises(ValueError, match="did you mean 'model='"):
        fabricast.compare(SMALL_SCENARIO, modl="x")
    with pytest.raises(fabricast.InputError, match="no such file"):
        fabricast.compare(os.fsdecode(b"-\xff.toml"))
    with pytest.raises(TypeError, match="but got <object"):
        fabricast.compare({"cluster": {"gpus": object()}})


def test_errors_name_options_as_keywords():
    with pytest.raises(fabricast.InputError, match=r"^threads=: 0 is out of range"):
        fabricast.compare(SMALL_SCENARIO, threads=0)
    with pytest.raises(fabricast.InputError, match=r"^gpu=h1000: "):
        fabricast.compare(SMALL_SCENARIO, gpu="h1000")
    with pytest.raises(fabricast.InputError, match=r"^fabric=: it is a list"):
        fabricast.simulate(SMALL_SCENARIO, fabric=FABRIC_NAMES)


def test_stall_raises_stall_error():
    stalling_overrides = {"job.pattern": "incast", "job.size": "16TB", "cluster.nic_rate": "1Gb/s"}
    with pytest.raises(fabricast.StallError, match="63 flows"):
        fabricast.simulate(EXAMPLES / "permutation.toml", fabric="roce", gpus=64, set=stalling_overrides)


def test_warning_location_is_the_caller():
    with pytest.warns(fabricast.FabricastWarning, match="has no effect") as caught:
        fabricast.sweep(SMALL_SCENARIO, fabrics=FABRIC_NAMES, set={"job.tp": 4}, vary={"job.tp": [2]})
    assert caught[0].filename == __file__


@pytest.mark.parametrize("call_name", LONG_RUNNING_CALLS)
def test_sigint_stops_call_that_released_the_gil(call_name):
    """The callback runs only while the command has released the GIL."""
    fractions = []

    def send_sigint(fraction):
        fractions.append(fraction)
        if len(fractions) == 5:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        LONG_RUNNING_CALLS[call_name](progress=send_sigint)
    assert all(0 <= fraction < 1 for fraction in fractions)
    deadline = time.monotonic() + 60
    while any(thread.name == "fabricast" for thread in threading.enumerate()):
        assert time.monotonic() < deadline, "the worker thread is still running"
        time.sleep(0.01)
    assert fabricast.simulate(SMALL_SCENARIO, fabric="roce")["jobs"]


def test_documented_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)
    names = {}
    page = (ROOT / "docs/reference/python.md").read_text()
    for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(block, names)
    assert len(names["frame"]) > 0


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(EXAMPLES / "choosing-a-fabric.ipynb", as_version=4)
    # Over Unix sockets, and on this interpreter whatever kernels are installed.
    client = nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}})
    client.km = client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", str(tmp_path / "kernel")
    client.km.kernel_spec.argv[0] = sys.executable
    client.execute()
    assert any(
        "image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    )
    assert (tmp_path / "sweep.html").exists()
