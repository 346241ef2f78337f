#include <fabricast/compare.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_compare_flags(FlagSet& flags, api::CompareRequest& request) {
  add_comparison_flags(flags, std::get<api::ScenarioSource>(request.scenario), request.options);
  flags.add_repeated_flag({"--report", "FILE", "Write the decision report as .html, .md or .csv; repeatable"},
                          request.report_files);
}

}  // namespace

Command make_compare_command() {
  return make_command("compare", "Simulate and price each fabric, and recommend one", bind_compare_flags);
}

}  // namespace fabricast::cli
