// Converts the output of `nv show qos roce` and `nv show interface PORT qos roce status` to equivalent
// commands. The operational value takes precedence over the applied value.
#include <algorithm>
#include <cmath>
#include <format>

#include "base/strings.hpp"
#include "formats/qos/nvue_config.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Parses `size`, which is printed to two decimals in powers of 1024. Returns the byte count with the most
/// trailing zeros within the rounding error: 146.48 KB gives 150,000 B.
std::int64_t parse_nvue_show_size(const ConfigLine& size, std::string_view name) {
  const std::string unit = to_lower_case(size.get_token(1));
  const double scale = unit == "kb" ? 0x1p10 : (unit == "mb" ? 0x1p20 : (unit == "gb" ? 0x1p30 : 1));
  const double bytes = std::min(size.parse_number(name) * scale, 1e12);
  const double tolerance = std::min(parse_decimal_number(size.get_token())->rounding_error, 0.005) * scale;
  for (int digits = 9; digits > 0; --digits) {
    const double step = std::pow(10.0, digits);
    const double rounded = std::round(bytes / step) * step;
    if (std::abs(rounded - bytes) <= tolerance) return std::llround(rounded);
  }
  return std::llround(bytes);
}

class NvueShowParser {
 public:
  void read_line(const ConfigLine& line) {
    source_location_ = line.get_location().source;
    if (line.get_token().starts_with("--") || line.get_token().starts_with("==") || line.get_token() == "-")
      return;
    if (line.has_keyword("pcp/dscp->sp")) {
      current_table_ = Table::Mapping;
    } else if (line.has_keyword("sp->tc")) {
      current_table_ = Table::Scheduling;
    } else if (line.match_prefix("roce pool")) {
      current_table_ = Table::Pools;
    } else if (line.match_prefix("exception list")) {
      current_table_ = Table::Exceptions;
    } else if (line.has_keyword("operational") || line.starts_with_keyword("applied")) {
      current_table_ = Table::Settings;
    } else if (current_table_ == Table::Settings) {
      read_setting(line.get_token(), line.drop_tokens());
    } else if (!line.has_keyword("switch-prio") && !line.has_keyword("switch-priorities") &&
               !line.starts_with_keyword("description")) {
      read_table_row(line);
    }
  }

  ConfigLines take_statements(const std::string& file) {
    const bool is_roce_enabled = has_roce_mode_ && !statements_.find_last_with_prefix("qos roce enable off");
    if (!statements_.find_last_with_prefix("qos roce") ||
        (is_roce_enabled && !(has_trust_mode_ && has_queue_table_))) {
      throw InputError({file}, "this output of `nv show` lacks the mode, the trust or the table of queues",
                       "provide the complete output of `nv show qos roce`");
    }
    return std::move(statements_);
  }

 private:
  enum class Table { Settings, Mapping, Scheduling, Pools, Exceptions };

  void emit_command(const std::string& command) {
    statements_.add_line({tokenize_config_line(command), source_location_});
  }

  void read_setting(std::string_view name, const ConfigLine& value) {
    const std::string key = to_lower_case(name);
    const std::string token = to_lower_case(value.get_token());
    const bool is_unset = token.empty() || token == "-" || token == "none";
    if (key == "enable" || key == "state") {
      if ((token == "off" || token == "disabled") && !has_roce_mode_) emit_command("qos roce enable off");
    } else if (key == "mode" && !is_unset) {
      emit_command("qos roce mode " + token);
      has_roce_mode_ = true;
    } else if (key == "pfc-priority") {
      emit_command("qos pfc default-global switch-priority " +
                   (token.find_first_of("01234567") == 0 ? token : "none"));
    } else if (key == "rx-enabled" || key == "tx-enabled") {
      if (token == "no" || token == "disabled")
        emit_command(std::format("qos pfc default-global {} disable", key.substr(0, 2)));
    } else if (key == "cable-length" && !is_unset) {
      emit_command("qos roce cable-length " + token);
    } else if (key == "trust-mode") {
      read_trust_mode(token);
    } else {
      read_ecn_setting(key, value, is_unset);
    }
  }

  void read_trust_mode(const std::string& token) {
    has_trust_mode_ = true;
    const bool trusts_pcp = token.contains("pcp");
    emit_command(std::format("qos mapping default-global trust {}", token.contains("dscp")
                                                                        ? (trusts_pcp ? "both" : "l3")
                                                                        : (trusts_pcp ? "l2" : token)));
  }

  void read_ecn_setting(const std::string& key, const ConfigLine& value, bool is_unset) {
    const std::string token = to_lower_case(value.get_token());
    if (key == "congestion-mode") {
      ecn_enabled_ = token.starts_with("ecn");
    } else if (key == "enabled-tc") {
      ecn_traffic_classes_ = is_unset ? "" : token;
      emit_command("qos congestion-control default-global traffic-class 0-7 ecn disable");
      if (ecn_enabled_) emit_ecn_command("ecn enable");
    } else if ((key == "min-threshold" || key == "max-threshold") && !is_unset) {
      emit_ecn_command(std::format("{} {}", key, parse_nvue_show_size(value, key)));
    } else if (key == "probability" && !is_unset) {
      emit_ecn_command(std::format("probability {}", value.parse_integer(key, 100)));
    }
  }

  void emit_ecn_command(std::string_view setting) {
    if (!ecn_traffic_classes_.empty())
      emit_command(std::format("qos congestion-control default-global traffic-class {} {}",
                               ecn_traffic_classes_, setting));
  }

  /// Parses `line` as a row of `current_table_`. Some releases print rows without a leading label.
  void read_table_row(const ConfigLine& line) {
    const auto is_numeric = [&](std::size_t index) {
      return line.get_token(index).find_first_of("0123456789") == 0;
    };
    if (current_table_ == Table::Mapping && is_numeric(1)) {
      const ConfigLine row = line.drop_tokens(line.get_tokens().size() > 3 ? 1 : 0);
      for (const auto& [field, column] : {std::pair("pcp", 0), std::pair("dscp", 1)}) {
        if (row.get_token(column) == "-") continue;
        emit_command(std::format("qos mapping default-global {} {} switch-priority {}", field,
                                 row.get_token(column),
                                 row.drop_tokens(2).parse_integer("switch-prio", kQosPriorityCount - 1)));
      }
    } else if (current_table_ == Table::Scheduling && is_numeric(1)) {
      const ConfigLine row = line.drop_tokens(is_numeric(2) ? 1 : 0);
      const std::string weight = to_lower_case(row.get_token(2));
      has_queue_table_ = true;
      emit_command(std::format("qos egress-queue-mapping default-global switch-priority {} traffic-class {}",
                               row.get_token(), row.get_token(1)));
      emit_command(std::format("qos egress-scheduler default-global traffic-class {} mode {}",
                               row.get_token(1), weight.starts_with("strict") ? "strict" : "dwrr"));
      if (weight.starts_with("dwrr-") && weight.ends_with('%')) {
        emit_command(std::format("qos egress-scheduler default-global traffic-class {} bw-percent {}",
                                 row.get_token(1), weight.substr(5, weight.size() - 6)));
      }
    } else if (const auto pool = line.find_tokens_after("roce-reserved-ingress");
               pool && current_table_ == Table::Pools) {
      if (pool->has_keyword("mb"))
        emit_command(
            std::format("shown lossless-pool {}", parse_nvue_show_size(pool->drop_tokens(4), "size")));
      if (const std::string_view size = pool->get_token(1); size.ends_with('%'))
        emit_command(
            std::format("qos traffic-pool roce-lossless memory-percent {}", size.substr(0, size.size() - 1)));
    } else if (current_table_ == Table::Exceptions && is_numeric(0)) {
      ConfigTokens tokens{"shown", "exception"};
      tokens.insert(tokens.end(), line.get_tokens().begin() + 1, line.get_tokens().end());
      statements_.add_line({std::move(tokens), source_location_});
    }
  }

  Table current_table_ = Table::Settings;
  Location source_location_;
  bool ecn_enabled_ = true;
  std::string ecn_traffic_classes_;
  bool has_roce_mode_ = false;
  bool has_trust_mode_ = false;
  bool has_queue_table_ = false;
  ConfigLines statements_;
};

}  // namespace

ConfigLines parse_nvue_show(std::string_view text, const std::string& file) {
  NvueShowParser parser;
  for_each_line(text, [&](std::string_view line, int number) {
    if (!trim_whitespace(line).empty()) parser.read_line({tokenize_config_line(line), {file, number}});
  });
  return parser.take_statements(file);
}

}  // namespace fabricast::formats
