// A catalog value that a fit may change, in a loaded scenario and in every entry that inherits it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/calibrate/robust_fit.hpp"
#include "config/catalog.hpp"
#include "config/published_measurements.hpp"

namespace fabricast::calibrate {

/// A fittable catalog value. Each `log_offset` is the natural logarithm of the ratio to the catalog value.
class FitParameter {
 public:
  FitParameter(const config::FitParameterPrior& spec, config::Catalog& catalog);

  /// Sets the parameter in `scenario` to compute_offset_value(`log_offset`). Returns false if `scenario` does
  /// not use the parameter.
  bool apply_offset(Scenario& scenario, double log_offset) const;
  double compute_offset_value(double log_offset) const;
  const std::string& get_unit() const { return unit_; }
  const FitPrior& get_prior() const { return prior_; }

 private:
  template <class T>
  bool apply_offset_to_entry(T& entry, double log_offset) const;

  std::string key_;
  std::optional<std::size_t> item_index_;
  /// Source location of the catalog value, which identifies the value in every entry that inherits it.
  Location definition_location_;
  double catalog_value_ = 0;
  std::string unit_;
  FitPrior prior_;
};

/// Builds one parameter per element of `specs`, after applying `settings` to the catalog.
std::vector<FitParameter> make_fit_parameters(std::span<const config::FitParameterPrior> specs,
                                              std::span<const config::Override> settings);

}  // namespace fabricast::calibrate
