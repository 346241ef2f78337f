#include "api/execution.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>

#include "api/options.hpp"

namespace fabricast::api {
namespace {

/// Returns the minimum of physical memory, the cgroup memory limit and the process's RLIMIT_AS.
Bytes detect_memory_limit() {
  Bytes limit = Bytes(sysconf(_SC_PAGESIZE)) * sysconf(_SC_PHYS_PAGES);
  if (std::int64_t cgroup_limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> cgroup_limit)
    limit = std::min(limit, Bytes(cgroup_limit));
  if (rlimit process_limit{}; getrlimit(RLIMIT_AS, &process_limit) == 0)
    limit = std::min(limit, Bytes::from_double(static_cast<double>(process_limit.rlim_cur)));
  return limit;
}

}  // namespace

std::string quote_option_name(std::string_view name) { return std::format("`{}`", name); }

void run_in_context(const RunContext& context, Warnings& warnings, const std::function<void()>& action) {
  // If `context` has no stop token, the request inherits the calling thread's token.
  const InterruptScope interrupt_scope(
      context.stop_token.stop_possible() ? context.stop_token : InterruptScope::get_current_token());
  warnings = Warnings(context.option_spelling);
  const auto report_warnings = [&] {
    if (context.on_warning) std::ranges::for_each(warnings.get_messages(), context.on_warning);
  };
  try {
    action();
  } catch (const InputError& error) {
    report_warnings();
    const auto substitute_placeholders = [&](std::string_view text) {
      return substitute_option_placeholders(text, context.option_spelling);
    };
    throw InputError({substitute_placeholders(error.get_location().file), error.get_location().line},
                     substitute_placeholders(error.get_cause()), substitute_placeholders(error.get_fix()));
  } catch (const std::exception&) {
    report_warnings();
    throw;
  }
  report_warnings();
}

sim::StudyOptions make_study_options(const RunContext& context, const RunOptions& options,
                                     std::optional<sim::EngineKind> engine) {
  validate_range("threads", options.thread_count, 1, 4096);
  sim::StudyOptions study_options{.seed = options.seed.value_or(1),
                                  .thread_count = options.thread_count.value_or(0),
                                  .progress = context.on_progress,
                                  .engine = engine.value_or(sim::EngineKind::Flow),
                                  .memory_limit = detect_memory_limit()};
  if (context.on_notice) {
    study_options.on_notice = [&context](const std::string& message) {
      context.on_notice(substitute_option_placeholders(message, context.option_spelling));
    };
  }
  return study_options;
}

std::string substitute_report_placeholders(const CommandResult& result, std::string_view report) {
  return substitute_option_placeholders(report, result.option_spelling);
}

}  // namespace fabricast::api
