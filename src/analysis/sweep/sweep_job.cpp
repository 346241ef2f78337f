#include "analysis/sweep/sweep_job.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "sim/packet_tasks.hpp"

namespace fabricast::sweep {
namespace {

std::map<std::string, std::string> derive_option_values(const SweepRequest& request) {
  std::map<std::string, std::string> values;
  for (const config::Override& setting : request.scenario.overrides) {
    std::string& list = values[refer_to_option("set")];
    list += std::format("{}{}={}", list.empty() ? "" : ",", setting.key, setting.value);
  }
  const compare::CompareRequest& comparison = request.compare_request;
  if (!comparison.fabrics.empty()) values[refer_to_option("fabrics")] = join(comparison.fabrics, ",");
  if (comparison.seed_count) values[refer_to_option("seeds")] = std::to_string(*comparison.seed_count);
  if (comparison.verify_packet_budget) values[refer_to_option("verify")] = "true";
  return values;
}

}  // namespace

SweepJob::SweepJob(const SweepRequest& request, const SweepCallbacks& callbacks,
                   const sim::StudyOptions& options)
    : request_(request), callbacks_(callbacks), options_(options), scenario_request_(request.scenario) {
  for (const auto& [is_linked, assignment_text] : request.key_variations)
    is_linked ? grid_.add_linked_key(assignment_text) : grid_.add_axis(assignment_text);
  // Read the scenario once, so that all points see the same text even if the file is edited or is a pipe.
  if (scenario_request_.file && !scenario_request_.text)
    scenario_request_.text = config::read_scenario_text(*scenario_request_.file);
  input_files_.add_files(config::read_scenario_config(scenario_request_));
  input_files_.add_files(config::build_override_config(scenario_request_.overrides));
  std::vector<std::string> keys;
  for (const config::SweptKey& key : grid_.get_keys()) {
    keys.push_back(key.key);
    for (const std::string& value : key.values) {
      try {
        input_files_.add_files(
            config::build_override_config(std::array{config::make_sweep_override(key, value)}));
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): each affected point reports the error
      }
    }
  }
  identity_ = {request.option_values.empty() ? derive_option_values(request) : request.option_values,
               input_files_.get_digests()};
  identity_.settings.insert(
      {{"the scenario's contents", config::compute_digest(scenario_request_.text.value_or(""))},
       {"the list of keys", join(keys, ",")},
       {refer_to_option("seed"), std::to_string(options.seed)},
       {refer_to_option("engine"), std::string(get_enum_name(options.engine))}});
}

SweepCallbacks::Paths SweepJob::get_input_paths() const {
  SweepCallbacks::Paths paths = input_files_.get_paths();
  if (scenario_request_.file) paths.emplace_back(*scenario_request_.file);
  return paths;
}

std::string SweepJob::compute_digest() const {
  std::string serialized = request_.model_digest;
  for (const auto* entries : {&identity_.settings, &identity_.file_digests}) {
    for (const auto& [name, value] : *entries) serialized += std::format("{}={}\n", name, value);
  }
  for (const config::SweptKey& key : grid_.get_keys())
    serialized += std::format("{} {}\n", key.axis_index, join(key.values, ","));
  return config::compute_digest(serialized);
}

Scenario SweepJob::load_point_scenario(int point, Warnings& warnings) const {
  config::ScenarioRequest request = scenario_request_;
  std::ranges::copy(grid_.make_overrides(point), std::back_inserter(request.overrides));
  return config::load_scenario(request, warnings);
}

void SweepJob::validate_sample_points() const {
  constexpr int kMaxSampleCount = 64;
  // A prime larger than any grid size, so that its multiples are spread over the grid and never repeat a
  // point.
  constexpr std::int64_t kSampleStride = 1'000'003;
  std::optional<InputError> common_error;
  for (int sample = 0; sample < std::min(grid_.size(), kMaxSampleCount); ++sample) {
    const auto point = static_cast<int>(sample * kSampleStride % grid_.size());
    try {
      Warnings ignored;
      load_point_scenario(point, ignored);
      return;
    } catch (const InputError& error) {
      if (common_error && common_error->get_cause() != error.get_cause()) return;
      common_error = error;
    }
  }
  throw InputError(*common_error);
}

SweepPoint SweepJob::evaluate_point(int point, sim::StudyOptions options, int memory_divisor) const {
  if (options.memory_limit) options.memory_limit = Bytes(options.memory_limit->count() / memory_divisor);
  Warnings warnings(request_.spell_option);
  const Scenario scenario = load_point_scenario(point, warnings);
  if (callbacks_.evaluate_point) return callbacks_.evaluate_point(grid_, point, scenario);
  const compare::CompareResult comparison =
      compare::compare_fabrics(scenario, request_.compare_request, options, warnings);
  SweepPoint result = summarize_comparison(comparison);
  result.warnings = warnings.get_messages();
  result.record = callbacks_.codec.format_record(grid_, point, result, &comparison);
  return result;
}

SweepPoint SweepJob::run_point(int point, const sim::StudyOptions& options, int concurrency) {
  try {
    try {
      const std::shared_lock shared_memory_lock(memory_mutex_);
      return evaluate_point(point, options, concurrency);
    } catch (const sim::MemoryLimitError&) {
      if (concurrency == 1) throw;
    } catch (const std::bad_alloc&) {
      if (concurrency == 1) throw;
    }
    const std::unique_lock exclusive_memory_lock(memory_mutex_);
    return evaluate_point(point, options, 1);
  } catch (const std::exception&) {
    SweepPoint result{.failure = make_point_failure(std::current_exception())};
    result.failure->message = substitute_option_placeholders(result.failure->message, request_.spell_option);
    result.record = callbacks_.codec.format_record(grid_, point, result, nullptr);
    return result;
  }
}

void SweepJob::run_points(PointQueue& queue, int max_point_count) {
  const int total_threads = sim::get_thread_count(options_);
  const int concurrency = std::clamp(max_point_count, 1, total_threads);
  sim::StudyOptions worker_options = options_;
  worker_options.on_notice = nullptr;
  // If `uses_shared_pool` is set, flow engine tasks run on one thread pool whose idle threads serve any
  // point, so `total_threads` is not divided by `concurrency`.
  const bool uses_shared_pool =
      options_.engine == sim::EngineKind::Flow && total_threads == sim::get_thread_count({});
  worker_options.thread_count = uses_shared_pool ? total_threads : total_threads / concurrency;
  sim::run_tasks(concurrency, {.thread_count = concurrency},
                 [&](int /*unused*/, const sim::ProgressCallback& /*unused*/) {
                   try {
                     while (const std::optional<int> point = queue.take_point()) {
                       sim::StudyOptions point_options = worker_options;
                       if (point_options.progress)
                         point_options.progress = [&](double fraction) {
                           queue.update_progress(*point, fraction);
                         };
                       SweepPoint result = run_point(*point, point_options, concurrency);
                       input_files_.verify_files_unchanged();
                       queue.complete_point(*point, std::move(result));
                     }
                   } catch (...) {
                     queue.abort_sweep(std::current_exception());
                   }
                 });
}

}  // namespace fabricast::sweep
