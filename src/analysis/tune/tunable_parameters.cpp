// Published values are Meta's 16 queue pairs (Gangidi et al., SIGCOMM 2024), the HPCC simulator's ECN curve
// and rate steps, and the DCQCN paper's timer. NVIDIA NICs accept every DCQCN value without rounding.
#include "analysis/tune/tunable_parameters.hpp"

#include <algorithm>

#include "network/congestion/congestion_registry.hpp"

namespace fabricast::tune {
namespace {

/// `min_gain` for enabling a switch or subnet manager feature, which is higher than for changing a numeric
/// value.
constexpr double kMinFeatureChangeGain = 0.02;

template <class T>
std::vector<T> make_multiples(T unit, std::initializer_list<double> factors) {
  std::vector<T> values(factors.size());
  std::ranges::transform(factors, values.begin(), [&](double factor) { return unit * factor; });
  return values;
}

class TunableParameterBuilder {
 public:
  TunableParameterBuilder(const Fabric& fabric, const design::NetworkDesign& network)
      : fabric_(fabric),
        network_(network),
        fabric_values_(design::list_fabric_values(fabric)),
        unused_keys_(network::get_unused_congestion_keys(fabric)) {}

  std::vector<TunableParameter> build(std::span<const BalancingOption> modes) {
    add_load_balancing_parameters(modes);

    if (network::uses_ecn_marking(fabric_)) add_ecn_parameters();
    if (uses_key("dcqcn_timer")) add_dcqcn_parameters();
    if (uses_key("nscc_window")) add_nscc_parameters();
    if (uses_key("hpcc_target"))
      add_ordered_parameter<double>(ParameterGroup::RateDecrease, "hpcc_target", {0.85, 0.9, 0.95, 0.98});
    if (has_frame_format(FrameFormat::InfiniBand) &&
        (uses_key("becn_timer") || fabric_.congestion_control == kNoCongestionControl))
      add_becn_parameters();
    if (fabric_.flow_control == FlowControl::Pfc) add_pfc_parameters();
    std::erase_if(parameters_, [](const TunableParameter& parameter) { return parameter.values.size() < 2; });
    return std::move(parameters_);
  }

 private:
  bool has_frame_format(FrameFormat format) const { return fabric_.framing.format == format; }
  /// False for a key of a congestion control scheme other than the fabric's.
  bool uses_key(std::string_view key) const { return !std::ranges::contains(unused_keys_, key); }

  /// Adds an ordered parameter for `key`, inserting the key's current value into `values`. If `key` is unset,
  /// the unset value is placed at the index of `default_value`.
  template <class T>
  TunableParameter& add_ordered_parameter(ParameterGroup group, const std::string& key, std::vector<T> values,
                                          T default_value = {}, std::optional<T> published_value = {}) {
    const design::FabricValue current = design::get_fabric_value(fabric_values_, key);
    const T initial_value = current == design::FabricValue() ? default_value : std::get<T>(current);
    if (std::ranges::count(values, initial_value) == 0)
      values.insert(std::ranges::lower_bound(values, initial_value), initial_value);
    TunableParameter& parameter = parameters_.emplace_back(TunableParameter{key, group});
    for (const T& value : values) {
      if (value == initial_value) parameter.initial_index = static_cast<int>(parameter.values.size());
      if (value == published_value) parameter.published_index = static_cast<int>(parameter.values.size());
      parameter.values.push_back(value == initial_value ? current : design::FabricValue(value));
    }
    return parameter;
  }

  TunableParameter& add_categorical_parameter(ParameterGroup group, const std::string& key,
                                              std::vector<design::FabricValue> alternatives) {
    const design::FabricValue current = design::get_fabric_value(fabric_values_, key);
    std::erase(alternatives, current);
    alternatives.insert(alternatives.begin(), current);
    return parameters_.emplace_back(TunableParameter{key, group, std::move(alternatives), 0, false});
  }

  void add_load_balancing_parameters(std::span<const BalancingOption> modes) {
    const bool has_queue_pairs =
        has_frame_format(FrameFormat::RoceV2) || has_frame_format(FrameFormat::InfiniBand);
    if (has_queue_pairs || fabric_.uses_path_hashing())
      add_ordered_parameter<int>(ParameterGroup::QueuePairs, "qps", {2, 4, 8, 16, 32}, 1, 16);
    std::vector<design::FabricValue> searched_modes;
    for (const BalancingOption& option : modes) {
      if (!option.exclusion_reason) searched_modes.emplace_back(option.mode);
    }
    add_categorical_parameter(ParameterGroup::PathSelection, "load_balancing", searched_modes).min_gain =
        kMinFeatureChangeGain;
    if (std::ranges::contains(searched_modes, design::FabricValue(LoadBalancing::Flowlet))) {
      add_ordered_parameter(ParameterGroup::PathSelection, "flowlet_gap",
                            make_multiples(microseconds(1), {32, 64, 128, 256, 512}))
          .precondition = {"load_balancing", LoadBalancing::Flowlet};
    }
    if (has_frame_format(FrameFormat::UltraEthernet) && fabric_.load_balancing == LoadBalancing::Spray) {
      std::vector<design::FabricValue> policies(get_enum_names(SprayingPolicy()).size());
      for (std::size_t index = 0; index < policies.size(); ++index)
        policies[index] = static_cast<SprayingPolicy>(index);
      add_categorical_parameter(ParameterGroup::PathSelection, "spraying", std::move(policies));
      add_ordered_parameter<int>(ParameterGroup::PathSelection, "entropies", {16, 32, 64, 128, 256});
    }
  }

  void add_ecn_parameters() {
    // The ECN threshold unit is one microsecond at the port rate: 50 kB at 400 Gb/s.
    const Bytes unit = network_.get_port_rate() * microseconds(1);
    add_ordered_parameter<Bytes>(ParameterGroup::EcnMarking, "ecn_min",
                                 make_multiples(unit, {1, 2, 4, 8, 16, 32, 64, 128}), unit * 3, unit * 32);
    add_ordered_parameter<Bytes>(ParameterGroup::EcnMarking, "ecn_max",
                                 make_multiples(unit, {4, 8, 16, 32, 64, 128, 256}), unit * 12, unit * 128);
    add_ordered_parameter<double>(ParameterGroup::EcnMarking, "ecn_probability", {0.01, 0.05, 0.2, 0.5, 1}, 1,
                                  0.2);
  }

  void add_dcqcn_parameters() {
    const Duration us = microseconds(1);
    const Rate mbps(1e6 / 8);
    add_ordered_parameter<Duration>(ParameterGroup::RateIncrease, "dcqcn_timer",
                                    make_multiples(us, {25, 55, 120, 300, 900}), us * 300, us * 55);
    add_ordered_parameter<Rate>(ParameterGroup::RateIncrease, "dcqcn_additive",
                                make_multiples(mbps, {5, 20, 80, 320, 1280}), mbps * 5.0, mbps * 80.0);
    add_ordered_parameter<Rate>(ParameterGroup::RateIncrease, "dcqcn_hyper",
                                make_multiples(mbps, {50, 200, 800, 3200}), mbps * 50.0, mbps * 800.0);
    add_ordered_parameter(ParameterGroup::RateIncrease, "dcqcn_byte_counter",
                          make_multiples(Bytes(64), {2048, 8192, 32767}), Bytes(64) * 32767);
    add_ordered_parameter(ParameterGroup::RateDecrease, "dcqcn_cut_period",
                          make_multiples(us, {4, 16, 64, 256}));
    add_ordered_parameter(ParameterGroup::RateDecrease, "dcqcn_notice_gap", make_multiples(us, {4, 16, 50}),
                          us * 4);
    add_ordered_parameter(ParameterGroup::RateDecrease, "dcqcn_gain",
                          make_multiples(1.0 / 1024, {1, 5, 16, 64}), 5.0 / 1024);
    add_ordered_parameter(ParameterGroup::RateDecrease, "dcqcn_alpha_period",
                          make_multiples(us, {1, 4, 16, 55}), us);
    add_ordered_parameter(ParameterGroup::RateDecrease, "dcqcn_least_rate",
                          make_multiples(mbps, {1, 100, 1000}));
  }

  void add_nscc_parameters() {
    add_ordered_parameter<double>(ParameterGroup::RateIncrease, "nscc_window", {0.5, 1, 1.5, 2, 3});
    add_ordered_parameter(ParameterGroup::RateIncrease, "nscc_target",
                          make_multiples(microseconds(1), {2, 4, 16, 32}), microseconds(8));
    add_ordered_parameter<double>(ParameterGroup::RateDecrease, "nscc_gamma", {0.2, 0.4, 0.8, 1});
    add_categorical_parameter(ParameterGroup::RateDecrease, "receiver_credits", {false, true}).min_gain =
        kMinFeatureChangeGain;
  }

  void add_becn_parameters() {
    add_categorical_parameter(ParameterGroup::RateIncrease, "congestion_control",
                              {std::string(kNoCongestionControl), std::string("becn")})
        .min_gain = kMinFeatureChangeGain;
    const std::size_t first_becn_index = parameters_.size();
    if (!network::uses_ecn_marking(fabric_)) add_ecn_parameters();
    add_ordered_parameter(ParameterGroup::RateIncrease, "becn_timer",
                          make_multiples(microseconds(1), {10, 25, 75, 150, 300}));
    add_ordered_parameter<int>(ParameterGroup::RateDecrease, "becn_increase", {1, 2, 4, 8, 16});
    for (TunableParameter& parameter : parameters_) {
      if (parameter.group == ParameterGroup::EcnMarking || &parameter >= &parameters_[first_becn_index])
        parameter.precondition = {"congestion_control", std::string("becn")};
    }
  }

  void add_pfc_parameters() {
    const SwitchSettings& switching = fabric_.switch_settings;
    if (!switching.xoff_threshold) {
      if (switching.buffer_size)
        add_ordered_parameter(ParameterGroup::Pfc, "buffer_alpha",
                              make_multiples(1.0 / 32, {1, 2, 4, 8, 16, 32}));
      return;
    }
    // Limit the static XOFF threshold to `buffer_size` / `radix`, so that all ports can reach it
    // simultaneously.
    const Bytes max_threshold = std::max(
        *switching.xoff_threshold, switching.buffer_size.value_or(Bytes()) / std::max(1, network_.radix));
    std::vector<Bytes> values = make_multiples(*switching.xoff_threshold, {0.25, 0.5, 2, 4, 8});
    std::erase_if(values,
                  [&](Bytes value) { return value > max_threshold || value < switching.xon_offset * 2; });
    add_ordered_parameter(ParameterGroup::Pfc, "pause_above", values);
  }

  const Fabric& fabric_;
  const design::NetworkDesign& network_;
  std::vector<design::FabricEdit> fabric_values_;
  std::vector<std::string> unused_keys_;
  std::vector<TunableParameter> parameters_;
};

}  // namespace

std::vector<BalancingOption> list_balancing_options(const Fabric& fabric,
                                                    const design::NetworkDesign& network) {
  using enum LoadBalancing;
  const auto exclude_unless = [](bool condition, BalancingExclusion exclusion) {
    return condition ? std::nullopt : std::optional(exclusion);
  };
  const BalancingOption adaptive{
      Adaptive, exclude_unless(fabric.get_reorder_limit() > 0, BalancingExclusion::NoReorderTolerance)};
  std::vector<BalancingOption> modes;
  if (fabric.framing.format == FrameFormat::InfiniBand) {
    modes = {{Static}, adaptive};
  } else if (fabric.framing.format == FrameFormat::RoceV2 && fabric.load_balancing != Spray) {
    modes = {{Ecmp},
             {Flowlet, exclude_unless(fabric.uses_path_hashing(), BalancingExclusion::NoPathHashing)},
             adaptive};
  }
  for (BalancingOption& option : modes) {
    if (!network.has_multiple_switches()) option.exclusion_reason = BalancingExclusion::SingleSwitch;
    if (option.mode == fabric.load_balancing) option.exclusion_reason.reset();
  }
  return modes;
}

std::vector<TunableParameter> list_tunable_parameters(const Fabric& fabric,
                                                      const design::NetworkDesign& network,
                                                      std::span<const BalancingOption> modes) {
  return TunableParameterBuilder(fabric, network).build(modes);
}

}  // namespace fabricast::tune
