#include "analysis/diagnose/diagnose.hpp"

#include <gmock/gmock.h>

#include <format>
#include <print>

#include "base/strings.hpp"
#include "support/error_matchers.hpp"
#include "support/fault_injected_cluster.hpp"
#include "support/scenarios.hpp"

namespace fabricast::diagnose {
namespace {

using testing::Contains;
using testing::ElementsAre;

Scenario parse_scenario_settings(const std::string& settings) {
  const std::vector<std::string> tokens = split_trimmed(settings, ' ');
  return load_test_scenario({tokens.begin(), tokens.end()});
}

ClusterDiagnosis run_diagnosis(const std::vector<formats::DiagnosticFile>& texts, const std::string& fabric,
                               const std::string& cluster_settings = "cluster.gpus=32",
                               int thread_count = 1) {
  CurveRequest request{.fabric = fabric};
  request.scenario.defaults.push_back(config::parse_override("cluster.gpu=h100"));
  for (const std::string& setting : split_trimmed(cluster_settings, ' '))
    request.scenario.overrides.push_back(config::parse_override(setting));
  Warnings ignored_warnings;
  return diagnose_cluster(formats::parse_diagnostic_inputs(texts, ignored_warnings), request,
                          {.thread_count = thread_count}, ignored_warnings);
}

FaultInjectedCluster make_four_server_cluster(const std::string& fault, const std::string& fabric = "roce") {
  return {parse_scenario_settings("cluster.gpus=32 " + fault), fabric};
}

std::vector<formats::DiagnosticFile> generate_diagnostic_inputs(const FaultInjectedCluster& cluster,
                                                                Bytes size = mebibytes(16)) {
  std::vector<formats::DiagnosticFile> texts = cluster.make_counter_snapshots(size, 1000);
  texts.push_back({"run.log", cluster.format_debug_log() + cluster.format_benchmark_log()});
  return texts;
}

constexpr const char* kSlowNicFault = "fault.kind=slow-link fault.where=nic10 fault.slowdown=3";

TEST(Diagnose, ReportsHealthyClusterAndExcludedCauses) {
  const ClusterDiagnosis result =
      run_diagnosis(generate_diagnostic_inputs(make_four_server_cluster("")), "roce");
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Healthy);
  EXPECT_TRUE(std::ranges::none_of(result.symptoms, &Symptom::is_present));
  EXPECT_THAT(result.excluded_causes,
              Contains(testing::Pair(RootCause::Placement, ExclusionReason::SingleSwitch)));
  double probability_sum = result.ranking.unmodelled_cause_probability;
  for (const RankedCause& ranked : result.ranking.causes) probability_sum += ranked.probability;
  EXPECT_NEAR(probability_sum, 1, 1e-9);
}

TEST(Diagnose, IdentifiesFaultsSupportedByLogsOrCounters) {
  for (const auto& [fault, fabric, cause] :
       {std::tuple{"cluster.gpudirect=false", "roce", RootCause::GpuDirectOff},
        {"fabric.tcp.network_cores=4", "tcp", RootCause::TcpFallback},
        {"network.loss=0.001", "roce", RootCause::Loss}}) {
    const ClusterDiagnosis result =
        run_diagnosis(generate_diagnostic_inputs(make_four_server_cluster(fault, fabric)), "roce");
    EXPECT_EQ(result.verdict, DiagnosisVerdict::Identified) << fault;
    EXPECT_THAT(result.likely_causes, ElementsAre(cause)) << fault;
  }
}

TEST(Diagnose, NextMeasurementResolvesAmbiguousCurve) {
  const FaultInjectedCluster cluster = make_four_server_cluster(kSlowNicFault);
  const ClusterDiagnosis result = run_diagnosis({{"run.log", cluster.format_benchmark_log()}}, "roce");
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Inconclusive);
  EXPECT_THAT(result.likely_causes, testing::IsSupersetOf({RootCause::SlowLink, RootCause::SlowPcie}));
  ASSERT_FALSE(result.next_measurements.empty());
  const auto& expected = result.next_measurements.front().expectations;
  EXPECT_NE(std::tie(expected[0].symptoms, expected[0].expected_time),
            std::tie(expected[1].symptoms, expected[1].expected_time));

  std::string port_speed_log = cluster.format_debug_log();
  for (int nic = 0; nic < 8; ++nic) {
    port_speed_log +=
        std::format("node1:1:1 [0] NCCL INFO NET/IB: [{0}] mlx5_{0}:uverbs{0}:1/RoCE speed={1} context=0x1\n",
                    nic, nic == 2 ? 100'000 : 400'000);
  }
  const ClusterDiagnosis result_with_log =
      run_diagnosis({{"run.log", cluster.format_benchmark_log()}, {"debug.log", port_speed_log}}, "roce");
  EXPECT_EQ(result_with_log.verdict, DiagnosisVerdict::Identified);
  EXPECT_THAT(result_with_log.likely_causes, ElementsAre(RootCause::SlowLink));
  EXPECT_NEAR(result_with_log.ranking.causes.front().hypothesis.severity, 3, 0.45);
  EXPECT_THAT(result_with_log.symptoms.front().evidence,
              testing::VariantWith<SlowestPort>(testing::FieldsAre(
                  "node1", HasSubstrings("mlx5_2"), gigabits_per_second(100), gigabits_per_second(400))));
}

TEST(Diagnose, ScaleUpFaultIsUnexplained) {
  const FaultInjectedCluster cluster{parse_scenario_settings("cluster.gpus=8 cluster.scaleup_rate=100GB/s"),
                                     "roce"};
  const ClusterDiagnosis result = run_diagnosis({{"run.log", cluster.format_benchmark_log()}}, "roce");
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Unexplained);
  EXPECT_TRUE(result.likely_causes.empty());
}

TEST(Diagnose, SingleServerRunIsInconclusive) {
  const FaultInjectedCluster cluster{parse_scenario_settings("cluster.gpus=8"), "roce"};
  EXPECT_EQ(run_diagnosis({{"run.log", cluster.format_benchmark_log()}}, "roce").verdict,
            DiagnosisVerdict::Inconclusive);
}

TEST(Diagnose, HealthyBaselineExcludesFaultyNcclSetting) {
  const std::string log = "n:1:1 [0] NCCL INFO NCCL_NET_GDR_LEVEL set by environment to LOC\n" +
                          make_four_server_cluster("cluster.gpudirect=false").format_benchmark_log();
  const ClusterDiagnosis result = run_diagnosis({{"run.log", log}}, "roce");
  EXPECT_THAT(result.likely_causes, ElementsAre(RootCause::GpuDirectOff));
  EXPECT_GT(result.runs.front().healthy_bandwidth, result.runs.front().measured_bandwidth * 2);
}

TEST(Diagnose, ReportsSymptomsOfTwoConcurrentFaults) {
  const ClusterDiagnosis result = run_diagnosis(
      generate_diagnostic_inputs(make_four_server_cluster("cluster.gpudirect=false network.loss=0.001")),
      "roce");
  EXPECT_FALSE(result.ranking.causes.front().unexplained_symptoms.empty());
  EXPECT_THAT(result.symptoms, Contains(testing::FieldsAre(SymptomKind::HostStaging, true, testing::_,
                                                           testing::_, testing::_, testing::_)));
}

TEST(Diagnose, CountersDistinguishPfcEcnAndCorruptionFaults) {
  const auto diagnose_counters = [](std::int64_t pauses, std::int64_t marks, std::int64_t discards,
                                    std::int64_t corrupted) {
    const auto format_snapshot = [&](std::int64_t multiplier) {
      return std::format(
          "tx_packets_phy: {}\nrx_prio3_pause: {}\nnp_cnp_sent: {}\nrx_discards_phy: {}\n"
          "rx_crc_errors_phy: {}\npacket_seq_err: {}\n",
          100'000'000 * multiplier, pauses * multiplier, marks * multiplier, discards * multiplier,
          corrupted * multiplier, (discards + corrupted) * multiplier);
    };
    return run_diagnosis({{"before", format_snapshot(1)}, {"after", format_snapshot(2)}}, "roce");
  };
  EXPECT_EQ(diagnose_counters(900'000, 0, 0, 0).ranking.causes.front().hypothesis.fault,
            FaultHypothesis::NoEcn);
  EXPECT_EQ(diagnose_counters(0, 0, 9000, 0).ranking.causes.front().hypothesis.fault, FaultHypothesis::NoPfc);
  EXPECT_EQ(diagnose_counters(0, 0, 0, 9000).ranking.causes.front().hypothesis.fault,
            FaultHypothesis::Corruption);
  const ClusterDiagnosis low_count_result = diagnose_counters(3, 5, 1, 2);
  EXPECT_EQ(low_count_result.verdict, DiagnosisVerdict::Inconclusive);
  EXPECT_EQ(low_count_result.likely_causes.front(), RootCause::Healthy);
}

TEST(Diagnose, RanksPlacementWhenClusterSizeIsUnknown) {
  const ClusterDiagnosis result = run_diagnosis(
      {{"run.log", make_four_server_cluster("", "infiniband").format_benchmark_log()}}, "infiniband", "");
  EXPECT_THAT(result.ranking.causes, Contains(testing::Field(&RankedCause::cause, RootCause::Placement)));
}

TEST(Diagnose, ReportsSharpOffWhenSharpIsConfigured) {
  const FaultInjectedCluster cluster{parse_scenario_settings("cluster.gpus=64"), "infiniband",
                                     Collective::AllReduce};
  EXPECT_THAT(
      run_diagnosis({{"run.log", cluster.format_benchmark_log()}}, "infiniband-sharp", "cluster.gpus=64")
          .likely_causes,
      Contains(RootCause::SharpOff));
}

TEST(Diagnose, RanksRingOnlyFirstForSlowAllReduce) {
  const std::string two_server_settings = "cluster.gpu=b200 cluster.gpus=16";
  const FaultInjectedCluster cluster{parse_scenario_settings(two_server_settings + " nccl.algo=Ring"),
                                     "infiniband", Collective::AllReduce};
  const ClusterDiagnosis result =
      run_diagnosis({{"run.log", cluster.format_benchmark_log()}}, "infiniband", two_server_settings);
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Inconclusive);
  EXPECT_EQ(result.likely_causes.at(0), RootCause::RingOnly);
}

TEST(Diagnose, ReportsSlowdownFromNcclSettings) {
  const std::string log =
      "n:1:1 [0] NCCL INFO NCCL_MAX_NCHANNELS set by environment to 2.\n" +
      make_four_server_cluster("nccl.max_nchannels=2", "infiniband").format_benchmark_log();
  const ClusterDiagnosis result = run_diagnosis({{"run.log", log}}, "infiniband");
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Inconclusive);
  const auto limit = std::get<NcclSettingsLimit>(result.caveat.value());
  EXPECT_LT(limit.configured_bandwidth, limit.default_bandwidth);
}

TEST(Diagnose, LowCrcErrorRateDoesNotExplainSlowLink) {
  const auto format_snapshot = [](std::int64_t multiplier) {
    return std::format("tx_packets_phy: {0}\nrx_crc_errors_phy: {1}\npacket_seq_err: {1}\n",
                       200'000'000 * multiplier, 400 * multiplier);
  };
  const ClusterDiagnosis result =
      run_diagnosis({{"run.log", make_four_server_cluster(kSlowNicFault).format_benchmark_log()},
                     {"before", format_snapshot(1)},
                     {"after", format_snapshot(2)}},
                    "roce");
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Inconclusive);
}

TEST(Diagnose, SingleSlowCollectiveIsUnexplained) {
  std::vector<formats::DiagnosticFile> texts;
  for (const Collective collective :
       {Collective::AllGather, Collective::AllReduce, Collective::Broadcast, Collective::Reduce})
    texts.push_back(
        {std::string(get_enum_name(collective)),
         FaultInjectedCluster{parse_scenario_settings("cluster.gpus=32"), "infiniband", collective}
             .format_benchmark_log()});
  const FaultInjectedCluster slow_case{parse_scenario_settings("cluster.gpus=32 cluster.nic_rate=100Gb/s"),
                                       "infiniband", Collective::ReduceScatter};
  texts.push_back({"slow", slow_case.format_benchmark_log()});
  const ClusterDiagnosis result = run_diagnosis(texts, "infiniband");
  EXPECT_EQ(result.verdict, DiagnosisVerdict::Unexplained);
  EXPECT_GT(result.ranking.unmodelled_cause_probability, 2 * result.ranking.causes.front().probability);
}

TEST(Diagnose, ResultIsIndependentOfThreadCount) {
  const std::vector<formats::DiagnosticFile> texts{
      {"run.log", make_four_server_cluster(kSlowNicFault).format_benchmark_log()}};
  EXPECT_EQ(run_diagnosis(texts, "roce", "cluster.gpus=32", 1).ranking.unmodelled_cause_probability,
            run_diagnosis(texts, "roce", "cluster.gpus=32", 2).ranking.unmodelled_cause_probability);
}

struct InjectedFault {
  RootCause root_cause;
  /// Alternative scenario settings that inject the fault; a run uses index `seed % size()`.
  std::vector<std::string> setting_variants;
  std::string fabric;
};

std::vector<InjectedFault> list_injected_faults(const std::string& fabric) {
  const std::string fabric_prefix = "fabric." + fabric;
  const std::string scattered = "network.placement=scattered ";
  const std::string slow_link_prefix = "fault.kind=slow-link fault.where=nics ";
  std::vector<InjectedFault> faults{
      {RootCause::Healthy, {""}, fabric},
      {RootCause::SlowLink,
       {slow_link_prefix + "fault.slowdown=2", slow_link_prefix + "fault.slowdown=5 fault.count=2",
        "cluster.nics_per_node=4"},
       fabric},
      {RootCause::SlowPcie,
       {"cluster.pcie_rate=27GB/s", "cluster.pcie_rate=13GB/s", "cluster.pcie_rate=35GB/s"},
       fabric},
      {RootCause::GpuDirectOff,
       {"cluster.gpudirect=false", "cluster.gpudirect=false cluster.host_rate=70GB/s"},
       fabric},
      {RootCause::TcpFallback, {"fabric.tcp.network_cores=2", "fabric.tcp.network_cores=12", ""}, "tcp"},
      {RootCause::Placement, {scattered}, fabric}};
  if (fabric == "infiniband") {
    faults.push_back(
        {RootCause::HashCollisions, {scattered + fabric_prefix + ".load_balancing=static"}, fabric});
    faults.push_back({RootCause::Loss, {"network.loss=0.02", "network.loss=0.05"}, fabric});
    return faults;
  }
  faults.push_back(
      {RootCause::HashCollisions,
       {fabric_prefix + ".qps=1", scattered + fabric_prefix + ".qps=1", scattered + fabric_prefix + ".qps=2"},
       fabric});
  faults.push_back(
      {RootCause::Loss, {"network.loss=0.0003", "network.loss=0.002", "network.loss=0.00005"}, fabric});
  faults.push_back({RootCause::EcnOrPfc,
                    {fabric_prefix + ".flow_control=none " + fabric_prefix + ".queue_limit=64KiB",
                     fabric_prefix + ".ecn_min=5kB " + fabric_prefix + ".ecn_max=50kB " + fabric_prefix +
                         ".ecn_probability=1",
                     fabric_prefix + ".congestion_control=none " + fabric_prefix + ".pause_above=100kB"},
                    fabric});
  return faults;
}

struct DiagnosisStats {
  int case_count = 0;
  int top_ranked_count = 0;
  int likely_cause_count = 0;
  int identified_count = 0;
  int false_healthy_count = 0;

  void record_diagnosis(const ClusterDiagnosis& result, RootCause cause) {
    if (result.verdict == DiagnosisVerdict::Identified) {
      EXPECT_EQ(result.likely_causes.front(), cause);
    }
    // Skips healthy cases and cases with `healthy_bandwidth` below 1.25 x `measured_bandwidth`, a slowdown
    // within the model error.
    if (cause == RootCause::Healthy ||
        result.runs.front().healthy_bandwidth < result.runs.front().measured_bandwidth * 1.25)
      return;
    ++case_count;
    top_ranked_count += result.ranking.causes.front().cause == cause ? 1 : 0;
    likely_cause_count += static_cast<int>(std::ranges::count(result.likely_causes, cause));
    identified_count += result.verdict == DiagnosisVerdict::Identified ? 1 : 0;
    false_healthy_count += result.verdict == DiagnosisVerdict::Healthy ? 1 : 0;
  }
  void print_row(std::string_view input_label) const {
    std::print("| {} | {} | {} | {} | {} | {} |\n", input_label, case_count, top_ranked_count,
               likely_cause_count, identified_count, false_healthy_count);
  }
};

/// Prints the accuracy table of docs/guides/diagnose.md. Disabled by default because its run time is on the
/// order of minutes.
TEST(Diagnose, DISABLED_PrintsAccuracyOnInjectedFaults) {
  DiagnosisStats timing_only_stats;
  DiagnosisStats all_input_stats;
  for (const auto& [fabric, gpu_count] : {std::pair{"infiniband", 144}, {"roce", 192}}) {
    const std::string cluster_settings =
        std::format("cluster.gpus={} network.topology=fat-tree network.oversubscription=3 ", gpu_count);
    for (const InjectedFault& fault : list_injected_faults(fabric)) {
      for (std::uint64_t seed = 0; seed < 3; ++seed) {
        const std::string& settings = fault.setting_variants[seed % fault.setting_variants.size()];
        SCOPED_TRACE(std::format("{} {}, seed {}", fabric, settings, seed));
        const FaultInjectedCluster cluster{parse_scenario_settings(cluster_settings + settings), fault.fabric,
                                           seed == 1 ? Collective::AllReduce : Collective::AllGather,
                                           100 + seed + 10 * static_cast<std::uint64_t>(fault.root_cause)};
        timing_only_stats.record_diagnosis(
            run_diagnosis({{"run.log", cluster.format_benchmark_log()}}, fabric, cluster_settings),
            fault.root_cause);
        all_input_stats.record_diagnosis(
            run_diagnosis(generate_diagnostic_inputs(cluster, mebibytes(seed == 1 ? 24 : 48)), fabric,
                          cluster_settings),
            fault.root_cause);
      }
    }
  }
  timing_only_stats.print_row("Times alone");
  all_input_stats.print_row("With logs and counters");
}

}  // namespace
}  // namespace fabricast::diagnose
