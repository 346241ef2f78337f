// Registers DCTCP as a congestion control, and compares it with DCQCN on an incast at packet level.
#include <fabricast/congestion_control.hpp>
#include <fabricast/simulate.hpp>

#include <algorithm>
#include <exception>
#include <format>
#include <iostream>
#include <memory>

namespace {

namespace api = fabricast::api;
namespace network = fabricast::network;
using fabricast::Bytes;

/// DCTCP (RFC 8257), without slow start: once per window, the window shrinks in proportion to the fraction of
/// ECN-marked bytes, or grows by one packet.
class Dctcp final : public network::CongestionControlAlgorithm {
 public:
  /// Each declared key can be set on any fabric of a scenario.
  struct Settings {
    double gain = 1.0 / 16;

    bool operator==(const Settings&) const = default;
    void declare_params(fabricast::Params& params) {
      params.add("dctcp_gain", gain, "Gain of the moving average of the marked fraction", {0.001, 1});
    }
  };

  Dctcp(const Settings& settings, const network::PathParameters& path) : settings_(settings), path_(path) {}

  network::CongestionControlRequirements get_requirements() const override {
    return {.needs_ecn_marking = true, .ack_every_packet = true};
  }
  std::unique_ptr<network::CongestionState> create_state(fabricast::Rate line_rate) const override {
    return std::make_unique<State>(settings_.gain, path_.packet_size, line_rate * path_.base_rtt);
  }

 private:
  /// The state of one queue pair. Its output is the inherited member `window`.
  class State final : public network::CongestionState {
   public:
    State(double gain, Bytes packet_size, Bytes initial_window) : gain_(gain), packet_size_(packet_size) {
      window = initial_window;
    }

    void on_ack(const network::AckSignal& ack) override {
      acked_bytes_ += ack.bytes;
      if (ack.marked) marked_bytes_ += ack.bytes;
      if (acked_bytes_ < window) return;
      alpha_ += gain_ * (marked_bytes_ / acked_bytes_ - alpha_);
      window = marked_bytes_ > Bytes(0) ? std::max(packet_size_, window * (1 - alpha_ / 2))
                                        : window + packet_size_;
      acked_bytes_ = marked_bytes_ = Bytes(0);
    }
    void on_loss(const network::LossSignal& /*loss*/) override {
      window = std::max(packet_size_, window * 0.5);
    }

   private:
    double gain_;
    Bytes packet_size_;
    /// Moving average of the marked fraction.
    double alpha_ = 1;
    Bytes acked_bytes_;
    Bytes marked_bytes_;
  };

  Settings settings_;
  network::PathParameters path_;
};

constexpr const char* kScenario = R"(
[cluster]
gpu = "h100"

[[job]]
kind = "traffic"
pattern = "incast"
size = "32MB"

[fabric.roce]
qps = 1

[fabric.roce-dctcp]
base = "roce"
congestion_control = "dctcp"
dctcp_gain = 0.125
)";

}  // namespace

int main() try {
  api::register_congestion_control<Dctcp>("dctcp");
  const api::LoadedScenario scenario = api::load_scenario({.text = kScenario, .gpu_count = 16});

  for (const char* fabric : {"roce", "roce-dctcp"}) {
    const api::SimulateResult result = api::run_request(api::SimulateRequest{
        .scenario = scenario, .fabric = fabric, .engine = fabricast::sim::EngineKind::Packet});
    const fabricast::Duration completion_time = result.simulation.jobs.front().time;
    const fabricast::Duration latency = result.simulation.network_totals.packets->latency_p99;
    std::cout << std::format("{}: {:.1f} us, with a p99 packet latency of {:.1f} us\n", fabric,
                             to_seconds(completion_time) * 1e6, to_seconds(latency) * 1e6);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
