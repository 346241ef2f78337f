#include <fabricast/sweep.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"

namespace fabricast::cli {
namespace {

void bind_sweep_flags(FlagSet& flags, api::SweepRequest& request) {
  flags.add_repeated_handler({"--vary", "SECTION.KEY=VALUES",
                              "Axis: a list such as 1,2,4, or a range such as 1..8, 0..1:0.25 or "
                              "1MiB..1GiB:x4; required, repeatable"},
                             [&request](const std::string& text) { request.keys.push_back({false, text}); });
  flags.add_repeated_handler(
      {"--with", "SECTION.KEY=VALUES", "Key that advances with the preceding --vary; repeatable"},
      [&request](const std::string& text) { request.keys.push_back({true, text}); });
  flags.add_value_flag({"--journal", "FILE", "Append each finished point to this file, and resume from it"},
                       request.journal_file);
  flags.add_value_flag({"--csv", "FILE", "Write one row per point, fabric and job"}, request.csv_file);
  flags.add_value_flag({"--report", "FILE.html", "Write a map of the best fabric at each point"},
                       request.html_file);
  request.use_mpi = true;
  flags.add_boolean_flag("--no-mpi", "Under mpirun or srun, do not distribute the points over the ranks",
                         request.use_mpi, false);
  add_comparison_flags(flags, request.scenario, request.options);
}

}  // namespace

Command make_sweep_command() {
  return make_command("sweep", "Compare fabrics over a grid of scenario keys", bind_sweep_flags);
}

}  // namespace fabricast::cli
