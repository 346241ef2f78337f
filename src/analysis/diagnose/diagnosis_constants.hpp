// The priors and likelihoods of a diagnosis, read from catalog/diagnosis.toml, which documents each value.
#pragma once

#include <map>

#include "analysis/diagnose/fault_hypothesis.hpp"

namespace fabricast::diagnose {

/// A value for each enumerator of `Key`.
template <class Key>
struct ValueTable {
  /// The value of every key that is not in `values`.
  double baseline = 0;
  std::map<Key, double> values;

  double get_value(Key key) const {
    const auto entry = values.find(key);
    return entry == values.end() ? baseline : entry->second;
  }
};

struct DiagnosisConstants {
  double healthy_prior = 0;
  double cause_prior = 0;
  double unmodelled_prior = 0;
  double no_effect_prior_factor = 0;
  double contention_likelihood = 0;
  ValueTable<RootCause> effect_uncertainty;
  std::map<SymptomKind, ValueTable<FaultHypothesis>> likelihoods;
};

/// Returns the constants, parsing the embedded catalog/diagnosis.toml on the first call.
const DiagnosisConstants& get_diagnosis_constants();

}  // namespace fabricast::diagnose
