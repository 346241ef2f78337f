#include "cli/flag_set.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>

namespace fabricast::cli {

std::string FlagSpec::get_option_name() const {
  std::string name = names.starts_with('-') ? names.substr(names.rfind("--") + 2) : names;
  std::ranges::replace(name, '-', '_');
  return name;
}

void FlagSet::add_boolean_flag(const std::string& name, const std::string& help, bool& field, bool value) {
  command_.add_flag_callback(name, [&field, value] { field = value; }, help);
}

void FlagSet::add_handler(const FlagSpec& flag, const ValueHandler& handler) {
  command_.add_option_function<std::string>(flag.names, handler, flag.help_text)->type_name(flag.value_name);
}

void FlagSet::add_repeated_handler(const FlagSpec& flag, const ValueHandler& handler) {
  if (flag.names.starts_with('-')) {
    command_.add_option_function<std::string>(flag.names, handler, flag.help_text)
        ->trigger_on_parse()
        ->type_name(flag.value_name);
    return;
  }
  const auto handle_all = [handler](const std::vector<std::string>& values) {
    std::ranges::for_each(values, handler);
  };
  command_.add_option_function<std::vector<std::string>>(flag.names, handle_all, flag.help_text)
      ->type_name(flag.value_name);
}

void FlagSet::set_post_parse_handler(const std::function<void()>& handler) { command_.callback(handler); }

void FlagSet::start_help_group(const std::string& heading) { command_.option_defaults()->group(heading); }

}  // namespace fabricast::cli
