#include "cli/cli.hpp"

#include "api/failure.hpp"
#include "base/strings.hpp"
#include "cli/command_line.hpp"
#include "cli/progress_bar.hpp"

namespace fabricast::cli {
namespace {

CommandOutput run_with_console_callbacks(const Command& command, const Console& console,
                                         std::vector<std::string>& warnings) {
  ProgressBar bar(console.err);
  api::RunContext context{.on_progress = console.on_progress, .option_spelling = format_flag_name};
  if (console.err_is_terminal)
    context.on_progress = [&bar](double fraction) { bar.update_progress(fraction); };
  context.on_notice = [&](const std::string& message) {
    bar.clear();
    console.err << "note: " << message << '\n' << std::flush;
  };
  context.on_warning = [&warnings](const std::string& message) { warnings.push_back(message); };
  return command.execute_request(context);
}

}  // namespace

CommandOutcome run_command(std::span<const std::string> tokens, const Console& console) {
  CommandOutcome outcome;
  try {
    if (const std::optional<Command> command =
            parse_command_line(tokens, console.scenario_text, console.out)) {
      CommandOutput output = run_with_console_callbacks(*command, console, outcome.warnings);
      outcome.status = output.has_faults ? 1 : 0;
      outcome.report = std::move(output.report);
    }
  } catch (const std::exception&) {
    api::CommandFailure failure = api::to_command_failure(std::current_exception(), format_flag_name);
    outcome.status = failure.exit_status;
    outcome.error = std::move(failure.message);
  }
  return outcome;
}

int run_cli(std::span<const std::string> tokens, const Console& console) {
  CommandOutcome result = run_command(tokens, console);
  for (const std::string& warning : result.warnings)
    console.err << "warning: " << sanitize_text(warning) << '\n';
  if (result.error.empty() && !(console.out << result.report << std::flush))
    result = {.status = api::kInputErrorStatus,
              .error = "the result could not be written\n  fix: check the destination of standard output"};
  if (!result.error.empty()) console.err << "error: " << result.error << '\n';
  return result.status;
}

}  // namespace fabricast::cli
