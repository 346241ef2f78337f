#include "analysis/bench/scenario_inference.hpp"

#include <algorithm>
#include <format>

#include "base/option_reference.hpp"
#include "base/strings.hpp"
#include "config/catalog_view.hpp"
#include "config/missing_key_error.hpp"

namespace fabricast::bench {
namespace {

/// Minimum message size of a predicted bandwidth row. Smaller messages are limited by the NIC's message rate,
/// which the flow engine does not model.
constexpr Bytes kMinStreamingMessageSize = kibibytes(32);

/// Returns the catalog GPU with the longest name whose tokens all occur in `driver_name`: "NVIDIA
/// A100-SXM4-40GB" matches a100-40gb.
std::optional<std::string> find_catalog_gpu(std::string_view driver_name) {
  std::string normalized_name = to_lower_case(driver_name);
  std::ranges::replace(normalized_name, '-', ' ');
  const std::vector<std::string> tokens = split_trimmed(normalized_name, ' ');
  const auto has_token = [&](const std::string& token) {
    return std::ranges::find(tokens, token) != tokens.end();
  };
  std::optional<std::string> best_match;
  for (const config::CatalogItem& item : config::list_catalog()) {
    if (item.kind == "gpu" && std::ranges::all_of(split_trimmed(item.name, '-'), has_token) &&
        (!best_match || item.name.size() > best_match->size())) {
      best_match = item.name;
    }
  }
  return best_match;
}

/// Loads `request`, converting a MissingKeyError for `gpu` or `gpus` to an InputError at `run_location`.
Scenario load_scenario_for_log(const config::ScenarioRequest& request, const Location& run_location,
                               Warnings& warnings) try {
  return config::load_scenario(request, warnings);
} catch (const config::MissingKeyError& error) {
  if (error.get_key() == "gpu")
    throw InputError(run_location, "the log names no GPU of the catalog",
                     std::format("give {} NAME; `fabricast show` lists them", refer_to_option("gpu")));
  if (error.get_key() == "gpus")
    throw InputError(run_location, "the log does not say how many ranks ran",
                     std::format("give {} N", refer_to_option("gpus")));
  throw;
}

}  // namespace

Scenario infer_scenario(const formats::CollectiveRun& run, config::ScenarioRequest request,
                        Warnings& warnings) {
  const auto add_default = [&](std::string key, std::string value) {
    request.defaults.push_back({std::move(key), std::move(value), run.location});
  };
  if (const auto gpu = find_catalog_gpu(run.gpu_name)) add_default("cluster.gpu", *gpu);
  if (run.rank_count) add_default("cluster.gpus", std::to_string(*run.rank_count));
  if (run.rank_count && run.node_count && *run.rank_count % *run.node_count == 0)
    add_default("cluster.gpus_per_node", std::to_string(*run.rank_count / *run.node_count));

  // Most of `run.environment_variables` do not affect traffic, so apply only those that load without an error
  // or warning.
  for (const auto& [name, value] : run.environment_variables) {
    add_default(name, value);
    try {
      Warnings load_warnings;
      config::load_scenario(request, load_warnings);
      const auto contains_variable_name = [&, &variable = name](const std::string& message) {
        return message.contains(variable);
      };
      if (std::ranges::any_of(load_warnings.get_messages(), contains_variable_name))
        request.defaults.pop_back();
    } catch (const InputError& error) {
      request.defaults.pop_back();
      if (error.get_location() == run.location)
        warnings.add(run.location, std::format("{}={} is not simulated: {}", name, value, error.get_cause()));
    }
  }

  Scenario scenario = load_scenario_for_log(request, run.location, warnings);
  // Reduce `cluster.gpus` to `run.rank_count` if the run used only a subset of the cluster.
  Cluster& cluster = scenario.cluster;
  if (run.rank_count && !run.is_rank_count_estimated && *run.rank_count != cluster.gpus) {
    if (*run.rank_count > cluster.gpus) {
      throw InputError(
          run.location,
          std::format("the run has {} ranks, and the cluster only {} GPUs", *run.rank_count, cluster.gpus),
          "leave gpus out, and the log's count is used");
    }
    cluster.gpus = *run.rank_count;
  }
  return scenario;
}

Scenario infer_scenario(const formats::PointToPointRun& run, config::ScenarioRequest request,
                        Warnings& warnings) {
  request.defaults.insert(request.defaults.begin(), {"cluster.gpu", "h100", run.location});
  request.overrides.push_back({"cluster.gpus", "2", run.location});
  for (const char* key : {"gpus_per_node", "scaleup_domain", "nics_per_node"}) {
    request.overrides.push_back({std::format("cluster.{}", key), "1", run.location});
  }
  return config::load_scenario(request, warnings);
}

std::vector<PointToPointRow> extract_point_to_point_rows(const formats::PointToPointRun& run,
                                                         bool is_round_trip) {
  std::vector<PointToPointRow> rows;
  for (const formats::PointToPointRun::Row& row : run.rows) {
    const Bytes size = std::clamp(row.size, Bytes(1), kMaxMessageSize);
    if (row.latency > Duration()) {
      rows.push_back(
          {size, *row.latency, is_round_trip ? PointToPointTiming::RoundTrip : PointToPointTiming::OneWay});
    } else if (row.rate > Rate() && size >= kMinStreamingMessageSize) {
      rows.push_back(
          {size, size * (run.is_bidirectional ? 2 : 1) / *row.rate, PointToPointTiming::Streaming});
    }
  }
  return rows;
}

Duration predict_point_to_point_time(PointToPointTiming timing, Bytes size,
                                     const std::function<Duration(Bytes)>& simulate_flow_time) {
  const Duration round_trip_time = simulate_flow_time(Bytes(1));
  const Duration serialization_time = simulate_flow_time(size + Bytes(1)) - round_trip_time;
  if (timing == PointToPointTiming::Streaming) return serialization_time;
  return serialization_time +
         (timing == PointToPointTiming::RoundTrip ? round_trip_time : round_trip_time / 2);
}

}  // namespace fabricast::bench
