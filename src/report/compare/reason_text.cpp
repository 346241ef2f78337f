// Formats each reason of a Decision as a CodedMessage.
#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>
#include <variant>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/compare/decision_text.hpp"

namespace fabricast::report {
namespace {

namespace reason = compare::reason;

constexpr std::size_t kMaxJobsPerReason = 4;

std::vector<std::string> format_each_item(auto&& items, auto format_item) {
  return std::ranges::to<std::vector<std::string>>(items | std::views::transform(format_item));
}

std::string format_time_change(const compare::TimeDifference& difference) {
  if (!difference.is_significant) return "just as long";
  return std::format("{} {}", format_percent(std::abs(difference.relative_change)),
                     difference.relative_change > 0 ? "longer" : "shorter");
}

/// Formats `fractions` as a list of names and percentages. Example: "dp 0.30% and pp 0.19%".
std::string format_named_fractions(const std::vector<compare::NamedFraction>& fractions) {
  return join_list(format_each_item(fractions,
                                    [](const compare::NamedFraction& entry) {
                                      return std::format("{} {}", entry.name, format_percent(entry.fraction));
                                    }),
                   "and");
}

/// Formats the network capex and size of `candidate`. Example: "$4.83M for roce (24 switches of 128 ports in
/// 2 tiers)".
std::string format_network_capex(const compare::CandidateDesign& candidate) {
  std::vector<std::string> networks = format_each_item(candidate.pools, [](const compare::PoolDesign& pool) {
    const design::NetworkDesign& network = pool.design.network;
    return std::format("{} of {} ports in {}", format_count(network.count_switches(), "switch"),
                       network.radix, format_count(std::ssize(network.tiers), "tier"));
  });
  if (candidate.pools.front().scenario->storage.enabled) networks.emplace_back("the storage network");
  const bool is_rented = candidate.pools.front().design.bill_of_materials.rent_per_gpu_hour.has_value();
  return std::format("{} for {} ({})",
                     is_rented ? "included in the rent" : format_quantity(candidate.compute_capex()),
                     candidate.name, join_list(networks, "and"));
}

class ReasonFormatter {
 public:
  explicit ReasonFormatter(const compare::CompareResult& result)
      : result_(result), best_candidate_(result.get_choice()) {}

  template <class Item>
  void append_messages(const Item& item, std::vector<CodedMessage>& messages) const {
    messages.push_back({Item::kCode, describe_reason(item)});
  }

  /// Appends one message per element of `item.entries` to `messages`, merging consecutive entries whose
  /// breakdown text is equal.
  void append_messages(const reason::ExposedTimeComponents& item, std::vector<CodedMessage>& messages) const {
    std::vector<std::pair<std::string, std::string>> breakdowns;  // (candidate names, breakdown text) pairs
    for (const auto& entry : item.entries) {
      std::string breakdown =
          std::format("{}by cause, {}",
                      entry.by_dimension.empty()
                          ? ""
                          : std::format("by dimension, {}; ", format_named_fractions(entry.by_dimension)),
                      format_named_fractions(entry.by_cause));
      if (!breakdowns.empty() && breakdowns.back().second == breakdown) {
        breakdowns.back().first += " and on " + entry.candidate_name;
      } else {
        breakdowns.emplace_back(entry.candidate_name, std::move(breakdown));
      }
    }
    for (const auto& [names, breakdown] : breakdowns) {
      messages.push_back({reason::ExposedTimeComponents::kCode,
                          std::format("Exposed network time on {}, as a fraction of the {}: {}.", names,
                                      get_time_label(), breakdown)});
    }
  }

 private:
  std::string_view get_time_label() const {
    if (best_candidate_.jobs.size() > 1 || best_candidate_.has_serving_job()) return "GPU time";
    return best_candidate_.jobs.front().has_steps() ? "step" : "job";
  }

  static std::string describe_reason(const reason::LatencyTargetMissed& item) {
    return std::format("Serving misses its latency target at every request rate on {}.",
                       join_list(item.candidate_names, "and"));
  }

  static std::string describe_reason(const reason::ScaleUpOnly& /*unused*/) {
    return "All of its communication stays inside a scale-up domain.";
  }

  std::string describe_reason(const reason::ExposedTime& item) const {
    std::string text =
        std::format("On {}, exposed network time is {} of the {}; no fabric could save more.",
                    best_candidate_.name, format_percent(item.exposed_fraction), get_time_label());
    if (item.reference_time_difference) {
      text += std::format(" On {} the {} is {}.", item.reference_time_difference->candidate_name,
                          get_time_label(), format_time_change(*item.reference_time_difference));
    }
    return text;
  }

  std::string describe_reason(const reason::NetworkCost& item) const {
    return std::format(
        "Network capex is {} and {}. With GPUs, power, support and staff, an hour of the cluster costs {} {} "
        "on {}.",
        format_network_capex(best_candidate_),
        format_network_capex(result_.get_candidate(item.alternative_name)),
        format_percent(std::abs(item.relative_hourly_cost)), item.relative_hourly_cost >= 0 ? "more" : "less",
        item.alternative_name);
  }

  static std::string describe_reason(const reason::JobContributions& item) {
    using enum reason::JobContributions::DecidingFactor;
    std::vector<std::string> parts = format_each_item(
        item.job_fractions | std::views::take(kMaxJobsPerReason), [](const compare::NamedFraction& job) {
          return std::format("{} {:+.2f}", job.name, 100 * job.fraction);
        });
    double remaining_points = 0;
    for (const compare::NamedFraction& job : item.job_fractions | std::views::drop(kMaxJobsPerReason))
      remaining_points += 100 * job.fraction;
    if (item.job_fractions.size() > kMaxJobsPerReason)
      parts.push_back(std::format("the others {:+.2f}", remaining_points));
    const std::string& first_job = item.job_fractions.front().name;
    std::string headline = first_job + " contributes most, but no single job decides";
    if (item.deciding_factor == Price)
      headline = std::format("Price decides more than any job's speed, and {} contributes most", first_job);
    if (item.deciding_factor == FirstJob) headline = first_job + " decides it";
    return std::format("{}. In percentage points of the {} margin over {}, the jobs contribute: {}.",
                       headline, format_percent(item.margin), item.alternative_name, join_list(parts, "and"));
  }

  std::string describe_reason(const reason::CheaperPerJob& item) const {
    if (item.entries.empty())
      return std::format("No job is cheaper on another fabric than on {}.", best_candidate_.name);
    std::vector<std::string> parts =
        format_each_item(item.entries | std::views::take(kMaxJobsPerReason), [](const auto& entry) {
          return std::format("{} is {} cheaper on {}", entry.job_label, format_percent(entry.relative_saving),
                             entry.candidate_name);
        });
    if (item.entries.size() > kMaxJobsPerReason)
      parts.push_back(std::format("another fabric suits {} more", item.entries.size() - kMaxJobsPerReason));
    return std::format("Taken alone, {}.", join_list(parts, "and"));
  }

  static std::string describe_reason(const reason::FaultRecovery& item) {
    const auto format_loss = [](const auto& entry) {
      return std::format("{} on {}", format_quantity(entry.recovery_time), entry.candidate_name);
    };
    return std::format("Each occurrence of the faults costs {}.",
                       join_list(format_each_item(item.entries, format_loss), "and"));
  }

  std::string describe_reason(const reason::PathCollisions& item) const {
    const auto format_loss = [&](const auto& entry) {
      return std::format("{} of the {} on {} ({}{})", format_percent(entry.fraction), get_time_label(),
                         entry.candidate_name, get_enum_name(entry.load_balancing),
                         entry.qp_count ? ", " + format_count(*entry.qp_count, "QP") : "");
    };
    const bool are_all_hashed =
        std::ranges::all_of(item.entries, [](const auto& entry) { return entry.qp_count.has_value(); });
    return std::format("{} collisions cost {}; per-packet load balancing avoids them.",
                       are_all_hashed ? "ECMP hash" : "Path",
                       join_list(format_each_item(item.entries, format_loss), "and"));
  }

  static std::string describe_reason(const reason::SpineTraffic& item) {
    const auto format_fraction = [](const auto& entry) {
      return std::format("{} on {} ({} NICs per leaf)", format_percent(entry.fraction), entry.candidate_name,
                         entry.nics_per_leaf);
    };
    return std::format("The fraction of bytes that cross the spines is {}.",
                       join_list(format_each_item(item.entries, format_fraction), "and"));
  }

  static std::string describe_reason(const reason::PackedPlacement& /*unused*/) {
    return "Ranks are packed in cabling order, the placement at which fabrics differ least. If your "
           "scheduler scatters jobs, compare again with --set network.placement=scattered.";
  }

  std::string describe_reason(const reason::SameHardware& item) const {
    const auto format_difference = [](const compare::TimeDifference& difference) {
      return std::format("{} on {} {} on {}", format_time_change(difference), difference.candidate_name,
                         difference.is_significant ? "than" : "as", difference.baseline_name);
    };
    return std::format("On the same hardware, the {} is {}.", get_time_label(),
                       join_list(format_each_item(item.time_differences, format_difference), "and"));
  }

  static std::string describe_reason(const reason::NetworkFailures& item) {
    return std::format("Link, NIC and switch failures take {} of the time on {} and {} on {}.",
                       format_percent(item.choice_loss_fraction.fraction), item.choice_loss_fraction.name,
                       format_percent(item.alternative_loss_fraction.fraction),
                       item.alternative_loss_fraction.name);
  }

  const compare::CompareResult& result_;
  const compare::CandidateCost& best_candidate_;
};

}  // namespace

std::vector<CodedMessage> describe_reasons(const compare::CompareResult& result) {
  const ReasonFormatter formatter(result);
  std::vector<CodedMessage> messages;
  for (const compare::Reason& item : result.decision.reasons)
    std::visit([&](const auto& alternative) { formatter.append_messages(alternative, messages); }, item);
  return messages;
}

}  // namespace fabricast::report
