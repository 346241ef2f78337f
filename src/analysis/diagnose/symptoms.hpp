// Binary symptoms extracted from logs and counters.
#pragma once

#include <vector>

#include "analysis/diagnose/diagnosis_note.hpp"
#include "analysis/diagnose/symptom_evidence.hpp"
#include "base/enum_names.hpp"
#include "formats/counters/diagnostic_inputs.hpp"
#include "scenario/scenario.hpp"

namespace fabricast::diagnose {

enum class SymptomKind {
  Sockets,
  HostStaging,
  FewerNics,
  SlowPort,
  RetriesExhausted,
  SlowPair,
  KernelTraffic,
  Corruption,
  Discards,
  Retransmissions,
  DefaultClass,
  /// Switches send PFC pauses, or senders wait for credits.
  Backpressure,
  LocalizedBackpressure,
  EcnMarks,
  PausesWithoutEcn,
  NicPauses,
  UnevenLoad
};
constexpr auto get_enum_names(SymptomKind /*unused*/) {
  using enum SymptomKind;
  return make_enum_names<SymptomKind>({{Sockets, "sockets"},
                                       {HostStaging, "host-staging"},
                                       {FewerNics, "fewer-nics"},
                                       {SlowPort, "slow-port"},
                                       {RetriesExhausted, "retries-spent"},
                                       {SlowPair, "slow-pair"},
                                       {KernelTraffic, "kernel-traffic"},
                                       {Corruption, "corruption"},
                                       {Discards, "discards"},
                                       {Retransmissions, "resends"},
                                       {DefaultClass, "default-class"},
                                       {Backpressure, "holds"},
                                       {LocalizedBackpressure, "few-holders"},
                                       {EcnMarks, "marks"},
                                       {PausesWithoutEcn, "unmarked-pauses"},
                                       {NicPauses, "nic-pauses"},
                                       {UnevenLoad, "uneven-load"}});
}

struct Symptom {
  SymptomKind kind = SymptomKind::Sockets;
  bool is_present = false;
  SymptomEvidence evidence;
  Location location;
  /// Fraction of the job's servers or ports that the inputs cover. Below 1, an absent symptom does not
  /// exclude a fault on the others.
  double inspected_fraction = 1;
  /// Events per packet at the worst port, or the remaining NIC count for FewerNics; 0 if unknown.
  double magnitude = 0;
};

/// The configured cluster, with which logs and counters are compared.
struct ExpectedCluster {
  const Server& server;
  const Fabric& fabric;
  /// Number of servers that the job used.
  int server_count = 1;

  /// Returns the NICs per server that NCCL is expected to use: at most one per GPU in use.
  int count_required_nics() const { return std::min(server.nics_per_node, server.gpus_per_node); }
};

/// True if `fabric` is InfiniBand or RoCE, which NCCL supports without a plugin and the rdma-core tools can
/// inspect.
inline bool uses_verbs(const Fabric& fabric) {
  return fabric.framing.format == FrameFormat::InfiniBand || fabric.framing.format == FrameFormat::RoceV2;
}

/// At most one symptom per kind. A kind that the inputs cannot show has no entry.
class SymptomSet {
 public:
  /// Adds `symptom` if its kind is new. A present symptom replaces an absent one of the same kind.
  void add_symptom(Symptom symptom);
  const Symptom* find_symptom(SymptomKind kind) const;
  bool is_present(SymptomKind kind) const {
    return find_symptom(kind) != nullptr && find_symptom(kind)->is_present;
  }
  const std::vector<Symptom>& get_symptoms() const { return symptoms_; }

 private:
  std::vector<Symptom> symptoms_;
};

/// Adds the symptoms in the logs to `symptoms`, and appends observations that indicate no cause to `notes`.
void add_log_symptoms(const formats::DiagnosticInputs& inputs, const ExpectedCluster& cluster,
                      SymptomSet& symptoms, std::vector<DiagnosisNote>& notes);
void add_counter_symptoms(std::span<const formats::PortCounterDeltas> ports, const ExpectedCluster& cluster,
                          SymptomSet& symptoms, std::vector<DiagnosisNote>& notes);

}  // namespace fabricast::diagnose
