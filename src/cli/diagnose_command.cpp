#include <fabricast/diagnose.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_diagnose_flags(FlagSet& flags, api::DiagnoseRequest& request) {
  flags.add_repeated_flag(
      {"evidence", "PATH",
       "An optional scenario (.toml), logs of nccl-tests and NCCL, and counter snapshots from "
       "before and after"},
      request.evidence_paths);
  flags.add_value_flag(
      {"--fabric", "NAME", "Expected fabric of the cluster; default: inferred from the evidence"},
      request.fabric);
  flags.add_value_flag({"--collective", "NAME", "Collective of the runs whose log does not name it"},
                       request.collective);
  add_scenario_flags(flags, request.scenario, "--scenario");
  add_run_flags(flags, request.run_options);
}

}  // namespace

Command make_diagnose_command() {
  return make_command("diagnose", "Rank the possible causes of a slow cluster", bind_diagnose_flags);
}

}  // namespace fabricast::cli
