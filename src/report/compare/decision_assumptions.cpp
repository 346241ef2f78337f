// Decision report sections that list the assumptions, the scenario and the acceptance test.
#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "network/congestion/congestion_registry.hpp"
#include "report/compare/decision_sections.hpp"
#include "report/compare/decision_text.hpp"

namespace fabricast::report {
namespace {

/// Appends one row per parameter of `settings`. Parameters at their default are included only if
/// `include_defaults` is true, and show their help text as the source.
template <class Settings>
void add_parameter_rows(std::vector<TextRow>& rows, std::string_view prefix, Settings settings,
                        bool include_defaults) {
  Params params;
  declare_params(params, settings);
  for (const Param& param : params.get_all_params()) {
    const Origin* origin = settings.origins.find_origin(param.name);
    const std::string value = param.format_value();
    if (value.empty() || (origin == nullptr && !include_defaults)) continue;
    TextRow& row =
        rows.emplace_back(TextRow{std::string(prefix) + param.name, value, "default", param.help_text});
    if (origin == nullptr) continue;
    row[2] = get_enum_name(origin->provenance);
    row[3] = origin->source.empty() ? origin->location.to_string() : origin->source;
  }
}

void write_parameter_tables(const DecisionReportInput& decision, DocumentWriter& out) {
  const Scenario& scenario = decision.scenario;
  const TextRow heading{"Key", "Value", "Basis", "Source"};
  const auto write_parameter_table = [&](const std::string& title, std::vector<TextRow> rows,
                                         bool include_in_print) {
    std::string previous_source;
    for (TextRow& row : rows) {
      const bool repeated = !previous_source.empty() && row.back() == previous_source;
      previous_source = row.back();
      if (repeated) row.back() = "As above";
    }
    out.begin_collapsible(title, include_in_print);
    out.write_table(rows, "lwlw");
    out.end_collapsible();
  };
  std::vector<TextRow> rows{heading};
  add_parameter_rows(rows, "cost.", scenario.cost, true);
  add_parameter_rows(rows, "reliability.", scenario.reliability, true);
  add_parameter_rows(rows, "goal.", scenario.goal, true);
  add_parameter_rows(rows, "plant.", scenario.plant, true);
  if (scenario.storage.enabled) add_parameter_rows(rows, "storage.", scenario.storage, true);
  write_parameter_table("Cost, reliability and physical plant", rows, true);
  rows = {heading};
  add_parameter_rows(rows, "gpu.", scenario.cluster.gpu, false);
  add_parameter_rows(rows, "server.", scenario.cluster.server, false);
  add_parameter_rows(rows, "library.", scenario.cluster.library, false);
  std::set<std::string> seen_names;
  for (const JobSpec& job : scenario.jobs) {
    const auto* training = std::get_if<TrainingSpec>(&job.workload);
    const auto* serving = std::get_if<ServingSpec>(&job.workload);
    const SoftwareStack* stack =
        training != nullptr ? &training->stack : (serving != nullptr ? &serving->stack : nullptr);
    if (stack != nullptr && seen_names.insert(stack->name).second)
      add_parameter_rows(rows, stack->name + ".", *stack, false);
  }
  write_parameter_table("GPU, server and software", rows, true);
  seen_names.clear();
  for (const compare::CandidateCost* candidate : decision.rank_candidates()) {
    for (const compare::PoolDesign& pool : candidate->pools) {
      if (!seen_names.insert(pool.fabric.name).second) continue;
      rows = {heading};
      add_parameter_rows(rows, "", pool.fabric, false);
      write_parameter_table("Fabric " + pool.fabric.name, rows, seen_names.size() <= 2);
    }
  }
}

void write_scenario_listing(const formats::DecisionRecord& record, DocumentWriter& out) {
  out.begin_collapsible("Scenario", true);
  if (!record.scenario.text.empty()) out.write_code_block(record.scenario.text);
  std::string flags;
  for (const auto& [key, value] : record.scenario.overrides)
    flags += std::format("--set {}={}\n", key, value);
  if (!record.fabrics.empty()) flags += std::format("--fabrics {}\n", join(record.fabrics, ","));
  out.write_code_block(flags + std::format("--seed {}", record.seed));
  for (const auto& [name, file] : record.scenario.referenced_files) {
    if (!file.text)
      out.write_note(
          std::format("Not embedded: {}. Keep it in the report's directory to run the report again.",
                      file.path.string()));
  }
  out.write_note("Give the HTML report to `fabricast compare` to run it again and see what has changed.");
  out.end_collapsible();
}

std::string describe_acceptance_purpose(compare::AcceptancePurpose purpose) {
  using enum compare::AcceptancePurpose;
  switch (purpose) {
    case NicPairs:
      return "Every NIC, in pairs of neighbours";
    case Rings:
      return "Rings across the network";
    case LoadBalancing:
      return "Load balancing and congestion control";
    case Latency:
      return "Latency";
  }
  std::unreachable();
}

/// Formats `size` in the syntax of the -b and -e flags of nccl-tests.
std::string format_nccl_tests_size(Bytes size) {
  return size >= gibibytes(1) ? std::format("{:g}G", size / gibibytes(1))
                              : std::format("{:g}K", size / kibibytes(1));
}

/// Returns mpirun -x flags for the NCCL settings of `pool` that differ from the NcclSettings defaults.
std::string format_nccl_variable_flags(const compare::PoolDesign& pool) {
  NcclSettings nccl = pool.scenario->nccl;
  if (pool.fabric.uses_path_hashing() && pool.fabric.host_stack.kernel_bypass && pool.fabric.qps > 1 &&
      !nccl.ib_qps_per_connection)
    nccl.ib_qps_per_connection = pool.fabric.qps;
  if (pool.fabric.in_switch_reduction && !nccl.collnet_enable) nccl.collnet_enable = true;
  NcclSettings default_settings;
  Params params;
  Params default_params;
  declare_params(params, nccl);
  declare_params(default_params, default_settings);
  std::string flags;
  for (const Param& param : params.get_all_params()) {
    std::string value = param.format_value();
    if (value == default_params.find(param.name)->format_value()) continue;
    if (value == "true" || value == "false") value = value == "true" ? "1" : "0";
    if (value.ends_with('B')) value = std::to_string(parse_quantity<Bytes>(value, param.name, {}).count());
    std::erase(value, ' ');
    std::string name = param.name;
    std::ranges::transform(name, name.begin(),
                           [](unsigned char character) { return std::toupper(character); });
    flags += std::format(" -x NCCL_{}={}", name, value);
  }
  return flags;
}

}  // namespace

void write_assumptions_section(const DecisionReportInput& decision, DocumentWriter& out) {
  out.write_section("Assumptions");
  out.write_list(get_messages(describe_assumptions(decision.result)));
  out.write_note(
      "Each value below is specified by its maker, measured, fitted to measurements, assumed, or given by "
      "you. Prices are in the bills of materials above.");
  write_parameter_tables(decision, out);
  write_scenario_listing(decision.record, out);
}

void write_acceptance_section(const DecisionReportInput& decision, DocumentWriter& out) {
  const compare::CandidateCost& best = decision.result.get_choice();
  const std::vector<compare::AcceptanceTest>& tests = decision.result.acceptance_tests;
  out.write_section("Acceptance test for the contract");
  if (tests.empty()) {
    out.write_paragraph(std::format("nccl-tests cannot test the network of {}.", best.name));
    return;
  }
  out.write_paragraph(std::format(
      "On delivery of {}, run nccl-tests on an idle cluster, with hosts listed in cabling order. Each run "
      "must end with no wrong values, and reach its threshold in the out-of-place columns.",
      best.name));
  std::vector<TextRow> rows{{"", "Purpose", "GPUs", "Column", "Predicted", "Threshold"}};
  std::string commands;
  for (const compare::AcceptanceTest& test : tests) {
    const compare::PoolDesign& pool = best.pools[test.pool_index];
    const auto format_threshold = [&](double tolerance_factor) {
      return test.is_latency_test()
                 ? std::format("{:.0f} us", to_microseconds(test.predicted_time) * tolerance_factor)
                 : std::format("{:.1f} GB/s", test.bus_bandwidth / gigabytes_per_second(tolerance_factor));
    };
    commands += std::format(
        "# {0}\nmpirun -np {1} -N {2} --hostfile hosts{5} \\\n  {3}_perf -b {4} -e {4} -g 1 -w 20 -n 50\n",
        rows.size(), test.gpu_count, pool.scenario->cluster.server.gpus_per_node,
        get_enum_name(test.collective), format_nccl_tests_size(test.message_size),
        format_nccl_variable_flags(pool));
    rows.push_back(
        {std::to_string(rows.size()),
         describe_acceptance_purpose(test.purpose) + (pool.name.empty() ? "" : ", in pool " + pool.name),
         format_integer(test.gpu_count), test.is_latency_test() ? "time" : "busbw", format_threshold(1),
         (test.is_latency_test() ? "at most " : "at least ") + format_threshold(test.tolerance_factor)});
  }
  out.write_table(rows, "lwrlrr");
  out.write_code_block(commands);
  out.write_note(
      "The threshold allows for the model's error on this fabric. Have the vendor confirm it before "
      "you sign. Where a "
      "run covers part of the cluster, repeat it until every server has taken part. If one falls short, "
      "`fabricast diagnose` "
      "looks for the cause.");
}

}  // namespace fabricast::report
