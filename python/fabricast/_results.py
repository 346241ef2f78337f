"""The result type of each command. `./dev docs` generates it from schemas/results.txt."""

from typing import Literal, NotRequired, TypedDict


class InitResult(TypedDict):
    """Output of `fabricast init --json`."""

    schema: int
    warnings: list[str]
    file: str


class GeneratedFile(TypedDict):
    """A generated configuration file."""

    name: str
    text: str


class ConfigureResult(TypedDict):
    """Output of `fabricast configure --json`."""

    schema: int
    warnings: list[str]
    files: list[GeneratedFile]


Engine = Literal["flow", "packet"]


class JobStorage(TypedDict):
    """Effect of checkpoints and data loading on a job."""

    checkpoint_bytes: int
    checkpoint_time_s: float
    checkpoint_stall_s: float
    step_data_bytes: int
    added_s: float
    added_by_stalls_s: float
    added_by_contention_s: float
    added_by_loading_s: float
    mean_step_s: float


class Parallelism(TypedDict):
    """Parallelism strategy of a training job."""

    seq_len: int
    global_batch: int
    micro_batch: int
    tp: int
    cp: int
    pp: int
    vpp: int
    dp: int
    ep: int
    etp: int
    expert_kernel: str | None
    schedule: str
    sharding: str
    shard_gpus: int | None
    lora_rank: int
    recompute: str
    recompute_share: float
    sequence_parallel: bool
    precision: str
    overlap: list[str]
    chosen: list[str]


class ServingPool(TypedDict):
    """GPUs of a serving job that have one role."""

    role: Literal["prefill", "decode", "both"]
    gpus: int
    replicas: int
    tp: int
    pp: int
    ep: int
    batch_tokens: int
    peak_tokens_per_s: float
    mean_batch: float
    mean_iteration_s: float
    weights_per_gpu_bytes: int
    kv_room_per_gpu_bytes: int


class FlowCompletion(TypedDict):
    """Flow completion times of a traffic job."""

    count: int
    fct_median_s: float
    fct_p99_s: float
    fct_p999_s: float
    fct_max_s: float


class SimulatedJob(TypedDict):
    """One job of a simulation."""

    name: str
    kind: str
    gpus: int
    time_s: float
    exposed_comm_s: float
    exposed_fabric_s: float
    uses_fabric: bool
    transfer_by_dimension_s: NotRequired[dict[str, float]]
    healthy_time_s: NotRequired[float]
    slowdown: NotRequired[float | None]
    storage: NotRequired[JobStorage]
    model: NotRequired[str]
    parameters: NotRequired[int]
    tokens_per_s: NotRequired[float]
    mfu: NotRequired[float]
    memory_per_gpu_bytes: NotRequired[int]
    layout: NotRequired[Parallelism]
    requests_per_s: NotRequired[float]
    ttft_p50_s: NotRequired[float]
    ttft_p99_s: NotRequired[float]
    tpot_p50_s: NotRequired[float]
    tpot_p99_s: NotRequired[float]
    meets_target: NotRequired[bool]
    overloaded: NotRequired[bool]
    tokens_per_s_within_target: NotRequired[float]
    requests_per_s_within_target: NotRequired[float]
    limit: NotRequired[str]
    peak_tokens_per_s: NotRequired[float]
    drained_replicas: NotRequired[int]
    pools: NotRequired[list[ServingPool]]
    kv_transfer_bytes: NotRequired[int]
    kv_transfer_s: NotRequired[float]
    steps: NotRequired[int]
    recorded_step_s: NotRequired[float | None]
    as_recorded: NotRequired[bool]
    assumptions: NotRequired[list[str]]
    flows: NotRequired[FlowCompletion]
    placement: NotRequired[str]
    traffic_class: NotRequired[int]
    start_s: NotRequired[float]
    runs: NotRequired[float | None]
    slowest_time_s: NotRequired[float | None]
    alone_time_s: NotRequired[float]
    sharing_slowdown: NotRequired[float]


LinkTotals = TypedDict(
    "LinkTotals",
    {
        "drops": int,
        "corrupted": int,
        "headroom_drops": int,
        "link_retries": int,
        "trims": int,
        "ecn_marks": int,
        "pauses": int,
        "credit_stalls": int,
        "watchdog_flushes": int,
        "name": str,
        "from": str,
        "to": str,
        "sent_bytes": int,
        "load": float,
        "queue_max_bytes": int,
        "queue_mean_bytes": int,
        "blocked_s": float,
    },
)


class NetworkTotals(TypedDict):
    """Traffic on the fabric."""

    drops: NotRequired[int]
    corrupted: NotRequired[int]
    headroom_drops: NotRequired[int]
    link_retries: NotRequired[int]
    trims: NotRequired[int]
    ecn_marks: NotRequired[int]
    pauses: NotRequired[int]
    credit_stalls: NotRequired[int]
    watchdog_flushes: NotRequired[int]
    data_packets: NotRequired[int]
    retransmits: NotRequired[int]
    timeouts: NotRequired[int]
    congestion_notices: NotRequired[int]
    latency_median_s: NotRequired[float]
    latency_p99_s: NotRequired[float]
    latency_p999_s: NotRequired[float]
    payload_bytes: int
    spine_bytes: int
    links: NotRequired[list[LinkTotals]]


class HostCpu(TypedDict):
    """CPU cores that communication keeps busy in each server."""

    cores_per_server: float
    polling_cores: float
    kernel_cores: float


class FaultImpact(TypedDict):
    """One injected fault."""

    description: str
    slowdown: float | None


class PartCount(TypedDict):
    """A quantity of one part."""

    name: str
    count: int


class StorageNetwork(TypedDict):
    """Storage servers and their network."""

    network_capex_usd: float
    network_tco_usd: float
    network_power_w: float
    network: str
    fabric: str
    servers: int
    ports: int
    drives_bytes_per_s: float
    parts: list[PartCount]
    rebuilding_capex_usd: float | None


class SlowdownCause(TypedDict):
    """One cause of lost time."""

    kind: str
    message: str
    code: str
    place: str | None
    places: list[str]
    place_count: int
    cost_s: float | None
    evidence: str
    remedy: str


class CriticalPathPart(TypedDict):
    """Total of one activity on a critical path."""

    what: str
    time_s: float
    transfers: int
    lost_s: float


class CriticalPathInterval(TypedDict):
    """One interval of a critical path."""

    what: str
    who: str
    start_s: float
    time_s: float


class CriticalPath(TypedDict):
    """The chain of dependencies that determined a job's time."""

    job: int
    start_s: float
    time_s: float
    unfollowed_s: float
    parts: list[CriticalPathPart]
    busiest: str | None
    longest_stretches: list[CriticalPathInterval]


class Hop(TypedDict):
    """One hop of a flow."""

    link: str
    links: int
    crossing_s: float
    pacing_s: NotRequired[float]
    mean_wait_s: NotRequired[float]
    longest_wait_s: NotRequired[float | None]
    blocked_s: NotRequired[float]


SlowFlow = TypedDict(
    "SlowFlow",
    {
        "job": int,
        "what": str,
        "from": str,
        "to": str,
        "size_bytes": int,
        "time_s": float,
        "at_line_rate_s": float,
        "stalled_s": NotRequired[float],
        "hops": list[Hop],
    },
)


Flow = TypedDict(
    "Flow",
    {
        "job": int,
        "what": str,
        "from": str,
        "to": str,
        "size_bytes": int,
        "time_s": float,
    },
)


class HotLink(TypedDict):
    """A congested link."""

    name: str
    load: float
    lost_s: NotRequired[float]
    mean_wait_s: NotRequired[float]
    flow_count: int
    senders: int
    flows: list[Flow]


class PauseTreeBranch(TypedDict):
    """One blocked link."""

    link: str
    behind: str
    depth: int
    blocked_s: float


class PauseTree(TypedDict):
    """Links blocked by backpressure from one root."""

    kind: Literal["pause", "credit"]
    root: str
    root_state: str
    link_count: int
    links: list[PauseTreeBranch]
    flows_through_root: int
    victim_count: int
    victims: list[Flow]


class LatencyDistribution(TypedDict):
    """Latency of one kind of transfer or packet."""

    job: int | None
    what: str
    count: int
    median_s: float
    p99_s: float
    p999_s: float
    max_s: float


class Explanation(TypedDict):
    """Analysis of a run's telemetry."""

    healthy: bool
    causes: list[SlowdownCause]
    critical_paths: list[CriticalPath]
    slowest_flows: list[SlowFlow]
    hottest_links: list[HotLink]
    pause_trees: list[PauseTree] | None
    latencies: list[LatencyDistribution]
    flows_left_out: bool


class SimulateResult(TypedDict):
    """Output of `fabricast simulate --json`."""

    schema: int
    warnings: list[str]
    engine: Engine
    fabric: str
    jobs: list[SimulatedJob]
    network: NetworkTotals
    host_cpu: HostCpu
    faults: NotRequired[list[FaultImpact]]
    cause: NotRequired[str | None]
    storage: NotRequired[StorageNetwork]
    simulated_s: float
    recorded_link: NotRequired[str]
    explanation: NotRequired[Explanation]


class Failures(TypedDict):
    """Expected failures of a job."""

    restarts_per_year: float
    network_restarts_per_year: float
    detours_per_year: float
    lost_to_network: float
    checkpoint_interval_s: float


class CandidateJob(TypedDict):
    """One job on one candidate."""

    name: str
    kind: str
    gpus: int
    time_s: float
    exposed_comm_s: float
    exposed_fabric_s: float
    uses_fabric: bool
    transfer_by_dimension_s: NotRequired[dict[str, float]]
    healthy_time_s: NotRequired[float]
    slowdown: NotRequired[float | None]
    storage: NotRequired[JobStorage]
    model: NotRequired[str]
    parameters: NotRequired[int]
    tokens_per_s: NotRequired[float]
    mfu: NotRequired[float]
    memory_per_gpu_bytes: NotRequired[int]
    layout: NotRequired[Parallelism]
    requests_per_s: NotRequired[float]
    ttft_p50_s: NotRequired[float]
    ttft_p99_s: NotRequired[float]
    tpot_p50_s: NotRequired[float]
    tpot_p99_s: NotRequired[float]
    meets_target: NotRequired[bool]
    overloaded: NotRequired[bool]
    tokens_per_s_within_target: NotRequired[float]
    requests_per_s_within_target: NotRequired[float]
    limit: NotRequired[str]
    peak_tokens_per_s: NotRequired[float]
    drained_replicas: NotRequired[int]
    pools: NotRequired[list[ServingPool]]
    kv_transfer_bytes: NotRequired[int]
    kv_transfer_s: NotRequired[float]
    steps: NotRequired[int]
    recorded_step_s: NotRequired[float | None]
    as_recorded: NotRequired[bool]
    assumptions: NotRequired[list[str]]
    flows: NotRequired[FlowCompletion]
    seeds_time_s: list[float] | None
    collisions_s: float | None
    cost_per_step_usd: float | None
    cost_per_million_tokens_usd: float | None
    goodput: float
    failures: NotRequired[Failures]
    wait_by_cause_s: NotRequired[dict[str, float]]
    wait_by_dimension_s: NotRequired[dict[str, float]]
    share: float
    pool: int
    work_gpu_hours: float
    work_cost_usd: float
    recovery_s: NotRequired[float]


class CandidateFault(TypedDict):
    """One injected fault."""

    description: str


class Ownership(TypedDict):
    """Components of the TCO other than capex, as present values."""

    support_usd: float
    licences_usd: float
    energy_usd: float
    staff_usd: float
    tuning_usd: float
    learning_usd: float


class QuoteLine(TypedDict):
    """One line of a vendor's quote."""

    text: str
    item: str | None
    sum_usd: float
    yearly: bool


class QuoteOmission(TypedDict):
    """A part that the design needs and the quote does not cover."""

    part: str
    count: int
    low_usd: float
    high_usd: float
    yearly: bool
    certain: bool


class Quote(TypedDict):
    """A vendor's quote."""

    lines: list[QuoteLine]
    omissions: list[QuoteOmission]
    includes_support: bool


class CandidatePool(TypedDict):
    """GPUs on a network of their own."""

    network_capex_usd: float
    network_tco_usd: float
    network_power_w: float
    ownership: Ownership
    rent_per_gpu_hour_usd: NotRequired[float]
    quote: NotRequired[Quote]
    name: str
    fabric: str
    gpus: int
    storage_network: NotRequired[str]


class Candidate(TypedDict):
    """One fabric or offer."""

    seeds_time_s: list[float] | None
    collisions_s: float | None
    cost_per_step_usd: float | None
    cost_per_million_tokens_usd: float | None
    network_capex_usd: float
    network_tco_usd: float
    network_power_w: float
    name: str
    jobs: list[CandidateJob]
    faults: NotRequired[list[CandidateFault]]
    network: NetworkTotals
    host_cpu: HostCpu
    pools: list[CandidatePool]
    work_cost_usd: float
    cost_per_year_usd: float
    idle_per_year_usd: float
    margin: float
    margin_low: float | None
    margin_high: float | None
    break_even_capex_usd: float | None
    break_even_discount: float | None
    ruled_out: bool
    loss_per_year_usd: NotRequired[float]
    completion_s: NotRequired[float]
    lateness_usd: NotRequired[float]
    requirements: NotRequired[dict[str, str]]


class Saving(TypedDict):
    """Annual saving of the choice."""

    over: str
    per_year_usd: float
    low_usd: float
    high_usd: float


class BreakEven(TypedDict):
    """Break-even analysis of two candidates, one of which is the choice."""

    name: str
    base: str
    extra_up_front_usd: float
    return_per_year_usd: float
    payback_years: float | None
    break_even_capex_usd: float | None
    comm_share: float
    break_even_comm_share: float | None


class Sensitivity(TypedDict):
    """Margin over the rival with one input at each end of its range."""

    input: str
    code: str
    subject: str | None
    range: str
    assumed: bool
    margin_at_low: float
    margin_at_high: float
    flips_to: str | None


class RequirementCost(TypedDict):
    """What dropping one mandatory requirement would save."""

    choice_without: str | None
    cost_per_year_usd: float
    time_share: float
    requirement: str
    ruled_out: list[str]


class JointRequirementCost(TypedDict):
    """What dropping requirements would save."""

    choice_without: str | None
    cost_per_year_usd: float
    time_share: float


class Caveat(TypedDict):
    """A limitation of the verdict."""

    code: str
    message: str
    blocking: bool


class CodedMessage(TypedDict):
    """A sentence with a code that stays the same when it is reworded."""

    code: str
    message: str


class Verdict(TypedDict):
    """The recommendation."""

    choice: str
    decisive: bool
    rank_by: Literal["cost", "time"]
    runner_up: str | None
    margin: float
    margin_low: float
    margin_high: float
    rival: str | None
    rival_margin: float
    confidence: float
    hardware_confidence: float
    hardware_decisive: bool
    rests_on_assumptions: bool
    proven_choice: str | None
    proven_confidence: float | None
    deciding_job: str | None
    saving: Saving | None
    premium: BreakEven | None
    sensitivities: list[Sensitivity]
    requirement_costs: list[RequirementCost]
    joint_requirement_cost: JointRequirementCost | None
    summary: str
    caveats: list[Caveat]
    money: list[str]
    reasons: list[str]
    coded_reasons: list[CodedMessage]
    flips: list[str]
    requirements: list[str]
    assumptions: list[str]
    coded_assumptions: list[CodedMessage]


class AcceptanceTest(TypedDict):
    """A benchmark for the delivered network."""

    pool: int
    collective: str
    gpus: int
    size_bytes: int
    time_s: float
    busbw_bytes_per_s: float
    most_time_s: float
    least_busbw_bytes_per_s: float


class ChangedMetric(TypedDict):
    """A metric that differs from the stored report."""

    name: str
    key: str
    before: float
    now: float


class ReportChanges(TypedDict):
    """Differences from a stored report."""

    date: str
    version: str
    choice_before: str
    verdict_changed: bool
    added: list[str]
    gone: list[str]
    figures: list[ChangedMetric]
    summary: str


class ExcludedCandidate(TypedDict):
    """A fabric that was not compared."""

    name: str
    reason: str
    code: str


class PacketTotals(TypedDict):
    """Totals of a run on the packet engine."""

    drops: int
    corrupted: int
    headroom_drops: int
    link_retries: int
    trims: int
    ecn_marks: int
    pauses: int
    credit_stalls: int
    watchdog_flushes: int
    data_packets: int
    retransmits: int
    timeouts: int
    congestion_notices: int
    latency_median_s: float
    latency_p99_s: float
    latency_p999_s: float


class EngineCheck(TypedDict):
    """One operation on both engines, in a scaled-down scenario."""

    fabric: str
    job: int
    dimension: str | None
    operation: str
    algorithm: str | None
    size_bytes: int
    slice_size_bytes: int
    slice_gpus: int
    slice_tiers: int
    slice_oversubscription: list[float]
    flow_time_s: float
    packet_time_s: float
    gap: float
    network: PacketTotals


class CorrectedCandidate(TypedDict):
    """A candidate's times with its exposed network time scaled by the gap."""

    name: str
    gap: float
    corrected_time_s: float | None
    corrected_job_times_s: list[float]


class Verification(TypedDict):
    """The verdict, corrected by runs on the packet engine."""

    checks: list[EngineCheck]
    fabrics: list[CorrectedCandidate]
    choice: str
    confidence: float
    stands: bool
    summary: str


class CompareResult(TypedDict):
    """Output of `fabricast compare --json`."""

    schema: int
    warnings: list[str]
    engine: Engine
    fabrics: list[Candidate]
    verdict: Verdict
    acceptance: NotRequired[list[AcceptanceTest]]
    changes: NotRequired[ReportChanges]
    left_out: list[ExcludedCandidate]
    verification: NotRequired[Verification]


SweptValue = str | float | bool


class PointFailure(TypedDict):
    """The error of a failed point."""

    kind: Literal["input", "stall", "memory", "fault"]
    message: str


class SweepPoint(TypedDict):
    """The comparison at one point."""

    engine: NotRequired[Engine]
    fabrics: list[Candidate]
    verdict: Verdict | None
    acceptance: NotRequired[list[AcceptanceTest]]
    changes: NotRequired[ReportChanges]
    left_out: NotRequired[list[ExcludedCandidate]]
    verification: NotRequired[Verification]
    values: dict[str, SweptValue]
    warnings: list[str]
    error: PointFailure | None


class SweptKey(TypedDict):
    """One varied key."""

    key: str
    axis: int
    values: list[SweptValue]
    magnitudes: list[float] | None


Crossover = TypedDict(
    "Crossover",
    {
        "key": str,
        "at": dict[str, SweptValue],
        "from": str,
        "to": str,
        "before": SweptValue,
        "after": SweptValue,
        "estimate": float | None,
        "decisive": bool,
        "decisive_before": SweptValue | None,
        "decisive_after": SweptValue | None,
        "summary": str,
    },
)


class SweepResult(TypedDict):
    """Output of `fabricast sweep --json`."""

    schema: int
    warnings: list[str]
    points: list[SweepPoint]
    keys: list[SweptKey]
    crossovers: list[Crossover]


class SwitchCounts(TypedDict):
    """Switch counts over all planes."""

    leaf: int
    spine: int
    core: int


LinkCounts = TypedDict(
    "LinkCounts",
    {
        "node_leaf": int,
        "leaf_spine": int,
        "spine_core": int,
        "global": NotRequired[int],
        "within_tier": NotRequired[int],
    },
)


class Tier(TypedDict):
    """One tier of switches."""

    switches: int
    ports_down: int
    ports_up: int


class CableLength(TypedDict):
    """A quantity of cables of one length."""

    length_m: float
    count: int


class BillLine(TypedDict):
    """One part of the bill of materials."""

    name: str
    kind: str
    category: str
    count: int
    spares: int
    unit_price_low_usd: float
    unit_price_high_usd: float
    yearly: bool
    price_basis: str
    price_date: str | None
    price_source: str
    unit_power_w: float
    price_assumed: bool
    power_assumed: bool
    lengths: NotRequired[list[CableLength]]


class LinkClass(TypedDict):
    """Links between two tiers on one medium."""

    lower_tier: int
    upper_tier: int
    medium: str
    links: int
    shortest_m: float
    longest_m: float


class Racks(TypedDict):
    """Rack plan."""

    server_racks: int
    switch_racks: int
    servers_per_rack: int
    top_of_rack_switches: int
    rows: int
    fullest_w: float
    beyond_air: int


class PowerBudget(TypedDict):
    """Power draw of the cluster."""

    switches_w: float
    optics_w: float
    nics_w: float
    management_w: float
    servers_w: float
    cooling_w: float
    share_of_cluster: float
    w_per_gbps: float
    hottest_switch_w: float
    w_per_rack_unit: float
    switch_needs_liquid: bool


class FailureDomain(TypedDict):
    """Effect of one failed device."""

    tier: int
    gpus_cut_off: int
    gpus_in_their_servers: int
    gpus_slowed: int
    share_lost: float


class GrowthStep(TypedDict):
    """One expansion of the network."""

    gpus: int
    tiers: int
    switches: int
    added_usd: float
    idle_usd: float
    cables_moved: int
    new_tier_above_gpus: int | None


class StrandedAssets(TypedDict):
    """What a move to another fabric writes off."""

    fabric: str
    stranded_usd: float
    kept: list[str]


class Growth(TypedDict):
    """Expansion plan."""

    steps: list[GrowthStep]
    switching_to: list[StrandedAssets]


class DesignResult(TypedDict):
    """Output of `fabricast design --json`."""

    schema: int
    warnings: list[str]
    network_capex_usd: float
    network_tco_usd: float
    network_power_w: float
    ownership: Ownership
    rent_per_gpu_hour_usd: NotRequired[float]
    quote: NotRequired[Quote]
    fabric: str
    topology: str
    planes: int
    switch_ports: int
    switches: SwitchCounts
    links: LinkCounts
    tiers: list[Tier]
    parts: list[BillLine]
    cables: list[LinkClass]
    link_faults: list[str]
    racks: Racks | None
    power: PowerBudget | None
    failure_domains: list[FailureDomain]
    growth: NotRequired[Growth]
    groups: NotRequired[int]
    sides: NotRequired[list[list[int]]]
    cubes: NotRequired[int]


class BenchRow(TypedDict):
    """One row of a predicted run."""

    size_bytes: int
    time_s: float
    busbw_bytes_per_s: float
    algorithm: str
    algbw_bytes_per_s: float
    protocol: str
    channels: int
    network: NotRequired[PacketTotals]


class BenchPrediction(TypedDict):
    """A predicted nccl-tests run."""

    schema: int
    warnings: list[str]
    engine: Engine
    fabric: str
    collective: str
    ranks: int
    uses_fabric: bool
    rows: list[BenchRow]


class MeasuredBenchRow(TypedDict):
    """One measured row with its prediction."""

    size_bytes: int
    time_s: float
    busbw_bytes_per_s: float
    algorithm: str
    measured_time_s: float
    measured_busbw_bytes_per_s: float


class BenchComparison(TypedDict):
    """One measured run."""

    collective: str
    fabric: str
    gpu: str
    ranks: int
    rows: list[MeasuredBenchRow]
    falls_short: bool
    findings: list[str]
    coded_findings: list[CodedMessage]


class BenchComparisons(TypedDict):
    """With --against: measured runs beside their predictions."""

    schema: int
    warnings: list[str]
    engine: Engine
    runs: list[BenchComparison]


BenchResult = BenchPrediction | BenchComparisons


class CatalogItem(TypedDict):
    """An entry of the catalog."""

    kind: str
    name: str
    description: str


class Catalog(TypedDict):
    """Without a subject: the catalog."""

    schema: int
    warnings: list[str]
    entries: list[CatalogItem]


class CatalogValue(TypedDict):
    """One key of an entry."""

    key: str
    value: str
    basis: str
    source: str


class CatalogEntry(TypedDict):
    """One entry with its values."""

    schema: int
    warnings: list[str]
    kind: str
    name: str
    description: str
    parameters: NotRequired[int]
    active_parameters: NotRequired[int]
    values: list[CatalogValue]


class CableGroup(TypedDict):
    """Cables of one rate."""

    to_hosts: bool
    count: int
    rate_bytes_per_s: float
    delay_min_s: NotRequired[float]
    delay_max_s: NotRequired[float]


class TierOversubscription(TypedDict):
    """Ratio of downlink to uplink bandwidth."""

    tier: int
    overall: float | None
    least: float | None
    most: float | None


class CablingFinding(TypedDict):
    """One cabling problem."""

    kind: str
    message: str
    code: str
    places: list[str]


class TopologySummary(TypedDict):
    """A topology file."""

    schema: int
    warnings: list[str]
    kind: Literal["topology"]
    format: str
    switches: int
    adapters: int
    links: int
    tiers: list[Tier]
    link_kinds: list[CableGroup]
    oversubscription: list[TierOversubscription]
    findings: list[CablingFinding]
    aggregation_nodes: NotRequired[int]
    servers: NotRequired[int]
    nics_per_server: NotRequired[int]
    assumptions: NotRequired[list[str]]


class ForwardingTables(TypedDict):
    """Forwarding tables without a topology."""

    schema: int
    warnings: list[str]
    kind: Literal["tables"]
    switches: int
    entries: int


class FlowFile(TypedDict):
    """A file of flows."""

    schema: int
    warnings: list[str]
    kind: Literal["flows"]
    format: str
    flows: int
    hosts: int
    payload_bytes: int
    triggers: int
    triggered_flows: int
    first_start_s: float
    last_start_s: float


ShowResult = Catalog | CatalogEntry | TopologySummary | ForwardingTables | FlowFile


class MeasuredStep(TypedDict):
    """One step of a rank."""

    span_s: float | None
    compute_s: float
    comm_s: float | None
    overlap_s: float | None
    exposed_comm_s: float | None
    exposed_transfer_s: float | None
    exposed_fabric_s: float | None
    copy_s: float
    idle_s: float | None
    gpu_events: int
    comm_kernels: int
    step: int
    host_s: float


class MeasuredRank(TypedDict):
    """One recorded rank."""

    span_s: float | None
    compute_s: float
    comm_s: float | None
    overlap_s: float | None
    exposed_comm_s: float | None
    exposed_transfer_s: float | None
    exposed_fabric_s: float | None
    copy_s: float
    idle_s: float | None
    gpu_events: int
    comm_kernels: int
    rank: int
    file: str
    transfer_s: float | None
    waiting_s: float | None
    times_last: int | None
    waiting_caused_s: float | None
    steps: list[MeasuredStep]
    contents: NotRequired[dict[str, int]]


class MeasuredCalls(TypedDict):
    """Calls of one kind in one process group."""

    collective: str
    group: str
    group_name: str
    group_size: int
    members_assumed: bool
    crosses_fabric: bool
    calls: int
    sized_calls: int
    total_bytes: int | None
    input_bytes: int | None
    min_bytes: int | None
    max_bytes: int | None
    kernel_s: float | None
    transfer_s: float | None
    busbw_bytes_per_s: float | None
    complete: bool


class UnclassifiedKernel(TypedDict):
    """A kernel that was not recognized."""

    name: str
    calls: int
    share: float


class Replay(TypedDict):
    """Recorded and replayed step times."""

    steps: int
    recorded_step_s: float
    step_s: float
    step_by_dependencies_s: float
    step_with_free_fabric_s: float


class MeasureResult(TypedDict):
    """Output of `fabricast measure --json`."""

    schema: int
    warnings: list[str]
    format: str
    version: str | None
    device: str | None
    world_size: int
    world_size_known: bool
    scaleup_domain: int
    complete: bool
    ranks: list[MeasuredRank]
    collectives: list[MeasuredCalls]
    stragglers: list[int]
    transfer_s: NotRequired[float]
    fabric_transfer_s: NotRequired[float]
    unclassified_kernels: list[UnclassifiedKernel]
    replay: NotRequired[Replay]
    most_saved_share: float | None
    findings: list[str]
    coded_findings: list[CodedMessage]
    summary: str
    summary_code: str


class CalibratedParameter(TypedDict):
    """One parameter, with one pair of before and after keys."""

    key: str
    owner: str
    status: str
    before_s: NotRequired[float]
    after_s: NotRequired[float]
    before_bytes: NotRequired[float]
    after_bytes: NotRequired[float]
    before_share: NotRequired[float]
    after_share: NotRequired[float]
    points: int
    note: str
    note_code: str | None


class HoldoutError(TypedDict):
    """Relative error on points that the fit did not use."""

    points: int
    median_error_before: float
    median_error_after: float
    mean_error_before: float
    mean_error_after: float


class CalibrationPoint(TypedDict):
    """One measured size."""

    size_bytes: int
    measured_time_s: float
    time_before_s: float
    time_after_s: float | None
    left_out: bool


class CalibratedRun(TypedDict):
    """One run used for calibration."""

    file: str
    line: int
    collective: str
    ranks: int
    fault: str | None
    fault_code: str | None
    left_out_error: HoldoutError | None
    rows: list[CalibrationPoint]


class CalibrateResult(TypedDict):
    """Output of `fabricast calibrate --json`."""

    schema: int
    warnings: list[str]
    broken: bool
    base: str
    fabric: str
    library: str
    constants: list[CalibratedParameter]
    left_out_error: HoldoutError | None
    runs: list[CalibratedRun]
    toml: str | None


class RankedCause(TypedDict):
    """One candidate root cause."""

    cause: str
    share: float
    severity: str
    severity_code: str
    fits_curves: bool
    curve_error: float | None
    could_show: bool
    busbw_bytes_per_s: list[float]
    supported_by: list[str]
    unexplained: list[str]
    missing: list[str]
    remedy: str


class ExcludedCause(TypedDict):
    """A cause that cannot occur."""

    cause: str
    reason: str
    code: str


class DiagnosedRun(TypedDict):
    """One run at its largest size."""

    file: str
    line: int
    collective: str
    ranks: int
    size_bytes: int
    measured_busbw_bytes_per_s: float
    healthy_busbw_bytes_per_s: float


class Symptom(TypedDict):
    """One piece of evidence."""

    sign: str
    present: bool
    message: str
    code: str
    file: str
    line: int


class Expectation(TypedDict):
    """The expected result of a measurement under one cause."""

    cause: str
    result: str
    time_s: float | None


class NextMeasurement(TypedDict):
    """A proposed measurement."""

    purpose: str
    code: str
    command: str
    expected: list[Expectation]


class DiagnoseResult(TypedDict):
    """Output of `fabricast diagnose --json`."""

    schema: int
    warnings: list[str]
    fabric: str
    outcome: str
    reservation: str | None
    reservation_code: str | None
    leaders: list[str]
    causes: list[RankedCause]
    other_share: float
    impossible: list[ExcludedCause]
    runs: list[DiagnosedRun]
    signs: list[Symptom]
    next: list[NextMeasurement]
    notes: list[str]
    coded_notes: list[CodedMessage]


class AuditFinding(TypedDict):
    """One finding."""

    severity: str
    check: str
    message: str
    code: str
    file: str
    line: int | None
    key: str | None
    ports: list[str]
    effect: str
    fix: str


class UncheckedItem(TypedDict):
    """Something that was not checked."""

    file: str | None
    what: str
    code: str


class RoceMarking(TypedDict):
    """Priority marking of RoCE packets."""

    dscp: int
    dscp_stated: bool
    pcp: int
    cnp_dscp: int


class EcnCurve(TypedDict):
    """ECN thresholds, in the unit that the configuration uses."""

    min_bytes: NotRequired[float]
    max_bytes: NotRequired[float]
    min_s: NotRequired[float]
    max_s: NotRequired[float]
    min_share: NotRequired[float]
    max_share: NotRequired[float]
    min_cells: NotRequired[float]
    max_cells: NotRequired[float]
    probability: float


class IngressBuffer(TypedDict):
    """Ingress buffer settings of a class."""

    size_bytes: int | None
    xon_bytes: int | None
    xon_offset_bytes: int | None
    alpha: float | None
    pool_bytes: int | None
    pool_share: float | None
    headroom_share: float | None


QosClass = TypedDict(
    "QosClass",
    {
        "class": str,
        "priority": int,
        "queue": int,
        "lossless": bool | None,
        "ecn": bool | None,
        "ecn_curve": EcnCurve | None,
        "strict": bool | None,
        "pause_at_bytes": int | None,
        "headroom_bytes": int | None,
        "headroom_for_m": float | None,
        "buffer": IngressBuffer,
    },
)


class QosPort(TypedDict):
    """Ports with equal settings."""

    names: list[str]
    carries_roce: bool
    trust: str | None
    pfc_priorities: list[int]
    rate_bytes_per_s: float | None
    cable_m: float | None
    mtu_bytes: int | None
    watchdog: bool | None
    dcbx_decides: bool | None
    class_of_dscp: list[str | None]
    class_of_pcp: list[str | None]
    classes: list[QosClass]


class QosDevice(TypedDict):
    """One switch or NIC."""

    files: list[str]
    format: str
    hostname: str | None
    load_balancing: str | None
    ports: list[QosPort]


class AuditedJob(TypedDict):
    """One job of a run."""

    time_s: float
    slowdown: float | None


class AuditRun(TypedDict):
    """One simulation of a configuration."""

    label: str
    code: str
    findings: list[int]
    jobs: list[AuditedJob]
    stall: str | None
    drops: NotRequired[int]
    pauses: NotRequired[int]
    ecn_marks: NotRequired[int]


class AuditCosts(TypedDict):
    """Simulated effect of the findings."""

    fabric: str
    engine: Engine
    settings: dict[str, str]
    mended: AuditRun
    alone: list[AuditRun]
    configured: AuditRun
    not_simulated: list[int]


class AuditResult(TypedDict):
    """Output of `fabricast audit --json`."""

    schema: int
    warnings: list[str]
    has_faults: bool
    findings: list[AuditFinding]
    unchecked: list[UncheckedItem]
    roce: RoceMarking
    devices: list[QosDevice]
    costs: AuditCosts | None


class TunedChange(TypedDict):
    """One changed fabric key."""

    key: str
    before: str | None
    after: str
    worth_share: float | None
    put_back_to: str | None
    required_as: str | None
    required_code: str | None


class SeedRange(TypedDict):
    """Consecutive seeds."""

    first: int
    count: int


class TuningWorkload(TypedDict):
    """One simulated operation."""

    name: str
    weight: float
    gpus: int
    size_bytes: NotRequired[int]
    job_size_bytes: NotRequired[int]


class TuningSample(TypedDict):
    """Results of one configuration."""

    times_s: list[float]
    stalls: int
    latency_p99_s: NotRequired[float]
    pauses: NotRequired[float]
    ecn_marks: NotRequired[float]
    drops: NotRequired[float]


class TuningCheck(TypedDict):
    """A paired comparison on new seeds."""

    engine: Engine
    whole: bool
    seeds: SeedRange
    parts: list[TuningWorkload]
    before: TuningSample
    after: TuningSample
    gain: float | None
    gain_low: float | None
    gain_high: float | None


class BalancingOption(TypedDict):
    """One load balancing mode."""

    mode: str
    chosen: bool
    needs: str
    extra_time_share: float | None
    left_out_reason: str | None
    left_out_code: str | None


class TuningSearch(TypedDict):
    """The search over fabric keys."""

    engine: Engine
    keys: list[str]
    slice: list[TuningWorkload]
    probed: list[TuningWorkload]
    seeds: SeedRange
    tunings: int
    simulations: int
    budget_s: float
    budget_packets: float
    work_packets: float
    end: str


class TuneResult(TypedDict):
    """Output of `fabricast tune --json`."""

    schema: int
    warnings: list[str]
    fabric: str
    real_gain: bool
    summary: str
    summary_code: str
    changes: list[TunedChange]
    checks: list[TuningCheck]
    rejected: TuningCheck | None
    load_balancing: list[BalancingOption]
    search: TuningSearch
    files: list[GeneratedFile]


class ErrorStatistics(TypedDict):
    """Absolute relative error."""

    mean: float
    median: float
    worst: float


class ErrorSummary(TypedDict):
    """Error of a set of results."""

    name: str
    results: int
    fitted: int
    error: ErrorStatistics
    left_out_error: ErrorStatistics | None


class RefittedParameter(TypedDict):
    """One refitted catalog key."""

    key: str
    unit: str
    catalog: float
    refitted: float
    lowest: float
    highest: float


class ValidatedPoint(TypedDict):
    """One data point."""

    measured: NotRequired[float]
    predicted: NotRequired[float]
    left_out: NotRequired[float]
    measured_s: NotRequired[float]
    predicted_s: NotRequired[float]
    left_out_s: NotRequired[float]
    error: float
    size_bytes: NotRequired[int]


class ValidatedMeasurement(TypedDict):
    """One published result."""

    name: str
    set: str
    source: str
    fitted: bool
    figure: str
    points: list[ValidatedPoint]


class ValidatedGroup(TypedDict):
    """One group of published measurements."""

    name: str
    sets: list[ErrorSummary]
    by_source: list[ErrorSummary]
    constants: list[RefittedParameter]
    results: list[ValidatedMeasurement]
    sources: dict[str, str]


class ValidateResult(TypedDict):
    """Output of `fabricast validate --json`."""

    schema: int
    warnings: list[str]
    groups: list[ValidatedGroup]
