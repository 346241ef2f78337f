// HPCC (Li et al., SIGCOMM 2019, algorithm 1). Every switch writes its egress queue length and byte count
// into each packet, and the ACK echoes them. The sender sizes its window so that the most utilized link of
// its path converges to `target_utilization`. Not modelled: the quantization of the header's 8-byte records.
#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

#include "network/congestion/congestion.hpp"

namespace fabricast::network {
namespace {

class Hpcc final : public CongestionControlAlgorithm {
 public:
  struct Settings {
    double target_utilization = 0.95;
    int max_stage = 5;
    Bytes additive_window_step = Bytes(80);

    bool operator==(const Settings&) const = default;

    void declare_params(Params& params) {
      params.add("hpcc_target", target_utilization,
                 "HPCC eta: target utilization of the most loaded link on the path", {0.01, 1});
      params.add("hpcc_stages", max_stage,
                 "HPCC maxStage: RTTs of additive increase before a multiplicative increase", {0, 1000});
      params.add("hpcc_additive", additive_window_step,
                 "HPCC W_AI: additive window increase per RTT, which provides fairness",
                 {Bytes(1), mebibytes(1)});
    }
  };

  Hpcc(const Settings& settings, const PathParameters& path)
      : settings_(settings), base_rtt_(path.base_rtt) {}

  CongestionControlRequirements get_requirements() const override {
    return {.ack_every_packet = true,
            .header_wire_size = Bytes(2 + 8 * kMaxHopRecords),
            .header_memory_size = sizeof(IntHeader)};
  }
  std::unique_ptr<CongestionState> create_state(Rate line_rate) const override {
    return std::make_unique<State>(*this, line_rate);
  }
  void update_header(std::byte* header, const IntHopMetadata& hop) const override {
    if (hop.hop_index < kMaxHopRecords)
      std::memcpy(header + hop.hop_index * sizeof(IntHopMetadata), &hop, sizeof(IntHopMetadata));
  }

 private:
  /// Capacity of the telemetry header: the five switches of a three-tier path.
  static constexpr int kMaxHopRecords = 5;
  using IntHeader = std::array<IntHopMetadata, kMaxHopRecords>;

  class State final : public CongestionState {
   public:
    State(const Hpcc& algorithm, Rate line_rate)
        : algorithm_(algorithm),
          max_window_(line_rate * algorithm.base_rtt_),
          reference_window_(max_window_) {
      window = max_window_;
    }

    void on_ack(const AckSignal& ack) override {
      IntHeader path;
      const int hop_count = std::min(ack.hop_count, kMaxHopRecords);
      std::memcpy(path.data(), ack.header, hop_count * sizeof(IntHopMetadata));
      const bool measured = measure_utilization(path, hop_count);
      std::copy_n(path.begin(), hop_count, last_path_.begin());
      if (!measured) return;

      // Each ACK computes `window` from `reference_window_`, which is updated once per RTT, so that ACKs
      // reporting the same queue do not compound the adjustment.
      const Settings& settings = algorithm_.settings_;
      const bool is_multiplicative =
          utilization_ >= settings.target_utilization || additive_stage_ >= settings.max_stage;
      window = std::min(max_window_,
                        (is_multiplicative ? reference_window_ * (settings.target_utilization / utilization_)
                                           : reference_window_) +
                            settings.additive_window_step);
      rate = window < max_window_ ? std::optional(window / algorithm_.base_rtt_) : std::nullopt;
      if (ack.send_time < reference_update_time_) return;
      reference_update_time_ = ack.now;
      reference_window_ = window;
      additive_stage_ = is_multiplicative ? 0 : additive_stage_ + 1;
    }

    void trace_variables(const Tracer& tracer) const override {
      tracer("load", utilization_);
      tracer("reference_window_bytes", reference_window_.to_double());
    }

   private:
    /// Updates `utilization_` from the telemetry in `path`. Returns false if `path` has no port in common
    /// with the previous packet's path.
    bool measure_utilization(const IntHeader& path, int hop_count) {
      double max_utilization = 0;
      Duration interval;
      for (int hop = 0; hop < hop_count; ++hop) {
        const IntHopMetadata& current = path[hop];
        const IntHopMetadata& previous = last_path_[hop];
        if (current.port_id != previous.port_id || current.timestamp <= previous.timestamp ||
            previous.timestamp == Time())
          continue;
        const double utilization =
            std::min(current.queue_length, previous.queue_length) / (current.rate * algorithm_.base_rtt_) +
            (current.transmitted_bytes - previous.transmitted_bytes) /
                (current.timestamp - previous.timestamp) / current.rate;
        if (utilization > max_utilization)
          std::tie(max_utilization, interval) =
              std::pair(utilization, current.timestamp - previous.timestamp);
      }
      utilization_ += (max_utilization - utilization_) * std::min(1.0, interval / algorithm_.base_rtt_);
      return max_utilization > 0;
    }

    const Hpcc& algorithm_;
    Bytes max_window_;
    Bytes reference_window_;
    Time reference_update_time_;
    /// Bytes in flight on the most utilized link, divided by its bandwidth-delay product.
    double utilization_ = 1;
    int additive_stage_ = 0;
    IntHeader last_path_{};
  };

  Settings settings_;
  Duration base_rtt_;
};

}  // namespace

CongestionRegistryEntry make_hpcc_entry() { return make_congestion_entry<Hpcc>("hpcc"); }

}  // namespace fabricast::network
