#include <cmath>
#include <format>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/diagnose/diagnose_messages.hpp"

namespace fabricast::report {
namespace {

/// Visitor that converts each alternative of diagnose::DiagnosisNote::Detail to a CodedMessage.
struct DiagnosisNoteDescriber {
  static CodedMessage operator()(diagnose::InputLimitation input_issue) {
    using enum diagnose::InputLimitation;
    switch (input_issue) {
      case WrongResults:
        return {"wrong-results", "results are wrong, which none of these causes explains"};
      case EndedEarly:
        return {"ended-early", "this run ended early"};
      case FasterThanModel:
        return {
            "too-fast",
            "this run is too fast for the cluster as described; check --fabric, nic_rate and nics_per_node"};
      case WithinScaleupDomain:
        return {"within-scaleup-domain",
                "this run stays in one scale-up domain, so it does not test the fabric"};
      case NoLargeSizes:
        return {"no-large-sizes",
                "this run stops short of the sizes that test bandwidth; run it up to -e 8G"};
      case IdleCounters:
        return {"idle-counters",
                "The counters are not used: their ports were almost idle between the snapshots. Either the "
                "run lay outside them, or it went over other ports, as sockets do"};
    }
    std::unreachable();
  }

  static CodedMessage operator()(diagnose::SkipReason reason) {
    const std::string prefix = "the times of this run are not evaluated, as ";
    using enum diagnose::SkipReason;
    switch (reason) {
      case UnsupportedTest:
        return {"unsupported-test", prefix + "fabricast does not simulate its test"};
      case SingleRank:
        return {"single-rank", prefix + "it has one rank"};
      case ConcurrentCommunicators:
        return {"concurrent-communicators", prefix + "several communicators ran concurrently"};
      case MultipleNvlinkRacks:
        return {"multiple-nvlink-racks",
                prefix + "the model is known to be too fast across several NVLink racks"};
      case NoPredictableSize:
        return {"no-predictable-size", prefix + "it has no size that can be predicted"};
    }
    std::unreachable();
  }

  static CodedMessage operator()(const diagnose::AssumedRankCount& note) {
    return {"assumed-rank-count",
            std::format("the log lists no ranks, and {} are assumed", format_integer(note.rank_count))};
  }

  static CodedMessage operator()(const diagnose::FasterDuplicate& note) {
    return {"faster-duplicate",
            std::format("this run is {:.1f} times as fast as that of the same test at {}, so their settings "
                        "or servers differ. Only the slower is evaluated",
                        note.speedup, note.slower_run_location.to_string())};
  }

  static CodedMessage operator()(const diagnose::NcclSettingsLimit& note) {
    return {"nccl-settings-limit",
            std::format("NCCL's settings are taken as intended, but they limit this run to {}, where its "
                        "defaults would give {}",
                        format_quantity(note.configured_bandwidth), format_quantity(note.default_bandwidth))};
  }

  static CodedMessage operator()(const diagnose::HashCollisionLimit& note) {
    return {"hash-collision-limit",
            std::format("even as described, ECMP hash collisions limit this run to {}, where per-packet load "
                        "balancing would give {}",
                        format_quantity(note.ecmp_bandwidth), format_quantity(note.balanced_bandwidth))};
  }

  static CodedMessage operator()(const diagnose::LoggedFailure& note) {
    return {"logged-failure", note.error_message + ", which none of these causes explains"};
  }

  static CodedMessage operator()(const diagnose::NcclEnvironment& note) {
    std::vector<std::string> settings;
    settings.reserve(note.settings.size());
    for (const auto& [name, value] : note.settings) settings.push_back(std::format("{}={}", name, value));
    return {"nccl-environment", "NCCL ran with " + join_list(settings, "and")};
  }
};

}  // namespace

std::string_view get_cause_label(diagnose::RootCause cause) {
  using enum diagnose::RootCause;
  switch (cause) {
    case Healthy:
      return "no fault";
    case HashCollisions:
      return "hash collisions";
    case SlowLink:
      return "a slow link or rail";
    case SlowPcie:
      return "a slow PCIe path";
    case GpuDirectOff:
      return "GPUDirect off";
    case TcpFallback:
      return "TCP fallback";
    case Loss:
      return "loss on a link";
    case EcnOrPfc:
      return "bad ECN or PFC";
    case Placement:
      return "poor placement";
    case SharpOff:
      return "SHARP off";
    case RingOnly:
      return "NCCL limited to rings";
  }
  std::unreachable();
}

std::string_view get_remediation(diagnose::RootCause cause) {
  using enum diagnose::RootCause;
  switch (cause) {
    case Healthy:
      return "";
    case HashCollisions:
      return "Turn on adaptive routing, or on Ethernet raise NCCL_IB_QPS_PER_CONNECTION and check that "
             "switches hash the UDP source port.";
    case SlowLink:
      return "Check every port's state, rate and width with ibstat, iblinkinfo or ethtool, and that "
             "NCCL_IB_HCA leaves no NIC out.";
    case SlowPcie:
      return "Check that ACS is off and each link has its full width (ACSCtl and LnkSta in lspci -vv), that "
             "the IOMMU passes through, and that relaxed ordering is on.";
    case GpuDirectOff:
      return "Load nvidia-peermem or use a driver with DMA-BUF, unset NCCL_NET_GDR_LEVEL, and check with "
             "nvidia-smi topo -m that each GPU shares a PCIe switch with its NIC.";
    case TcpFallback:
      return "Check that ibv_devinfo lists the NICs inside the job's container, that NCCL finds its network "
             "plugin, and that NCCL_IB_DISABLE and NCCL_NET are unset.";
    case Loss:
      return "Clean or replace the cable and modules at the port that counts errors.";
    case EcnOrPfc:
      return "Give the configurations of a NIC and its switches to fabricast audit.";
    case Placement:
      return "Have the scheduler pack jobs under few leaves and order ranks by switch, as Slurm does with a "
             "topology.conf.";
    case SharpOff:
      return "Set NCCL_COLLNET_ENABLE=1, and check that the SHARP plugin loads and that sharp_am runs.";
    case RingOnly:
      return "Unset NCCL_ALGO and NCCL_NVLS_ENABLE, in nccl.conf too, and check that the fabric manager "
             "runs.";
  }
  std::unreachable();
}

std::string describe_fault_severity(const diagnose::RankedCause& ranked, const Server& server) {
  const auto [fault, severity] = ranked.hypothesis;
  const diagnose::FaultEffect& effect = ranked.fault_effect;
  std::string paths =
      effect.has_static_routes ? "static routes" : format_count(std::llround(severity), "hashed queue pair");
  using enum diagnose::FaultHypothesis;
  switch (fault) {
    case None:
      return "as described";
    case Collisions:
      return paths;
    case ScatteredCollisions:
      return paths + ", scattered";
    case SlowNic:
      return "one NIC at " + format_bit_rate(effect.degraded_rate);
    case SlowRail:
      return "one rail at " + format_bit_rate(effect.degraded_rate);
    case SlowUplink:
      return std::format("one uplink at {} of its rate", format_percent(1 / severity));
    case MissingNics:
      return std::format("{} of {} in use", std::llround(severity),
                         format_count(server.nics_per_node, "NIC"));
    case SlowPcie:
      return format_quantity(effect.degraded_rate) + " for each GPU";
    case HostStaging:
      return format_quantity(effect.degraded_rate) + " through a host";
    case Sockets:
      return format_bit_rate(effect.degraded_rate) + " for each server";
    case Corruption:
      return std::format("{:.0e} of packets lost", severity);
    case NoPfc:
      return std::format("no PFC, {:.0e} of packets lost", severity);
    case NoEcn:
      return "no ECN";
    case EarlyEcn:
      return "marks from " + format_quantity(effect.ecn_threshold);
    case ScatteredPlacement:
      return "scattered servers";
    case NoSwitchReduction:
      return "GPUs reduce by themselves";
    case RingOnly:
      return "no trees, NVLS or SHARP";
  }
  std::unreachable();
}

CodedMessage describe_exclusion(diagnose::ExclusionReason reason) {
  using enum diagnose::ExclusionReason;
  switch (reason) {
    case FabricUnused:
      return {"fabric-unused", "nothing crosses the fabric"};
    case NoEcnOrPfc:
      return {"no-ecn-or-pfc", "the fabric has neither to set"};
    case SingleSwitch:
      return {"single-switch", "one switch joins all the NICs that are described"};
    case PacketSpraying:
      return {"packet-spraying", "the NICs spray their packets"};
    case AlreadyConfigured:
      return {"already-configured", "it is part of the description"};
  }
  std::unreachable();
}

CodedMessage describe_caveat(const diagnose::DiagnosisCaveat& caveat) {
  if (const auto* limit = std::get_if<diagnose::NcclSettingsLimit>(&caveat))
    return {
        "nccl-settings-limit",
        std::format("the network shows no fault, but NCCL's own settings limit a run to {}, where its "
                    "defaults would give {}",
                    format_quantity(limit->configured_bandwidth), format_quantity(limit->default_bandwidth))};
  return {"uncounted-loss", std::format("packets are lost, but the times imply {:.0f} times the loss that is "
                                        "counted, so there may be another cause",
                                        std::get<diagnose::UncountedLoss>(caveat).loss_ratio)};
}

CodedMessage describe_diagnosis_note(const diagnose::DiagnosisNote& note) {
  const auto [code, text] = std::visit(DiagnosisNoteDescriber(), note.detail);
  return {code, std::format("{}{}.", note.location ? note.location->to_string() + ": " : "", text)};
}

}  // namespace fabricast::report
