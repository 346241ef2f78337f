#include "analysis/calibrate/fit_parameter.hpp"

#include <charconv>
#include <cmath>
#include <format>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::calibrate {
namespace {

std::pair<double, std::string> parse_number_and_unit(const Value& value, const Location& location) {
  const std::string text = value.to_string();
  double number = 0;
  const auto [unit, error_code] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error_code != std::errc() || !(number > 0) || !std::isfinite(number))
    throw InputError(location, std::format("{} is not a positive number", text),
                     "fit only those, with or without a unit");
  return {number, std::string(trim_whitespace(unit))};
}

}  // namespace

FitParameter::FitParameter(const config::FitParameterPrior& spec, config::Catalog& catalog) {
  const Location& location = spec.prior_value.location;
  const auto bracket_position = spec.key.find('[');
  const config::Override key_override{spec.key.substr(0, bracket_position), "0", location};
  const config::Section target = config::build_override_config({&key_override, 1}).sections.front();
  const auto make_missing_value_error = [&] {
    return InputError(
        location, std::format("the catalog has no value {}", spec.key),
        "name one as library.nccl-hopper.launch, or an item of a list as library.nccl-hopper.proxy_step[0]");
  };
  if (!catalog.has_entry(target.kind, target.name)) throw make_missing_value_error();
  const config::Section entry = catalog.merge_layers(target.kind, {target.name, location});
  const config::Setting* setting = entry.find(target.settings.front().key);
  if (setting == nullptr) throw make_missing_value_error();
  key_ = setting->key;
  definition_location_ = setting->value.location;

  const Value::List items = detail::to_list_items(setting->value);
  if (bracket_position != std::string::npos) {
    item_index_ = formats::parse_bounded_count(
        spec.key.substr(bracket_position + 1, spec.key.size() - bracket_position - 2), std::ssize(items) - 1);
  }
  if (!item_index_ && (bracket_position != std::string::npos || items.size() != 1))
    throw make_missing_value_error();
  std::tie(catalog_value_, unit_) = parse_number_and_unit(items[item_index_.value_or(0)], location);
  const auto [prior, prior_unit] = parse_number_and_unit(spec.prior_value, location);
  if (prior_unit != unit_)
    throw InputError(location, std::format("the prior's unit is not the catalog's, '{}'", unit_),
                     "use that unit");
  prior_ = {std::log(prior / catalog_value_), spec.log_stddev};
  // If the value is unitless and both `catalog_value_` and `prior` are at most 1, treat it as a fraction with
  // an upper bound of 1.
  if (unit_.empty() && catalog_value_ <= 1 && prior <= 1) prior_.upper_bound = -std::log(catalog_value_);
}

double FitParameter::compute_offset_value(double log_offset) const {
  return catalog_value_ * std::exp(log_offset);
}

template <class T>
bool FitParameter::apply_offset_to_entry(T& entry, double log_offset) const {
  const Origin* origin = entry.origins.find_origin(key_);
  if (origin == nullptr || origin->location != definition_location_) return false;
  Params params;
  declare_params(params, entry);
  const Param& param = *params.find(key_);
  Value value{std::format("{:.6f}{}", compute_offset_value(log_offset), unit_), definition_location_};
  if (item_index_) {
    Value::List items = detail::to_list_items({param.format_value(), definition_location_});
    items[*item_index_] = value;
    value.data = std::move(items);
  }
  param.assign_value(value);
  return true;
}

bool FitParameter::apply_offset(Scenario& scenario, double log_offset) const {
  bool is_used = apply_offset_to_entry(scenario.cluster.gpu, log_offset) ||
                 apply_offset_to_entry(scenario.cluster.library, log_offset) ||
                 apply_offset_to_entry(scenario.fabrics.front(), log_offset);
  for (JobSpec& job : scenario.jobs) {
    if (auto* training = std::get_if<TrainingSpec>(&job.workload))
      is_used = apply_offset_to_entry(training->stack, log_offset) || is_used;
    if (auto* serving = std::get_if<ServingSpec>(&job.workload))
      is_used = apply_offset_to_entry(serving->stack, log_offset) || is_used;
  }
  return is_used;
}

std::vector<FitParameter> make_fit_parameters(std::span<const config::FitParameterPrior> specs,
                                              std::span<const config::Override> settings) {
  config::Catalog catalog;
  catalog.add_scenario_entries(config::build_override_config(settings));
  std::vector<FitParameter> parameters;
  parameters.reserve(specs.size());
  for (const config::FitParameterPrior& spec : specs) parameters.emplace_back(spec, catalog);
  return parameters;
}

}  // namespace fabricast::calibrate
