#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <format>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"

namespace fabricast::cli {
namespace {

/// Throws InputError with a spelling suggestion if `tokens` contain an unknown command or flag. CLI11's error
/// has no suggestion.
void validate_command_and_flags(CLI::App& app, std::span<const std::string> tokens) {
  if (tokens.front().starts_with('-')) return;
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (!std::ranges::contains(names, tokens.front()))
    throw InputError({}, std::format("unknown command '{}'", tokens.front()),
                     format_suggestion(tokens.front(), names));
  std::vector<std::string> flags;
  for (const CLI::Option* option : app.get_subcommand(tokens.front())->get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  for (const std::string& token : tokens) {
    const std::string flag = token.substr(0, token.find('='));
    if (flag.size() > 2 && flag.starts_with("--") && !std::ranges::contains(flags, flag))
      throw InputError({}, std::format("{} has no flag {}", tokens.front(), flag),
                       format_suggestion(flag, flags));
  }
}

}  // namespace

std::string format_flag_name(std::string_view option_name) {
  std::string flag = std::format("--{}", option_name);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::optional<Command> parse_command_line(std::span<const std::string> tokens,
                                          const std::optional<std::string>& scenario_text,
                                          std::ostream& out) {
  const std::vector<Command> commands = make_commands();
  CLI::App app("Simulates your workload on each network fabric, prices each, and says which to buy.",
               "fabricast");
  app.set_version_flag("--version", std::format("fabricast {}", get_version()));
  app.require_subcommand(1);
  for (const Command& command : commands) {
    FlagSet flags(*app.add_subcommand(command.name, command.description), scenario_text);
    command.bind_flags(flags);
  }
  app.footer("Try: fabricast compare --gpus 1024 --gpu h100 --model llama-3.1-70b");
  if (tokens.empty() || (tokens.size() == 1 && tokens.front() == "help")) {
    out << app.help();
    return std::nullopt;
  }
  validate_command_and_flags(app, tokens);
  try {
    app.parse(std::vector<std::string>(tokens.rbegin(), tokens.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request, out, out);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::string command = tokens.front().starts_with('-') ? "" : tokens.front() + " ";
    throw InputError({}, error.what(), std::format("see fabricast {}--help", command));
  }
  return *std::ranges::find(commands, app.get_subcommands().front()->get_name(), &Command::name);
}

}  // namespace fabricast::cli
