#include "config/fault_loader.hpp"

#include <format>

#include "config/schema.hpp"
#include "scenario/unused_key_checker.hpp"

namespace fabricast::config {
namespace {

void validate_fault(const FaultSpec& fault, Warnings& warnings) {
  const std::string_view kind = get_enum_name(fault.kind);
  const auto require_key = [&](bool is_missing, std::string_view key, std::string_view example) {
    if (!is_missing) return;
    throw InputError(fault.origins.get_location("kind"), std::format("a {} fault needs {}", kind, key),
                     std::format("add a line such as {}", example));
  };
  const auto warn_unless_applicable = [&](bool is_applicable, std::string_view key) {
    if (!is_applicable && fault.origins.is_user_specified(key))
      warnings.add(fault.origins.get_location(key), std::format("{} has no effect on a {} fault", key, kind));
  };
  const bool is_flapping = fault.kind == FaultKind::Flapping;
  const bool is_slow_link = fault.kind == FaultKind::SlowLink;
  const bool has_bit_errors = fault.kind == FaultKind::BitErrors;
  require_key(is_flapping && !fault.duration, "the duration of each outage", R"(duration = "2s")");
  require_key(is_flapping && !fault.flap_period, "a period", R"(period = "10s")");
  require_key(is_slow_link && !fault.degraded_rate && !fault.slowdown, "a rate or a slowdown",
              R"(rate = "100Gb/s")");
  require_key(fault.is_compute_fault() && !fault.slowdown, "a slowdown", "slowdown = 1.1");
  require_key(has_bit_errors && !fault.bit_error_rate, "a bit_error_rate", "bit_error_rate = 1e-9");
  warn_unless_applicable(is_flapping, "period");
  warn_unless_applicable(is_flapping, "times");
  warn_unless_applicable(is_slow_link, "rate");
  UnusedKeyChecker(fault.origins, warnings)(!fault.is_dynamic(), "every",
                                            "without at, within or duration, the fault is permanent");
  warn_unless_applicable(is_slow_link || fault.is_compute_fault(), "slowdown");
  warn_unless_applicable(has_bit_errors, "bit_error_rate");
  if (is_slow_link && fault.degraded_rate && fault.slowdown)
    throw InputError(fault.origins.get_location("rate"), "both rate and slowdown are set for the link",
                     "remove one of them");
  if (is_flapping && *fault.flap_period <= *fault.duration) {
    throw InputError(fault.origins.get_location("period"),
                     "period is not longer than duration, so the link never comes up",
                     "raise period, or use kind = \"link-down\"");
  }
  if (is_flapping &&
      fault.flap_period->to_double() * fault.flap_count > Time::get_horizon().get_elapsed().to_double() / 2)
    throw InputError(fault.origins.get_location("period"), "period x times exceeds ten days",
                     "lower period or times");
}

}  // namespace

std::vector<FaultSpec> build_faults(const RawConfig& file, const RawConfig& flags, Warnings& warnings) {
  std::vector<FaultSpec> faults;
  const Section* common_flags = flags.find_section("fault");
  for (;;) {
    const std::string number = std::to_string(faults.size() + 1);
    const Section* file_section = file.find_section("fault", number);
    const Section* flag_section = flags.find_section("fault", number);
    if (file_section == nullptr && flag_section == nullptr && (common_flags == nullptr || !faults.empty()))
      break;
    Section section;
    for (const Section* layer : {file_section, common_flags, flag_section}) {
      if (layer == nullptr) continue;
      if (section.kind.empty()) section = {layer->kind, number, layer->location};
      section.apply_overrides(*layer);
    }
    FaultSpec& fault = faults.emplace_back();
    load_section(section, "[[fault]]", fault);
    validate_fault(fault, warnings);
  }
  for (const Section& section : flags.sections) {
    bool is_used = section.kind != "fault" || section.name.empty();
    for (std::size_t number = 1; number <= faults.size(); ++number)
      is_used |= section.name == std::to_string(number);
    if (is_used) continue;
    throw InputError(section.location, std::format("there is no fault {}", section.name),
                     std::format("faults are numbered from 1; the next new fault is {}", faults.size() + 1));
  }
  return faults;
}

}  // namespace fabricast::config
