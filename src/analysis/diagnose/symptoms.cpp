#include "analysis/diagnose/symptoms.hpp"

#include <algorithm>

namespace fabricast::diagnose {

void SymptomSet::add_symptom(Symptom symptom) {
  symptom.inspected_fraction = std::min(symptom.inspected_fraction, 1.0);
  const auto existing = std::ranges::find(symptoms_, symptom.kind, &Symptom::kind);
  if (existing == symptoms_.end()) {
    symptoms_.push_back(std::move(symptom));
  } else if (symptom.is_present && !existing->is_present) {
    *existing = std::move(symptom);
  }
}

const Symptom* SymptomSet::find_symptom(SymptomKind kind) const {
  const auto matching_symptom = std::ranges::find(symptoms_, kind, &Symptom::kind);
  return matching_symptom == symptoms_.end() ? nullptr : &*matching_symptom;
}

}  // namespace fabricast::diagnose
