#include "config/raw_config.hpp"

#include <algorithm>
#include <format>
#include <utility>

#include "base/strings.hpp"
#include "config/report_files.hpp"

namespace fabricast::config {
namespace {

auto make_section_matcher(std::string_view kind, std::string_view name) {
  return [=](const Section& section) { return section.kind == kind && is_same_name(section.name, name); };
}

auto make_setting_matcher(std::string_view key) {
  return [=](const Setting& setting) { return is_same_name(setting.key, key); };
}

}  // namespace

std::filesystem::path Setting::get_path(const std::string& name) const {
  return report_files ? report_files->get_path(name, qualified_key) : base_directory / name;
}

std::filesystem::path Setting::get_existing_path(const std::string& name) const {
  std::filesystem::path path = get_path(name);
  if (std::error_code ignored; exists(path, ignored)) return path;
  throw InputError(
      value.location, std::format("there is no file {}", path.string()),
      base_directory.empty() ? "check the path" : "write the path relative to the scenario's directory");
}

std::optional<std::filesystem::path> Setting::find_path(const std::string& name) const {
  return report_files ? report_files->find_path(name) : base_directory / name;
}

const Setting* Section::find(std::string_view key) const {
  const auto found = std::ranges::find_if(settings, make_setting_matcher(key));
  return found == settings.end() ? nullptr : &*found;
}

std::string Section::get_text(std::string_view key) const {
  const Setting* setting = find(key);
  return setting == nullptr ? "" : std::string(trim_whitespace(setting->value.to_string()));
}

void Section::set(Setting setting) {
  erase(setting.key);
  settings.push_back(std::move(setting));
}

bool Section::set_default(const std::string& key, Value value, std::string reason) {
  if (find(key) != nullptr) return false;
  settings.push_back({key, std::move(value), Provenance::Assumed, std::move(reason)});
  return true;
}

void Section::erase(std::string_view key) { std::erase_if(settings, make_setting_matcher(key)); }

void Section::restrict_file_access(const std::shared_ptr<const ReportFiles>& report_files) {
  for (Setting& setting : settings) {
    setting.report_files = report_files;
    setting.qualified_key = kind + (name.empty() ? "" : "." + name) + "." + setting.key;
  }
}

void Section::apply_overrides(const Section& overrides) {
  for (const Setting& setting : overrides.settings) {
    const std::string prefix = setting.key + ".";
    erase(setting.key + "_high");
    std::erase_if(settings, [&](const Setting& existing) {
      return is_same_name(existing.key.substr(0, prefix.size()), prefix);
    });
  }
  for (const Setting& setting : overrides.settings) set(setting);
}

void Section::assign_params(const Params& params, Origins& origins) const {
  origins.set_section_location(location);
  for (const Setting& setting : settings) {
    if (const Param* param = params.find(setting.key)) {
      param->assign_value(setting.value);
      origins.set_origin(param->name, {setting.value.location, setting.provenance, setting.source});
    }
  }
}

const Section* RawConfig::find_section(std::string_view kind, std::string_view name) const {
  const auto found = std::ranges::find_if(sections, make_section_matcher(kind, name));
  return found == sections.end() ? nullptr : &*found;
}

Section& RawConfig::get_or_add_section(std::string_view kind, std::string_view name,
                                       const Location& location) {
  const auto found = std::ranges::find_if(sections, make_section_matcher(kind, name));
  if (found != sections.end()) return *found;
  sections.push_back({std::string(kind), std::string(name), location});
  return sections.back();
}

void RawConfig::apply_overrides(const RawConfig& overrides) {
  for (const Section& section : overrides.sections)
    get_or_add_section(section.kind, section.name, section.location).apply_overrides(section);
}

}  // namespace fabricast::config
