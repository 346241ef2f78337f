#include <fabricast/congestion_control.hpp>
#include <fabricast/simulate.hpp>
#include <gmock/gmock.h>

#include <atomic>
#include <format>
#include <thread>

#include "support/error_matchers.hpp"

namespace fabricast::api {
namespace {

constexpr std::string_view kEmptyKey;
constexpr std::string_view kPacedRateKey = "paced_rate";
constexpr std::string_view kCubicWindowKey = "cubic_first_window";

/// Paces each queue pair at a constant rate, which the scenario key `Key` configures if `Key` is non-empty.
template <const std::string_view& Key = kEmptyKey>
class FixedRateAlgorithm final : public network::CongestionControlAlgorithm {
 public:
  struct Settings {
    Rate rate = gigabits_per_second(100);

    bool operator==(const Settings&) const = default;
    void declare_params(Params& params) {
      if (!Key.empty()) params.add(Key, rate, "Sending rate");
    }
  };

  FixedRateAlgorithm(const Settings& settings, const network::PathParameters& /*path*/)
      : settings_(settings) {}

  network::CongestionControlRequirements get_requirements() const override { return {}; }
  std::unique_ptr<network::CongestionState> create_state(Rate /*line_rate*/) const override {
    auto state = std::make_unique<network::CongestionState>();
    state->rate = settings_.rate;
    return state;
  }

 private:
  Settings settings_;
};

ScenarioSource make_permutation_source(const std::string& algorithm) {
  return {.text =
              "[cluster]\ngpu = 'h100'\ngpus = 16\n[[job]]\nkind = 'traffic'\npattern = 'permutation'\nsize "
              "= '1MB'\n",
          .overrides = {{"fabric.roce.qps", "1"}, {"fabric.roce.congestion_control", algorithm}}};
}

TEST(CongestionRegistration, RegisteredAlgorithmAndItsKeyControlTheSimulation) {
  // Loading a scenario before registration verifies that registration takes effect after the schemas are
  // cached.
  EXPECT_THAT(get_error_message([] { load_scenario(make_permutation_source("paced")); }),
              HasSubstrings("paced"));
  register_congestion_control<FixedRateAlgorithm<kPacedRateKey>>(std::string("paced"));

  for (const int gigabit_rate : {10, 20}) {
    ScenarioSource source = make_permutation_source("paced");
    source.overrides.push_back({"fabric.roce.paced_rate", std::format("{}Gb/s", gigabit_rate)});
    const SimulateResult result = run_request(SimulateRequest{
        .scenario = source, .fabric = "roce", .engine = sim::EngineKind::Packet, .skip_explanation = true});
    const double expected_seconds = 8e6 / (gigabit_rate * 1e9);
    EXPECT_NEAR(to_seconds(result.simulation.jobs.front().time), expected_seconds, 0.1 * expected_seconds);
  }
}

TEST(CongestionRegistration, RejectsInvalidNamesAndKeys) {
  const auto get_name_error = [](const char* name) {
    return get_error_message([name] { register_congestion_control<FixedRateAlgorithm<>>(name); });
  };
  EXPECT_THAT(get_name_error("dcqcn"), HasSubstrings("'dcqcn'", "already registered"));
  EXPECT_THAT(get_name_error("none"), HasSubstrings("already registered"));
  EXPECT_THAT(get_name_error("a.b"), HasSubstrings("name is invalid"));
  EXPECT_THAT(
      get_error_message([] { register_congestion_control<FixedRateAlgorithm<kPacedRateKey>>("other"); }),
      HasSubstrings("'paced_rate' does not start with 'other_'"));
  EXPECT_THAT(get_error_message(
                  [] { register_congestion_control<FixedRateAlgorithm<kCubicWindowKey>>("cubic-first"); }),
              HasSubstrings("already has the key 'cubic_first_window'"));
}

TEST(CongestionRegistration, ConcurrentThreadsRegisterEachNameOnce) {
  constexpr int kThreadCount = 4;
  std::atomic<int> accepted_count = 0;
  {
    std::vector<std::jthread> threads;
    threads.reserve(kThreadCount);
    for (int index = 0; index < kThreadCount; ++index) {
      threads.emplace_back([&accepted_count, index] {
        const std::string name = std::format("concurrent{}", index / 2);
        if (get_error_message([&] { register_congestion_control<FixedRateAlgorithm<>>(name); }) ==
            "(accepted)")
          ++accepted_count;
        EXPECT_NO_THROW(load_scenario(make_permutation_source(name)));
      });
    }
  }
  EXPECT_EQ(accepted_count, kThreadCount / 2);
}

}  // namespace
}  // namespace fabricast::api
