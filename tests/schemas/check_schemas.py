"""usage: /usr/bin/python3 check_schemas.py FABRICAST

Validates the output of every command, and every example scenario, against the schemas under schemas/.
"""

import functools
import json
import re
import subprocess
import sys
import tempfile
import tomllib
import unittest
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 120
# These catalog files have formats of their own.
NON_SCENARIO_PREFIXES = ("published-", "diagnosis")
TRAINING = "--gpus 32 --gpu h100 --model llama-3.1-8b"
SERVING = "--gpus 16 --gpu h100 --model llama-3.1-8b --set job.kind=serving"
CANDIDATES = "--fabrics infiniband,roce --seeds 1"
SHARED_CLUSTER_TOML = """
cluster = { gpu = "h100", gpus = 32 }
job = [
  { model = "llama-3.1-8b", gpus = 16 },
  { kind = "collective", op = "all_reduce", size = "1GB", gpus = 16 },
]
fault = [{ kind = "slow-link", where = "nic0", slowdown = 2, at = "1ms", duration = "10ms" }]
"""
# They run in this order, in one temporary directory.
COMMAND_LINES = [
    "init new.toml",
    f"compare {TRAINING} --seeds 1 --set goal.tokens=1e12 --set network.loss=1e-6 --report report.html",
    "compare report.html --set cost.years=6",
    f"compare {TRAINING} --fabrics roce --seeds 1 --set goal.rank_by=time",
    f"compare examples/offers.toml {TRAINING} --seeds 1",
    f"compare {SERVING} {CANDIDATES} --set job.ttft_target=1ms",
    f"compare {TRAINING} {CANDIDATES} --set storage.servers=4",
    f"compare {SERVING} {CANDIDATES} --set job.request_rate=100000",
    f"compare shared.toml {CANDIDATES}",
    f"compare examples/incast.toml {CANDIDATES} --verify",
    f"compare examples/incast.toml {CANDIDATES} --engine packet",
    f"compare --trace examples/synthetic-trace {CANDIDATES}",
    f"sweep {TRAINING} {CANDIDATES} --vary cost.years=-1,4 --vary part.qm9700.price=1USD,900000USD",
    f"simulate {TRAINING} --fabric roce --set storage.servers=4",
    f"simulate {SERVING} --fabric roce --set job.prefill_gpus=8",
    "simulate shared.toml --fabric roce",
    "simulate --trace examples/synthetic-trace --fabric roce",
    "simulate examples/incast.toml --fabric roce --explain",
    "simulate examples/incast.toml --fabric infiniband --engine packet --explain --pcap link.pcap",
    "bench all_reduce --gpus 64 --gpu h100 --fabric roce --sizes 1MiB",
    "bench alltoall --gpus 16 --gpu h100 --fabric roce --sizes 1MiB --engine packet",
    "bench --against examples/synthetic-all-reduce.log --gpu h100 --fabric infiniband",
    "design --gpus 1024 --gpu h100 --fabric roce --grow-to 4096",
    "design --gpus 256 --gpu h100 --fabric slingshot",
    "design --gpus 256 --gpu tpu-v4 --fabric tpu-ocs",
    "design examples/offers.toml --fabric ethernet",
    "measure examples/synthetic-trace",
    "calibrate examples/synthetic-all-reduce.log --gpu h100 --fabric roce",
    "diagnose examples/slow-cluster/cluster.toml examples/slow-cluster --fabric roce",
    "audit examples/roce/sonic.json examples/roce/nccl.env",
    "audit examples/roce/faulty-nvue.txt examples/incast.toml --engine packet",
    "configure examples/configured.toml --fabric roce",
    "tune examples/incast.toml --fabric roce-default --budget 0.1s",
    "validate latency",
    "validate experts --refit",
    "show",
    "show llama-3.1-8b",
    "show examples/cabling.csv",
    "show examples/leaf-spine.topo",
    "show examples/gather-scatter.cm",
]


@functools.cache
def load_validator(name: str) -> Draft202012Validator:
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


class SchemaTest(unittest.TestCase):
    program: Path

    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.directory / "examples").symlink_to(ROOT / "examples")
        (self.directory / "shared.toml").write_text(SHARED_CLUSTER_TOML)

    def run_program(self, arguments: str) -> str:
        process = subprocess.run(
            [self.program, *arguments.split()],
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        # Status 1 reports faults or failed points, with a complete output.
        assert process.returncode in (0, 1), process.stderr
        return process.stdout

    def assert_valid(self, schema_name: str, document: Any) -> None:
        if error := best_match(load_validator(schema_name).iter_errors(document)):
            self.fail(f"{schema_name}.schema.json at {list(error.absolute_path)}: {error.message[:500]}")

    def test_generated_files_are_current(self) -> None:
        command = [sys.executable, ROOT / "tools/generate_schemas.py", "--check", self.program]
        subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)

    def test_every_command_has_a_command_line(self) -> None:
        commands = re.findall(r"^  ([a-z]+)  ", self.run_program("--help"), re.MULTILINE)
        assert set(commands) == {line.split()[0] for line in COMMAND_LINES}, commands

    def test_outputs_are_valid(self) -> None:
        for line in COMMAND_LINES:
            with self.subTest(line):
                self.assert_valid(line.split()[0], json.loads(self.run_program(f"{line} --json")))

    def test_undeclared_missing_and_mistyped_output_keys_are_rejected(self) -> None:
        output = json.loads(self.run_program("simulate examples/incast.toml --fabric roce --json"))
        self.assert_valid("simulate", output)
        job = output["jobs"][0]
        job_without_time = {key: value for key, value in job.items() if key != "time_s"}
        for invalid_job in (job | {"undeclared": 1}, job | {"time_s": "1s"}, job_without_time):
            assert not load_validator("simulate").is_valid(output | {"jobs": [invalid_job]})

    def test_scenarios_are_valid(self) -> None:
        self.run_program("init new.toml")
        examples = sorted((ROOT / "examples").rglob("*.toml"))
        assert examples
        catalog = [
            path
            for path in (ROOT / "catalog").glob("*.toml")
            if not path.name.startswith(NON_SCENARIO_PREFIXES)
        ]
        for path in [*examples, *catalog, *self.directory.glob("*.toml")]:
            with self.subTest(path.name):
                self.assert_valid("scenario", tomllib.loads(path.read_text()))

    def test_invalid_scenarios_are_rejected(self) -> None:
        for text in (
            "[clutser]",
            "[network]\noversubscripton = 2",
            "[network]\nplacement = 'anywhere'",
            "[cluster]\ngpus = 0",
            "[[job]]\nkind = 'traffic'\ntp = 2",
            "[[job]]\nmodel = { layer_count = 2 }",
            "[fabric.mine]\nqps = { basis = 'measured' }",
        ):
            with self.subTest(text):
                assert not load_validator("scenario").is_valid(tomllib.loads(text))


if __name__ == "__main__":
    SchemaTest.program = Path(sys.argv.pop(1)).resolve()
    unittest.main()
