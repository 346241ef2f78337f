"""The types of each command's keywords. `fabricast COMMAND --help` describes the flags of the same names."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Sequence[Path]
Scenario: TypeAlias = Path | Mapping[str, Any]
ProgressCallback: TypeAlias = Callable[[float], object]


class CommonOptions(TypedDict, total=False):
    progress: ProgressCallback


class ClusterOptions(CommonOptions, total=False):
    gpus: int
    gpu: str
    set: Mapping[str, Any]


class FabricOptions(ClusterOptions, total=False):
    fabric: str


class JobOptions(TypedDict, total=False):
    model: Path
    trace: Path
    comm_share: float | str


class RunOptions(TypedDict, total=False):
    seed: int
    threads: int


class EngineOptions(RunOptions, total=False):
    engine: Literal["flow", "packet"]


class PriceOptions(TypedDict, total=False):
    prices: Path
    exchange_rate: Mapping[str, float]


class ExportOptions(TypedDict, total=False):
    export: Path
    format: str


class InitOptions(CommonOptions, total=False):
    gpus: int
    gpu: str
    model: Path


class ComparisonOptions(ClusterOptions, JobOptions, EngineOptions, PriceOptions, total=False):
    fabrics: str | Iterable[str]
    seeds: int
    verify: bool


class CompareOptions(ComparisonOptions, total=False):
    report: Path | Iterable[Path]


class SweepOptions(ComparisonOptions, total=False):
    journal: Path
    csv: Path
    report: Path


class SimulateOptions(FabricOptions, JobOptions, EngineOptions, total=False):
    explain: bool
    no_explain: bool
    perfetto: Path
    report: Path
    csv: Path
    all_links: bool
    pcap: Path
    snaplen: int
    variables: Path
    link: str


class BenchOptions(FabricOptions, EngineOptions, total=False):
    against: Path
    sizes: Iterable[int | str]
    minbytes: int | str
    maxbytes: int | str
    stepfactor: int


class MeasureOptions(CommonOptions, total=False):
    comm_kernel: str | Iterable[str]
    scaleup_domain: int
    gpu: str
    gpus: int
    threads: int


class DesignOptions(FabricOptions, JobOptions, PriceOptions, ExportOptions, total=False):
    parts: Path
    cables: Path
    grow_to: int


class AuditOptions(FabricOptions, JobOptions, EngineOptions, total=False):
    dscp: int
    link_rate: str
    cable_length: str
    host_cable_length: str


class ConfigureOptions(FabricOptions, total=False):
    output: Path
    force: bool
    ports: int
    lanes: int


class TuneOptions(ConfigureOptions, JobOptions, RunOptions, total=False):
    budget: str
    stop_after: str
    keep: str | Iterable[str]


class CalibrateOptions(FabricOptions, EngineOptions, total=False):
    name: str
    output: Path
    force: bool
    collective: str


class DiagnoseOptions(FabricOptions, RunOptions, total=False):
    collective: str


class ValidateOptions(CommonOptions, RunOptions, total=False):
    points: bool
    plot: Path
    refit: bool
    set: Mapping[str, Any]


class ShowOptions(CommonOptions, ExportOptions, total=False):
    pass
