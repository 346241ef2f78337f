"""Simulate GPU workloads on network fabrics, price each fabric, and recommend one.

Each function runs the command of that name. A scenario is a path or a dict, flags are keywords, and the
result is the command's JSON, with `to_pandas()`:

    result = fabricast.compare(gpus=1024, gpu="h100", model="llama-3.1-70b")
    print(result["verdict"]["choice"], result.to_pandas())
"""

from collections.abc import Mapping
from typing import Any, Unpack

from . import _core, _options, _results
from ._errors import FabricastError, FabricastWarning, InputError, StallError
from ._execution import run_command as _run_command
from ._options import Path as _Path
from ._options import Paths as _Paths
from ._options import Scenario
from ._result import Result

__version__ = _core.get_version()
__all__ = [
    "FabricastError",
    "FabricastWarning",
    "InputError",
    "Result",
    "Scenario",
    "StallError",
    "audit",
    "bench",
    "calibrate",
    "compare",
    "configure",
    "design",
    "diagnose",
    "init",
    "measure",
    "show",
    "simulate",
    "sweep",
    "tune",
    "validate",
]


def init(file: _Path | None = None, **options: Unpack[_options.InitOptions]) -> Result[_results.InitResult]:
    """Write a commented scenario file."""
    return _run_command("init", None, options, positionals=[file])


def compare(
    scenario: Scenario | None = None, **options: Unpack[_options.CompareOptions]
) -> Result[_results.CompareResult]:
    """Simulate and price each fabric, and recommend one."""
    return _run_command("compare", "fabrics", options, scenario)


def sweep(
    scenario: Scenario | None = None, *, vary: Mapping[Any, Any], **options: Unpack[_options.SweepOptions]
) -> Result[_results.SweepResult]:
    """Compare fabrics over a grid of scenario keys.

    `vary` maps each key to its values, or to a range such as "64..512:x2". A tuple of keys forms one axis.
    """
    return _run_command("sweep", "points", options, scenario, vary=vary)


def simulate(
    scenario: Scenario | None = None, **options: Unpack[_options.SimulateOptions]
) -> Result[_results.SimulateResult]:
    """Run the jobs on one fabric and break down their time."""
    return _run_command("simulate", "jobs", options, scenario)


def bench(
    collective: str | None = None, scenario: Scenario | None = None, **options: Unpack[_options.BenchOptions]
) -> Result[_results.BenchResult]:
    """Predict nccl-tests results, or check a benchmark log."""
    return _run_command("bench", "rows", options, scenario, positionals=[collective])


def measure(*traces: _Paths, **options: Unpack[_options.MeasureOptions]) -> Result[_results.MeasureResult]:
    """Measure the exposed network time in a profiler trace."""
    return _run_command("measure", "ranks", options, positionals=traces)


def design(
    scenario: Scenario | None = None, **options: Unpack[_options.DesignOptions]
) -> Result[_results.DesignResult]:
    """Size one network, and list its parts and cables."""
    return _run_command("design", "parts", options, scenario)


def audit(
    *configs: _Paths, scenario: Scenario | None = None, **options: Unpack[_options.AuditOptions]
) -> Result[_results.AuditResult]:
    """Check the RoCE configuration of switches, NICs and NCCL."""
    return _run_command("audit", "findings", options, scenario, positionals=configs)


def configure(
    scenario: Scenario | None = None, **options: Unpack[_options.ConfigureOptions]
) -> Result[_results.ConfigureResult]:
    """Generate switch, NIC and NCCL configuration for a RoCE fabric."""
    return _run_command("configure", None, options, scenario)


def tune(
    scenario: Scenario | None = None, **options: Unpack[_options.TuneOptions]
) -> Result[_results.TuneResult]:
    """Search for the fabric settings that minimize job time."""
    return _run_command("tune", "changes", options, scenario)


def calibrate(
    *logs: _Paths, scenario: Scenario | None = None, **options: Unpack[_options.CalibrateOptions]
) -> Result[_results.CalibrateResult]:
    """Fit the model to the benchmark logs of a cluster."""
    return _run_command("calibrate", "constants", options, scenario, positionals=logs)


def diagnose(
    *evidence: _Paths, scenario: Scenario | None = None, **options: Unpack[_options.DiagnoseOptions]
) -> Result[_results.DiagnoseResult]:
    """Rank the possible causes of a slow cluster."""
    return _run_command("diagnose", "causes", options, scenario, positionals=evidence)


def validate(*groups: _Path, **options: Unpack[_options.ValidateOptions]) -> Result[_results.ValidateResult]:
    """Report the model's error against published measurements."""
    return _run_command("validate", None, options, positionals=groups)


def show(*subjects: _Path, **options: Unpack[_options.ShowOptions]) -> Result[_results.ShowResult]:
    """Describe the catalog, an entry, or a model or topology file."""
    return _run_command("show", None, options, positionals=subjects)
