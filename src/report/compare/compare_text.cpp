#include <algorithm>
#include <array>
#include <format>
#include <functional>
#include <numeric>

#include "analysis/compare/eligibility.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/serving_report.hpp"
#include "report/common/text_fragments.hpp"
#include "report/common/text_table.hpp"
#include "report/compare/candidate_text.hpp"
#include "report/compare/compare_report.hpp"
#include "report/compare/decision_text.hpp"
#include "report/design/quote_text.hpp"
#include "workload/training/parallelism_search.hpp"

namespace fabricast::report {
namespace {

/// Maximum fabric count for a table with one column per fabric. With more fabrics, the table has one row per
/// fabric.
constexpr std::size_t kMaxFabricColumns = 4;
/// Maximum number of jobs in a multi-job text report, selected by largest GPU-hour fraction. The JSON report
/// has all jobs.
constexpr std::size_t kMaxJobsShown = 6;

struct ComparisonMetric {
  std::string label;
  /// Two-line column heading for the row-per-fabric table. A metric with an empty heading is omitted from
  /// that table.
  std::array<std::string, 2> heading;
  std::function<std::string(const compare::CandidateCost&)> format_value;
};

ComparisonMetric make_job_metric(std::size_t job, std::string label, std::array<std::string, 2> heading,
                                 std::function<std::string(const compare::JobCost&)> format_value) {
  return {std::move(label), std::move(heading),
          [job, format_job = std::move(format_value)](const compare::CandidateCost& c) {
            return format_job(c.jobs[job]);
          }};
}

std::vector<ComparisonMetric> make_time_metrics(const compare::CandidateCost& reference, std::size_t index) {
  const compare::JobCost& job = reference.jobs[index];
  std::vector<ComparisonMetric> metrics;
  const auto add_metric = [&](std::string label, std::array<std::string, 2> heading, auto format_value) {
    metrics.push_back(make_job_metric(index, std::move(label), std::move(heading), format_value));
  };
  using Job = const compare::JobCost&;
  const auto format_job_time = [](Job j) { return format_precise_time(j.time); };
  if (job.find_serving()) {
    add_metric("tokens/s within the target", {"tokens/s", "in target"}, [](Job j) {
      return format_integer(std::llround(j.find_serving()->tokens_per_second_within_target));
    });
    add_metric("TTFT p50", {}, [](Job j) {
      return j.find_serving()->overloaded ? "overloaded" : format_quantity(j.find_serving()->ttft.p50);
    });
    add_metric("TTFT p99", {"TTFT", "p99"}, [](Job j) {
      return j.find_serving()->overloaded ? "overloaded" : format_quantity(j.find_serving()->ttft.p99);
    });
    add_metric("TPOT p50", {}, [](Job j) { return format_quantity(j.find_serving()->tpot.p50); });
    add_metric("TPOT p99", {"TPOT", "p99"},
               [](Job j) { return format_quantity(j.find_serving()->tpot.p99); });
  } else if (job.has_steps()) {
    add_metric("step time", {"step", "time"}, format_job_time);
  } else {
    add_metric("time", {"", "time"}, format_job_time);
  }
  const std::vector<FaultSpec>& faults = reference.get_job_pool(index).scenario->faults;
  if (job.fault_free_time && !(job.find_serving() && std::ranges::all_of(faults, [](const FaultSpec& f) {
                                 return f.duration.has_value();
                               }))) {
    add_metric("  slowdown from faults", {"fault", "slowdown"}, [](Job j) {
      return std::format("{:.3g}x", sim::compute_slowdown(j.time, *j.fault_free_time));
    });
  }
  if (job.find_serving() && !faults.empty())
    add_metric("  drained replicas", {},
               [](Job j) { return std::to_string(j.find_serving()->drained_replica_count); });
  if (job.recovery_time)
    add_metric("  time lost per occurrence", {}, [](Job j) { return format_quantity(*j.recovery_time); });
  if (job.storage_effects && job.has_steps()) {
    add_metric("  added by storage", {"added by", "storage"}, [](Job j) {
      return format_time_with_percent(j.storage_effects->get_total_overhead(), j.time);
    });
  }
  if (job.find_training())
    add_metric("MFU", {"", "MFU"}, [](Job j) { return format_percent(j.find_training()->mfu); });
  if (job.has_steps()) {
    add_metric("exposed communication", {},
               [](Job j) { return format_time_with_percent(j.exposed_comm_time, j.time); });
    add_metric("  exposed network time", {"exposed", "network time"},
               [](Job j) { return format_time_with_percent(j.exposed_fabric_time, j.time); });
  }
  if (job.goodput.fraction < 1)
    add_metric("goodput after failures", {}, [](Job j) { return format_percent(j.goodput.fraction); });
  if (reference.goal_run && reference.goal_run->job_index == index)
    metrics.push_back({"completion time", {"completion", "time"}, [](const compare::CandidateCost& c) {
                         return format_days(c.compute_completion_days());
                       }});
  return metrics;
}

/// Returns the metrics of a multi-job workload. Their cells are empty for a candidate that misses a latency
/// target.
std::vector<ComparisonMetric> make_multi_job_metrics() {
  return {{"workload GPU-hours",
           {"workload", "GPU-hours"},
           [](const compare::CandidateCost& c) {
             return compare::misses_latency_target(c) ? "" : std::format("{:.1f}", c.compute_gpu_hours());
           }},
          {"  exposed network time", {"exposed", "network time"}, [](const compare::CandidateCost& c) {
             return compare::misses_latency_target(c) ? "" : format_percent(c.compute_exposed_fraction());
           }}};
}

std::vector<ComparisonMetric> make_packet_metrics() {
  std::vector<ComparisonMetric> metrics{
      {"packet latency p99", {"latency", "p99"}, [](const compare::CandidateCost& c) {
         const auto& packets = c.network_totals.packets;
         return packets ? format_quantity(packets->latency_p99) : "";
       }}};
  const auto add_counter_metric = [&](const char* label, std::int64_t engine::PacketTotals::* count) {
    metrics.push_back({label, {"", label}, [count](const compare::CandidateCost& c) {
                         const auto& packets = c.network_totals.packets;
                         return packets ? format_integer(*packets.*count) : "";
                       }});
  };
  add_counter_metric("drops", &engine::PacketTotals::drop_count);
  add_counter_metric("trims", &engine::PacketTotals::trim_count);
  add_counter_metric("PFC pauses", &engine::PacketTotals::pause_count);
  add_counter_metric("credit stalls", &engine::PacketTotals::credit_stall_count);
  add_counter_metric("ECN marks", &engine::PacketTotals::ecn_mark_count);
  add_counter_metric("retransmits", &engine::PacketTotals::retransmit_count);
  add_counter_metric("timeouts", &engine::PacketTotals::timeout_count);
  return metrics;
}

std::vector<ComparisonMetric> make_network_metrics() {
  return {{"CPU cores busy per server",
           {"CPU", "cores"},
           [](const compare::CandidateCost& c) {
             return std::format("{:.1f}", c.peak_host_cpu.get_total_cores());
           }},
          {"network capex",
           {"network", "capex"},
           [](const compare::CandidateCost& c) { return format_quantity(c.compute_capex()); }},
          {"network TCO",
           {},
           [](const compare::CandidateCost& c) { return format_quantity(c.compute_network_tco()); }},
          {"network power", {"network", "power"}, [](const compare::CandidateCost& c) {
             return format_quantity(c.compute_power());
           }}};
}

std::vector<ComparisonMetric> make_job_cost_metrics(const compare::CandidateCost& reference,
                                                    std::size_t index) {
  const compare::JobCost& job = reference.jobs[index];
  if (job.find_training() || job.find_serving() ||
      (job.find_replay() && job.find_replay()->tokens_per_step)) {
    return {make_job_metric(
        index, "cost per 1M tokens", {"cost per", "1M tokens"},
        [](const compare::JobCost& j) { return format_unit_cost(j.cost_per_million_tokens); })};
  }
  if (!job.find_replay()) return {};
  return {make_job_metric(index, "cost per step", {"cost per", "step"},
                          [](const compare::JobCost& j) { return format_unit_cost(j.cost_per_step); })};
}

std::string format_candidate_name(const compare::CandidateCost& candidate) {
  return candidate.is_disqualified() ? std::format("({})", candidate.name) : candidate.name;
}

std::string format_fabrics_as_columns(const std::vector<compare::CandidateCost>& candidates,
                                      const std::vector<ComparisonMetric>& metrics) {
  std::vector<TextRow> rows{{""}};
  for (const compare::CandidateCost& candidate : candidates)
    rows.back().push_back(format_candidate_name(candidate));
  for (const ComparisonMetric& metric : metrics) {
    rows.push_back({metric.label});
    for (const compare::CandidateCost& candidate : candidates)
      rows.back().push_back(metric.format_value(candidate));
  }
  return format_table(rows, "l" + std::string(candidates.size(), 'r'));
}

std::string format_fabrics_as_rows(const std::vector<compare::CandidateCost>& candidates,
                                   const std::vector<ComparisonMetric>& metrics) {
  std::vector<TextRow> rows{{""}, {""}};
  for (const compare::CandidateCost& candidate : candidates)
    rows.push_back({format_candidate_name(candidate) +
                    (compare::has_published_data(candidate) || candidate.is_ideal() ? "" : " *")});
  for (const ComparisonMetric& metric : metrics) {
    if (metric.heading[1].empty()) continue;
    for (std::size_t row = 0; row < rows.size(); ++row)
      rows[row].push_back(row < 2 ? metric.heading[row] : metric.format_value(candidates[row - 2]));
  }
  return format_table(rows, "l" + std::string(rows.front().size() - 1, 'r'));
}

std::string format_metrics_table(const std::vector<compare::CandidateCost>& candidates,
                                 const std::vector<ComparisonMetric>& metrics) {
  return (candidates.size() <= kMaxFabricColumns ? format_fabrics_as_columns : format_fabrics_as_rows)(
      candidates, metrics);
}

std::vector<std::size_t> select_displayed_jobs(const compare::CandidateCost& reference) {
  std::vector<std::size_t> jobs(reference.jobs.size());
  std::ranges::iota(jobs, 0);
  std::ranges::stable_sort(jobs, std::greater(),
                           [&](std::size_t job) { return reference.jobs[job].gpu_hour_fraction; });
  if (jobs.size() > kMaxJobsShown) jobs.resize(kMaxJobsShown);
  std::ranges::sort(jobs);
  return jobs;
}

/// Returns a note that names the `candidates` whose serving parallelism for `job` differs from that of the
/// first candidate, or an empty string if there are none.
std::string format_serving_parallelism_note(const std::vector<compare::CandidateCost>& candidates,
                                            std::size_t job) {
  const compare::CandidateCost& first = candidates.front();
  if (!first.jobs[job].find_serving()) return "";
  std::vector<std::string> other_names;
  for (const compare::CandidateCost& candidate : candidates) {
    if (format_serving_parallelism(candidate.jobs[job]) != format_serving_parallelism(first.jobs[job]))
      other_names.push_back(candidate.name);
  }
  if (other_names.empty()) return "";
  return format_paragraph(std::format("That is on {}. It differs on {}; --json has each.", first.name,
                                      join_list(other_names, "and")),
                          "         ");
}

bool has_differing_parallelism(std::span<const compare::CandidateCost> candidates, std::size_t job) {
  const auto* first = candidates.front().jobs[job].find_training();
  return first != nullptr && std::ranges::any_of(candidates, [&](const compare::CandidateCost& other) {
           return !workload::is_same_parallelism(other.jobs[job].find_training()->parallelism,
                                                 first->parallelism);
         });
}

/// Formats the description of `job` and each distinct parallelism configuration that the candidates use for
/// it.
std::string format_job_and_parallelism(const std::vector<compare::CandidateCost>& candidates,
                                       std::size_t job) {
  const bool parallelism_differs = has_differing_parallelism(candidates, job);
  std::string text = format_job_lines(candidates.front().jobs[job], !parallelism_differs) +
                     format_serving_parallelism_note(candidates, job);
  std::vector<std::pair<std::string, std::vector<std::string>>> names_by_parallelism;
  for (const compare::CandidateCost& candidate :
       parallelism_differs ? candidates : std::span<const compare::CandidateCost>()) {
    const std::string parallelism = describe_training_parallelism(*candidate.jobs[job].find_training());
    auto group = std::ranges::find_if(names_by_parallelism,
                                      [&](const auto& entry) { return entry.first == parallelism; });
    if (group == names_by_parallelism.end()) group = names_by_parallelism.insert(group, {parallelism, {}});
    group->second.push_back(candidate.name);
  }
  for (const auto& [parallelism, names] : names_by_parallelism)
    text += format_paragraph(std::format("on {}: {}", join_list(names, "and"), parallelism), "Layout   ");
  return text;
}

std::string format_job_tables(const std::vector<compare::CandidateCost>& candidates) {
  const compare::CandidateCost& reference = candidates.front();
  std::string text;
  for (const std::size_t job : select_displayed_jobs(reference)) {
    std::vector<ComparisonMetric> metrics = make_time_metrics(reference, job);
    std::ranges::move(make_job_cost_metrics(reference, job), std::back_inserter(metrics));
    text += format_job_and_parallelism(candidates, job);
    text += format_paragraph(format_percent(reference.jobs[job].gpu_hour_fraction) + " of the GPU-hours",
                             "Share    ");
    text += format_metrics_table(candidates, metrics);
    text += "\n";
  }
  if (reference.jobs.size() > kMaxJobsShown)
    text += std::format("--json has the other {}.\n\n",
                        format_count(std::ssize(reference.jobs) - std::int64_t{kMaxJobsShown}, "job"));
  return text + "All jobs\n";
}

std::string format_candidates_table(const std::vector<compare::CandidateCost>& candidates) {
  const compare::CandidateCost& reference = candidates.front();
  const bool is_multi_job = reference.jobs.size() > 1;
  const bool has_packet_results = std::ranges::any_of(
      candidates, [](const compare::CandidateCost& c) { return c.network_totals.packets.has_value(); });
  const bool use_columns = candidates.size() <= kMaxFabricColumns;
  std::vector<ComparisonMetric> metrics =
      is_multi_job ? make_multi_job_metrics() : make_time_metrics(reference, 0);
  if (has_packet_results && use_columns)
    std::ranges::move(make_packet_metrics(), std::back_inserter(metrics));
  std::ranges::move(make_network_metrics(), std::back_inserter(metrics));
  if (is_multi_job) {
    metrics.push_back({"workload cost", {"workload", "cost"}, [](const compare::CandidateCost& c) {
                         return compare::misses_latency_target(c)
                                    ? ""
                                    : std::format("${:.2f}", c.compute_work_cost().count());
                       }});
  } else {
    std::ranges::move(make_job_cost_metrics(reference, 0), std::back_inserter(metrics));
  }
  std::string text =
      (is_multi_job ? format_job_tables(candidates) : "") + format_metrics_table(candidates, metrics);
  if (std::ranges::any_of(candidates, &compare::CandidateCost::is_disqualified))
    text += "Candidates in parentheses fail a mandatory requirement.\n";
  if (use_columns) return text;
  if (has_packet_results) text += "\n" + format_fabrics_as_rows(candidates, make_packet_metrics());
  if (std::ranges::any_of(candidates, [](const compare::CandidateCost& c) {
        return !compare::has_published_data(c) && !c.is_ideal();
      }))
    text += "* Its behaviour, or the entire price range of its switch or NIC, is assumed.\n";
  return text;
}

/// Describes pool `index` of `candidate`. Example: "infiniband on 128 GPUs for pre-training, with storage on
/// a separate roce network".
std::string describe_candidate_pool(const compare::CandidateCost& candidate, std::size_t index) {
  const compare::PoolDesign& pool = candidate.pools[index];
  std::string text = std::format("{} ({})", pool.fabric.name, describe_network_design(pool.design.network));
  if (!pool.fabric.nic_name.empty()) text += " with " + pool.fabric.nic_name;
  if (candidate.pools.size() > 1) {
    std::vector<std::string> jobs;
    for (const compare::JobCost& job : candidate.jobs) {
      if (job.pool_index == index) jobs.push_back(job.label);
    }
    if (jobs.size() > kMaxJobsShown) jobs = {format_count(std::ssize(jobs), "job")};
    text += std::format(" on {} for {}", format_count(pool.get_gpu_count(), "GPU"), join_list(jobs, "and"));
  }
  const StorageSettings& storage = pool.scenario->storage;
  if (!storage.enabled) return text;
  return text + (storage.network == StorageNetwork::Compute
                     ? ", which also carries storage"
                     : std::format(", with storage on a separate {} network", storage.fabric));
}

std::string format_offer_lines(const Scenario& scenario,
                               const std::vector<compare::CandidateCost>& candidates) {
  std::string text;
  for (const compare::CandidateCost& candidate : candidates) {
    if (std::ranges::count(scenario.offers, candidate.name, &OfferSpec::name) == 0) continue;
    std::string pools = describe_candidate_pool(candidate, 0);
    for (std::size_t pool = 1; pool < candidate.pools.size(); ++pool)
      pools += std::format("; {}", describe_candidate_pool(candidate, pool));
    text += format_paragraph(std::format("{}: {}", candidate.name, pools), "Offer    ");
    for (const compare::PoolDesign& pool : candidate.pools) {
      if (const std::string quote = describe_quote(pool.design.bill_of_materials, scenario.cost);
          !quote.empty())
        text += format_paragraph(pool.name.empty() ? quote : std::format("{}: {}", pool.name, quote),
                                 "         ");
    }
  }
  return text;
}

/// Formats the fabric names in `excluded`, grouped by exclusion reason.
std::string format_excluded_candidates(const std::vector<compare::ExcludedCandidate>& excluded) {
  std::string text;
  const auto describe_exclusion_reason = [](const compare::ExcludedCandidate& entry) {
    return describe_exclusion(entry.reason);
  };
  for (auto first = excluded.begin(); first != excluded.end(); ++first) {
    const std::string description = describe_exclusion_reason(*first);
    if (std::ranges::find(excluded, description, describe_exclusion_reason) != first) continue;
    std::vector<std::string> names;
    for (const compare::ExcludedCandidate& other : excluded) {
      if (describe_exclusion_reason(other) == description) names.push_back(other.fabric_name);
    }
    text += std::format("{}{} ({})", text.empty() ? "" : "; ", join_list(names, "and"), description);
  }
  return text.empty() ? "" : format_paragraph(text, "Excluded ");
}

/// Describes the operation and scale of `check`. Example: "dp reduce_scatter of 400 MB, run with 50 MB on a
/// subset of 128 GPUs over warm connections".
std::string describe_engine_check(const compare::EngineCheck& check, int job_gpu_count) {
  const compare::DominantOperation& operation = check.operation;
  std::string text = std::format("{} {} of {}, run", operation.purpose, operation.name,
                                 format_quantity(operation.message_size));
  text += check.message_size < operation.message_size ? " with " + format_quantity(check.message_size)
                                                      : " at that size";
  text += std::format(" on {} {}", check.gpu_count < job_gpu_count ? "a subset of" : "all",
                      format_count(check.gpu_count, "GPU"));
  return operation.purpose.empty() ? text : text + " over warm connections";
}

std::string format_verification_section(const compare::CompareResult& result) {
  const compare::CandidateCost& reference = result.candidates.front();
  std::string text = "\nPacket-level verification\n";
  const std::vector<compare::EngineCheck>& checks = result.verification->checks;
  for (auto check = checks.begin(); check != checks.end();) {
    const compare::JobCost& job = reference.jobs[check->job_index];
    text += format_paragraph(std::format("{}{}:", reference.jobs.size() > 1 ? job.label + ": " : "",
                                         describe_engine_check(*check, job.gpu_count)),
                             "  ");
    std::vector<TextRow> rows{
        {"", "tiers", "algorithm", "flow", "packet", "gap", "PFC pauses", "drops", "ECN marks"}};
    for (const auto first = check; check != checks.end() && check->group_id == first->group_id; ++check) {
      rows.push_back({check->candidate_name, std::to_string(check->network.tiers.size()),
                      check->algorithm.empty() ? "-" : check->algorithm, format_quantity(check->flow_time),
                      format_quantity(check->packet_time),
                      std::format("{:+.1f}%", check->compute_relative_error() * 100),
                      format_integer(check->packet_totals.pause_count),
                      format_integer(check->packet_totals.drop_count),
                      format_integer(check->packet_totals.ecn_mark_count)});
    }
    text += format_table(rows, "lrlrrrrrr", "    ");
  }
  return text + format_paragraph(format_verification_summary(result), "  ");
}

std::string format_titled_list(std::string_view heading, const std::vector<std::string>& sentences) {
  std::string text = sentences.empty() ? "" : std::format("\n{}\n", heading);
  for (const std::string& sentence : sentences) text += format_paragraph(sentence, "  - ");
  return text;
}

std::string format_requirements_section(const compare::CompareResult& result) {
  const std::vector<TextRow> rows = make_requirement_rows(result.candidates);
  if (rows.size() < 2) return "";
  std::vector<TextRow> transposed;
  // Transpose `rows` if there are at most kMaxFabricColumns fabrics, because requirement names are longer
  // than fabric names.
  for (std::size_t column = 0; rows.size() <= kMaxFabricColumns + 1 && column < rows.front().size();
       ++column) {
    transposed.emplace_back();
    for (const TextRow& row : rows) transposed.back().push_back(row[column]);
  }
  const std::vector<TextRow>& table_rows = transposed.empty() ? rows : transposed;
  return format_titled_list("Requirements", format_requirement_statements(result)) + "\n" +
         format_table(table_rows, std::string(table_rows.front().size(), 'l'), "    ");
}

std::string format_report_diff(const compare::ReportDiff& changes) {
  return "\n" + format_paragraph(format_diff_summary(changes), "Changes  ") +
         (changes.changed_metrics.empty()
              ? ""
              : format_table(make_changed_metric_rows(changes), "llrrr", "         "));
}

}  // namespace

std::string format_text_report(const Scenario& scenario, const compare::CompareResult& result) {
  std::string text = format_cluster_line(scenario);
  if (result.candidates.front().jobs.size() == 1) text += format_job_and_parallelism(result.candidates, 0);
  if (const StorageSettings& storage = scenario.storage; storage.enabled) {
    text += format_paragraph(std::format("on {}{}; included in the times and the network capex",
                                         storage.network == StorageNetwork::Compute
                                             ? "the compute fabric"
                                             : std::format("a separate {} network", storage.fabric),
                                         scenario.offers.empty() ? "" : ", unless an offer says otherwise"),
                             "Storage  ");
  }
  text += format_offer_lines(scenario, result.candidates) + format_engine_line(result.engine) +
          format_excluded_candidates(result.excluded_candidates) + "\n" +
          format_candidates_table(result.candidates) + "\n";
  text += format_paragraph(format_decision_summary(result), "Verdict  ");
  if (result.verification) text += format_verification_section(result);
  text += format_titled_list("Cost", format_cost_statements(result)) +
          format_titled_list("Reasons", get_messages(describe_reasons(result))) +
          format_titled_list("Sensitivity", format_sensitivity_statements(result)) +
          format_requirements_section(result) +
          format_titled_list("Assumptions", get_messages(describe_assumptions(result)));
  return result.report_diff ? text + format_report_diff(*result.report_diff) : text;
}

}  // namespace fabricast::report
