// Binds the flags of one command to the fields of its request. Only flag_set.cpp and command_line.cpp compile
// CLI11.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/options.hpp"
#include "base/strings.hpp"

namespace CLI {
class App;
}

namespace fabricast::cli {

struct FlagSpec {
  /// Flag names in CLI11 syntax: "--name", "-n,--name", or the name of a positional argument.
  std::string names;
  /// Placeholder for the value in the help text.
  std::string value_name;
  std::string help_text;

  /// Returns the long flag name without its leading dashes and with underscores, as refer_to_option()
  /// expects.
  std::string get_option_name() const;
};

/// The flags of one subcommand. Each bound field must remain valid until the command line is parsed.
class FlagSet {
 public:
  using ValueHandler = std::function<void(const std::string&)>;

  FlagSet(CLI::App& command, std::optional<std::string> scenario_text)
      : command_(command), scenario_text_(std::move(scenario_text)) {}

  template <class T>
  void add_value_flag(const FlagSpec& flag, T& field) {
    add_handler(flag, [option = flag.get_option_name(), &field](const std::string& text) {
      api::parse_option(option, text, field);
    });
  }

  /// Adds a repeatable flag, or a positional argument that takes all remaining arguments, whose values are
  /// appended to `items`.
  template <class T>
  void add_repeated_flag(const FlagSpec& flag, std::vector<T>& items) {
    add_repeated_handler(flag, [option = flag.get_option_name(), &items](const std::string& text) {
      api::parse_option(option, text, items.emplace_back());
    });
  }

  /// Adds a repeatable flag whose comma-separated values are appended to `items`.
  template <class T>
  void add_list_flag(const FlagSpec& flag, std::vector<T>& items) {
    add_repeated_handler(flag, [option = flag.get_option_name(), &items](const std::string& text) {
      for (const std::string& item : split_trimmed(text, ','))
        api::parse_option(option, item, items.emplace_back());
    });
  }

  /// Adds a flag that takes no argument and sets `field` to `value`.
  void add_boolean_flag(const std::string& name, const std::string& help, bool& field, bool value = true);

  void add_handler(const FlagSpec& flag, const ValueHandler& handler);
  /// Adds a repeatable flag. `handler` is called for each occurrence, in command-line order.
  void add_repeated_handler(const FlagSpec& flag, const ValueHandler& handler);

  /// Registers `handler` to be called after all flags of the subcommand are parsed.
  void set_post_parse_handler(const std::function<void()>& handler);

  /// Lists the flags that are added afterwards under `heading` in the help text.
  void start_help_group(const std::string& heading);

  /// TOML text that replaces the contents of the scenario file, if a library caller supplied it.
  const std::optional<std::string>& get_scenario_text() const { return scenario_text_; }

 private:
  CLI::App& command_;
  std::optional<std::string> scenario_text_;
};

}  // namespace fabricast::cli
