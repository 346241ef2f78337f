#include <format>
#include <numeric>

#include "base/strings.hpp"
#include "formats/qos/block_config.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Sets `classes[value]` to `target` for each element of `values` whose entry is unset, so that the first
/// matching class takes precedence.
template <std::size_t Count>
void assign_unclassified_values(const std::vector<int>& values, const Located<int>& target,
                                std::array<OptionalLocated<int>, Count>& classes) {
  for (const int value : values) {
    if (!classes[value]) classes[value] = target;
  }
}

QueueDepth parse_random_detect_depth(const ConfigLine& threshold) {
  using Unit = QueueDepth::Unit;
  const double amount = threshold.parse_number("the threshold");
  const ConfigLine unit = threshold.drop_tokens();
  if (unit.starts_with_keyword("bytes")) return {amount};
  if (unit.starts_with_keyword("kbytes")) return {amount * 0x1p10};
  if (unit.starts_with_keyword("mbytes")) return {amount * 0x1p20};
  if (unit.starts_with_keyword("milliseconds") || unit.starts_with_keyword("ms"))
    return {amount / 1e3, Unit::Second};
  if (unit.starts_with_keyword("microseconds") || unit.starts_with_keyword("us"))
    return {amount / 1e6, Unit::Second};
  if (unit.starts_with_keyword("segments") || unit.starts_with_keyword("packets") ||
      unit.starts_with_keyword("cells"))
    return {amount, Unit::Cell};
  unit.reject_token("the threshold's unit", "bytes, kbytes, mbytes, segments or a unit of time");
}

}  // namespace

PolicyReader::PolicyReader(const ConfigLines& config, std::string_view set_command, QosDevice& device)
    : class_maps_(config.select_by_prefix("class-map qos")),
      access_lists_(config.select_by_prefix("access-list")),
      set_class_command_(set_command),
      device_(device) {}

PolicyClassification PolicyReader::read_policy(const ConfigLines& policy) {
  PolicyClassification classes;
  for (const auto& [name, actions] : policy.select_by_prefix("class").group_by_name()) {
    if (actions.find_last_with_prefix("set dscp") || actions.find_last_with_prefix("set cos"))
      device_.add_unchecked_item("the effect of a policy's `set dscp` or `set cos` on later hops");
    const auto setting = actions.find_last_with_prefix(set_class_command_);
    if (!setting) continue;
    const int target = setting->parse_integer(set_class_command_, kQosPriorityCount - 1);
    if (is_same_name(name, "class-default")) {
      classes.default_class =
          make_located(target, setting->get_location(), "no class of the policy matches it");
      continue;
    }
    const ConfigLines rules = class_maps_.select_by_name(name);
    if (rules.empty()) {
      classes.is_complete = false;
      device_.add_unchecked_item(std::format("what class-map {} matches: it is not in the file", name));
    }
    if (rules.find_last_with_prefix("match-all") && rules.find_last_with_prefix("match cos") &&
        rules.find_last_after("dscp")) {
      device_.add_unchecked_item(
          std::format("whether RoCE meets every condition of class-map {}, which is match-all: an untagged "
                      "packet has no CoS",
                      name));
    }
    for (const ConfigLine& rule : rules) {
      const auto condition = rule.find_tokens_after("match");
      if (!condition || rule.starts_with_keyword("description")) continue;
      apply_match_rule(*condition, target, classes);
      const auto values = condition->find_tokens_after("dscp");
      if (values && to_lower_case(name).contains("cnp") && !device_.cnp_dscp)
        device_.cnp_dscp = make_located(values->parse_dscp_list().front(), rule.get_location());
    }
  }
  return classes;
}

void PolicyReader::apply_match_rule(const ConfigLine& rule, int target_class, PolicyClassification& classes) {
  const ConfigLine condition =
      rule.drop_tokens(rule.starts_with_keyword("ip") || rule.starts_with_keyword("ipv6") ? 1 : 0);
  const Located<int> assignment = make_located(target_class, rule.get_location());
  if (condition.starts_with_keyword("cos")) {
    assign_unclassified_values(condition.drop_tokens().parse_integer_list("the CoS", kQosPriorityCount - 1),
                               assignment, classes.class_by_pcp);
    classes.matches_pcp = make_located(true, rule.get_location());
  } else if (condition.starts_with_keyword("dscp")) {
    assign_unclassified_values(condition.drop_tokens().parse_dscp_list(), assignment, classes.class_by_dscp);
    classes.matches_dscp = make_located(true, rule.get_location());
  } else if (condition.starts_with_keyword("precedence") &&
             parse_decimal_number(condition.get_token(1).substr(0, 1))) {
    for (const int precedence :
         condition.drop_tokens().parse_integer_list("the precedence", kQosPriorityCount - 1)) {
      std::vector<int> values(kDscpValueCount / kQosPriorityCount);
      std::ranges::iota(values, precedence * kQosPriorityCount);
      assign_unclassified_values(values, assignment, classes.class_by_dscp);
    }
    classes.matches_dscp = make_located(true, rule.get_location());
  } else if (condition.starts_with_keyword("access-group")) {
    apply_access_list(condition.find_tokens_after("name").value_or(condition.drop_tokens()), target_class,
                      classes);
  } else {
    classes.is_complete = false;
    device_.add_unchecked_item(std::format("what `match {}` selects", condition.get_token()));
  }
}

void PolicyReader::apply_access_list(const ConfigLine& name, int target_class,
                                     PolicyClassification& classes) {
  const ConfigLines entries = access_lists_.select_by_name(name.get_token());
  if (entries.empty()) {
    classes.is_complete = false;
    device_.add_unchecked_item(
        std::format("what access list {} matches: it is not in the file", name.get_token()));
  }
  for (const ConfigLine& entry : entries) {
    const auto rule = entry.find_tokens_after("permit");
    if (!rule || !(rule->starts_with_keyword("ip") || rule->starts_with_keyword("ipv6") ||
                   rule->starts_with_keyword("udp")))
      continue;
    if ((rule->has_keyword("eq") || rule->has_keyword("range")) && !rule->has_keyword("4791")) continue;
    std::vector<int> values(kDscpValueCount);
    std::ranges::iota(values, 0);
    if (const auto dscp = rule->find_tokens_after("dscp")) {
      values = dscp->parse_dscp_list();
    } else if (!rule->has_keyword("4791") && !rule->drop_tokens().match_prefix("any any")) {
      device_.add_unchecked_item(
          std::format("whether the hosts' addresses are in access list {}", name.get_token()));
      continue;
    }
    assign_unclassified_values(values, make_located(target_class, entry.get_location()),
                               classes.class_by_dscp);
    classes.matches_dscp = make_located(true, name.get_location());
  }
}

OptionalLocated<EcnMarkingCurve> parse_random_detect_curve(const ConfigLine& command) {
  const auto min_threshold = command.find_tokens_after("minimum-threshold");
  const auto max_threshold = command.find_tokens_after("maximum-threshold");
  if (!min_threshold || !max_threshold) return std::nullopt;
  EcnMarkingCurve curve{parse_random_detect_depth(*min_threshold), parse_random_detect_depth(*max_threshold)};
  for (const char* key : {"max-mark-probability", "drop-probability"}) {
    if (const auto percent = command.find_tokens_after(key))
      curve.max_probability = percent->parse_integer(key, 100) / 100.0;
  }
  return make_located(curve, command.get_location());
}

}  // namespace fabricast::formats
