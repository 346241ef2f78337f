#include <fabricast.hpp>

#include <sstream>

#include "base/interruption.hpp"
#include "cli/cli.hpp"

namespace fabricast {

CommandOutcome run_command(const CommandRequest& request) {
  constexpr int kStoppedStatus = 130;  // 128 + SIGINT, as a shell reports Ctrl-C
  const InterruptScope interrupt_scope(request.stop);
  std::ostringstream help;
  std::ostringstream notes;
  try {
    CommandOutcome result = cli::run_command(
        request.words,
        {.out = help, .err = notes, .on_progress = request.progress, .scenario_text = request.scenario});
    result.report.insert(0, help.str());
    return result;
  } catch (const Interrupted&) {
    return {.status = kStoppedStatus, .error = "the command was stopped"};
  }
}

}  // namespace fabricast
