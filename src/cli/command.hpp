// Defines a CLI subcommand: its name, and the binding of its flags to an API request.
#pragma once

#include <fabricast/command.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/flag_set.hpp"

namespace fabricast::cli {

struct CommandOutput {
  std::string report;
  bool has_faults = false;
};

struct Command {
  std::string name;
  std::string description;
  /// Binds the command's flags to its request.
  std::function<void(FlagSet&)> bind_flags;
  /// Runs the request after the command line is parsed.
  std::function<CommandOutput(const api::RunContext&)> execute_request;
};

/// Creates a Command with the flags that `bind_request` binds, plus --json.
template <class Request>
Command make_command(const char* name, const char* description, void (*bind_request)(FlagSet&, Request&)) {
  struct ParsedFlags {
    Request request;
    bool prints_json = false;
  };
  const auto parsed = std::make_shared<ParsedFlags>();
  return {name, description,
          [parsed, bind_request](FlagSet& flags) {
            flags.add_boolean_flag("--json", "Print the result as JSON", parsed->prints_json);
            bind_request(flags, parsed->request);
          },
          [parsed](const api::RunContext& context) {
            const auto result = run_request(parsed->request, context);
            return CommandOutput{parsed->prints_json ? format_json(result) : format_text(result),
                                 result.has_faults};
          }};
}

/// Returns all commands, each with a default request, in the order of the help text.
std::vector<Command> make_commands();

}  // namespace fabricast::cli
