#include "report/tune/tune_messages.hpp"

#include <utility>

namespace fabricast::report {

CodedMessage describe_requirement(tune::RoceRequirement requirement) {
  using enum tune::RoceRequirement;
  switch (requirement) {
    case Lossless:
      return {"lossless", "RoCE must be lossless"};
    case EcnWithPfc:
      return {"ecn-with-pfc", "PFC needs ECN"};
    case EcnThreshold:
      return {"ecn-threshold", "switches need a threshold"};
    case EcnProbability:
      return {"ecn-probability", "nothing is marked"};
    case FullMtu:
      return {"full-mtu", "packets are needlessly small"};
    case MultipleQueuePairs:
      return {"multiple-queue-pairs", "one QP has one path and one rate"};
    case BoundedQueuePairs:
      return {"bounded-queue-pairs", "more QPs fill the NIC's cache"};
    case Headroom:
      return {"headroom", "it is too small for the cable"};
    case EcnBeforePfc:
      return {"ecn-before-pfc", "marking must start before pausing"};
    case Watchdog:
      return {"watchdog", "PFC needs a watchdog"};
    case StrictCnpClass:
      return {"strict-cnp-class", "CNPs need a strict class"};
    case DeviceGranularity:
      return {"device-granularity", "devices take only such values"};
  }
  std::unreachable();
}

CodedMessage describe_exclusion(tune::BalancingExclusion exclusion) {
  using enum tune::BalancingExclusion;
  switch (exclusion) {
    case NoReorderTolerance:
      return {"no-reorder-tolerance", "its NICs treat reordering as loss, as it has no reorder_limit"};
    case NoPathHashing:
      return {"no-path-hashing", "its switches balance packet by packet, or not at all"};
    case SingleSwitch:
      return {"single-switch", "one switch joins all NICs"};
    case FixedKey:
      return {"fixed-key", "--keep holds the mode"};
    case SearchEnded:
      return {"search-ended", "the search ended before it"};
  }
  std::unreachable();
}

std::string_view describe_balancing_requirements(LoadBalancing mode, const Fabric& fabric) {
  using enum LoadBalancing;
  switch (mode) {
    case Static:
      return "any subnet manager";
    case Ecmp:
      return "any switch";
    case Flowlet:
      return "switches with flowlet balancing (DLB, or SAI's ARS), which Cumulus Linux lacks";
    case Adaptive:
      return fabric.framing.format == FrameFormat::InfiniBand
                 ? "adaptive routing in the subnet manager, and NICs that place data out of order"
                 : "switches that balance each packet, and NICs that place data out of order";
    case Spray:
      return "NICs that spray packets";
  }
  std::unreachable();
}

}  // namespace fabricast::report
