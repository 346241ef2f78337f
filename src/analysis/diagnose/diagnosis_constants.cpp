#include "analysis/diagnose/diagnosis_constants.hpp"

#include <string>
#include <string_view>

#include "config/catalog_files.hpp"
#include "formats/text/document.hpp"
#include "scenario/param.hpp"

namespace fabricast::diagnose {
namespace {

const formats::DocumentNode* get_required_member(const formats::DocumentNode* table, std::string_view key) {
  const formats::DocumentNode* member = table->find_member(key);
  ensure(member != nullptr, "catalog/diagnosis.toml has every required key");
  return member;
}

double read_probability(const formats::DocumentNode* node) {
  return detail::Codec<double>::read(node->value, node->key, {0, 1});
}

template <class Enum>
Enum read_enumerator(const formats::DocumentNode& node) {
  return detail::Codec<Enum>::read({node.key, node.get_location()}, "key", {});
}

template <class Key>
ValueTable<Key> read_value_table(const formats::DocumentNode* node) {
  const formats::DocumentNode* baseline = get_required_member(node, "baseline");
  ValueTable<Key> table{read_probability(baseline)};
  for (const formats::DocumentNode& member : node->children) {
    if (&member != baseline) table.values[read_enumerator<Key>(member)] = read_probability(&member);
  }
  return table;
}

DiagnosisConstants read_diagnosis_constants() {
  const config::CatalogFile file = config::get_diagnosis_file();
  const formats::DocumentNode root = formats::parse_toml(file.text, std::string(file.name));
  const auto read_key = [&](std::string_view table, std::string_view key) {
    return read_probability(get_required_member(get_required_member(&root, table), key));
  };
  DiagnosisConstants constants{
      .healthy_prior = read_key("prior", "healthy"),
      .cause_prior = read_key("prior", "cause"),
      .unmodelled_prior = read_key("prior", "unmodelled"),
      .no_effect_prior_factor = read_key("prior", "no_effect_factor"),
      .contention_likelihood = read_key("contention", "likelihood"),
      .effect_uncertainty = read_value_table<RootCause>(get_required_member(&root, "effect_uncertainty"))};
  for (const formats::DocumentNode& table : get_required_member(&root, "likelihood")->children)
    constants.likelihoods[read_enumerator<SymptomKind>(table)] = read_value_table<FaultHypothesis>(&table);
  ensure(constants.likelihoods.size() == get_enum_names(SymptomKind()).size(),
         "catalog/diagnosis.toml has a table for every symptom");
  return constants;
}

}  // namespace

const DiagnosisConstants& get_diagnosis_constants() {
  static const DiagnosisConstants constants = read_diagnosis_constants();
  return constants;
}

}  // namespace fabricast::diagnose
