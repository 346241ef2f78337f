// Formats the explanation of a `simulate` run as text, JSON, CSV tables, a Perfetto trace or an HTML page.
#pragma once

#include <string>

#include "analysis/simulate/simulate.hpp"
#include "report/common/json_document.hpp"

namespace fabricast::report {

/// Minimum delay that reports display. Shorter delays are rounding error in packet timestamps.
constexpr Duration kMinDisplayedDelay = nanoseconds(5);

/// Formats the explanations of `result` as text. Returns an empty string if there are none.
std::string format_explanation(const simulate::SimulateAnalysis& result);
/// Serializes the explanations of `result`, which must have at least one.
Json make_explanation_json(const simulate::SimulateAnalysis& result);

std::string describe_healthy_run(const explain::Explanation& explanation);
/// Describes `flow` by its endpoints, for example "nic3 to nic9". Appends `flow.transfer_name` unless it is a
/// raw flow, and the job label if `result` has more than one job.
std::string describe_named_flow(const simulate::SimulateAnalysis& result, const explain::NamedFlow& flow);
/// Lists at most `max_count` of `total_count` flows. Example: "nic3 to nic9, nic4 to nic9 and 5 more".
std::string format_flow_list(const simulate::SimulateAnalysis& result,
                             std::span<const explain::NamedFlow> flows, std::int64_t total_count,
                             std::size_t max_count);
std::string describe_flow_hop(const explain::SlowFlow::Hop& hop);
std::string describe_slow_flow(const simulate::SimulateAnalysis& result, const explain::SlowFlow& flow);
/// Describes the root, link count and victim flows of `tree`. `victims` is the output of format_flow_list()
/// for `tree.victims`.
std::string describe_pause_tree(const explain::PauseTree& tree, std::string_view victims);

// The following functions require that `result` has exactly one explanation, with its `detail` set.
std::string format_flows_csv(const simulate::SimulateAnalysis& result);
std::string format_links_csv(const simulate::SimulateAnalysis& result);
std::string format_perfetto_trace(const simulate::SimulateAnalysis& result);
std::string render_explanation_page(const Scenario& scenario, const simulate::SimulateAnalysis& result);

}  // namespace fabricast::report
