#include "formats/qos/qos_files.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "formats/qos/block_config.hpp"
#include "formats/qos/junos_config.hpp"
#include "formats/qos/mlnx_qos.hpp"
#include "formats/qos/nvue_config.hpp"
#include "formats/qos/sonic_config.hpp"
#include "formats/text/text_file.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

constexpr std::string_view kSupportedQosFormatsMessage =
    "Supported formats: SONiC JSON and pg_profile_lookup.ini; Cumulus NVUE (`nv show qos roce`, `nv set` "
    "commands, startup.yaml); Junos (braces or `set`); NX-OS; EOS; mlnx_qos output; and NCCL's environment";

InputError append_qos_format_list(const InputError& error) {
  return InputError(error.get_location(), error.get_cause(),
                    std::format("{}. {}", error.get_fix(), kSupportedQosFormatsMessage));
}

/// Counts the lines that begin with one of the lower-case `prefixes`, after any prompt and indentation.
int count_lines_with_prefix(std::string_view lowercase_text,
                            std::initializer_list<std::string_view> prefixes) {
  int count = 0;
  for_each_line(lowercase_text, [&](std::string_view line, int /*number*/) {
    line = trim_whitespace(strip_prompt(line));
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return line.starts_with(prefix); }))
      ++count;
  });
  return count;
}

/// Returns the JSON in `text` after at most kMaxTitleLines prompt or title lines, preserving line numbers;
/// empty if there is none.
std::string extract_json_text(std::string_view text) {
  constexpr int kMaxTitleLines = 6;
  for (int skipped_line_count = 0; skipped_line_count <= kMaxTitleLines && !text.empty();
       ++skipped_line_count) {
    const std::string_view remainder = trim_whitespace(text);
    const auto content_index = remainder.find_first_not_of("[{ \t\n");
    if (remainder.find_first_of("[{") == 0 && content_index != std::string_view::npos &&
        remainder[content_index] == '"')
      return std::string(skipped_line_count, '\n').append(text);
    if (consume_line(text).contains('{')) break;
  }
  return "";
}

bool is_junos_text(std::string_view lowercase_text) {
  const bool has_braces = contains_any(lowercase_text, {"{\n", "{ "}) && lowercase_text.contains(';');
  return count_lines_with_prefix(lowercase_text,
                                 {"set class-of-service ", "set interfaces et-", "set interfaces xe-",
                                  "set groups ", "[edit class-of-service"}) > 0 ||
         (has_braces &&
          count_lines_with_prefix(
              lowercase_text, {"class-of-service", "forwarding-classes", "congestion-notification-profile",
                               "classifiers", "schedulers", "et-", "xe-"}) > 0);
}

/// Returns QosFormat::Nxos or QosFormat::Eos, whichever has more vendor-specific commands in `lowercase_text`
/// (Nxos on a tie). Returns nullopt for other syntaxes.
std::optional<QosFormat> detect_block_dialect(std::string_view lowercase_text) {
  // Exclude Dell OS10, the Enterprise SONiC CLI and Onyx, whose similar syntax would be misparsed.
  if (count_lines_with_prefix(lowercase_text, {"trust-map ", "trust dot1p-map ", "trust dscp-map ",
                                               "qos-map ", "pfc-cos ", "qos map dscp-tc ", "qos wred-policy ",
                                               "qos scheduler-policy ", "dcb priority-flow-control"}) > 0)
    return std::nullopt;
  int nxos_score = count_lines_with_prefix(
      lowercase_text,
      {"policy-map type network-qos", "policy-map type queuing", "policy-map type qos", "system qos",
       "set qos-group", "pause pfc-cos", "priority-flow-control watch-dog", "service-policy type queuing"});
  int eos_score = count_lines_with_prefix(
      lowercase_text, {"qos profile ", "qos map ", "qos trust ", "tx-queue ", "uc-tx-queue ",
                       "service-profile ", "priority-flow-control on", "priority-flow-control priority ",
                       "priority-flow-control pause watchdog", "policy-map type quality-of-service"});
  // Also count non-QoS vendor commands, because a full configuration may contain no QoS commands.
  if (count_lines_with_prefix(lowercase_text, {"interface eth"}) > 0) {
    nxos_score +=
        count_lines_with_prefix(lowercase_text, {"feature ", "!command: show running-config", "boot nxos"});
    eos_score += count_lines_with_prefix(
        lowercase_text, {"! device: ", "! boot system flash:", "transceiver qsfp default-mode",
                         "service routing protocols model"});
  }
  if (nxos_score > 0 || eos_score > 0) return eos_score > nxos_score ? QosFormat::Eos : QosFormat::Nxos;
  if (count_lines_with_prefix(lowercase_text, {"priority-flow-control mode"}) > 0) return QosFormat::Nxos;
  return std::nullopt;
}

class QosPathBuilder {
 public:
  void add_file(const QosFileText& file) {
    const auto& [name, text] = file;
    const std::string lowercase_text = to_lower_case(text);
    if (const std::string json = extract_json_text(text); !json.empty())
      return add_json_file(parse_json(json, name), file);
    if (is_mlnx_qos_text(text)) {
      add_device(read_mlnx_qos(text, name), name);
      read_host_settings(text, name, path_.host);
    } else if (count_lines_with_prefix(lowercase_text, {"nv set ", "sudo nv set ", "$ nv set "}) > 0) {
      add_device(read_nvue_config(parse_nvue_commands(text, name), NvueSource::Configuration, name), name);
    } else if (count_lines_with_prefix(lowercase_text, {"congestion-mode ", "pfc-priority ", "roce pcp/dscp",
                                                        "trust-mode "}) > 0 &&
               !lowercase_text.contains("class-of-service")) {
      add_device(read_nvue_config(parse_nvue_show(text, name), NvueSource::Show, name), name);
    } else if (is_junos_text(lowercase_text)) {
      add_device(read_junos_config(parse_junos_config(text, name), name), name);
    } else if (count_lines_with_prefix(lowercase_text, {"- set:", "set:", "roce:"}) > 0) {
      add_device(read_nvue_config(parse_nvue_yaml(text, name), NvueSource::Configuration, name), name);
    } else if (const auto dialect = detect_block_dialect(lowercase_text)) {
      const ConfigLines config = parse_block_config(text, name);
      add_device(dialect == QosFormat::Eos ? read_eos_config(config, name) : read_nxos_config(config, name),
                 name);
    } else if (is_headroom_table_text(text) && !text.contains("NCCL")) {
      add_headroom_table(parse_headroom_table(text, name), name);
    } else if (!read_host_settings(text, name, path_.host)) {
      throw make_unknown_format_error(name);
    }
  }

  QosPath build_path() {
    for (SonicFiles& sonic : sonic_switches_) {
      QosDevice& device = path_.devices[sonic.device_index];
      device = sonic.tables.empty() ? make_headroom_table_device(sonic.headroom_rows)
                                    : read_sonic_config(std::move(sonic.tables), sonic.headroom_rows);
      device.files = std::move(sonic.files);
    }
    std::ranges::stable_partition(path_.devices, &QosDevice::is_nic);
    select_host_mtus(path_.devices, path_.host);
    return std::move(path_);
  }

 private:
  struct SonicFiles {
    /// Index into `path_.devices`.
    std::size_t device_index;
    std::vector<std::string> files;
    std::vector<DocumentNode> tables;
    std::vector<HeadroomRow> headroom_rows;
  };

  static InputError make_unknown_format_error(const std::string& file) {
    return InputError({file}, "the file is not a recognized switch, NIC or NCCL configuration",
                      "check that it is the right file, and that it is complete");
  }

  void add_device(QosDevice device, const std::string& file) {
    if (device.ports.empty()) device.add_unchecked_item("everything: the file sets up no port");
    device.files = {file};
    path_.devices.push_back(std::move(device));
  }

  SonicFiles& add_sonic_file(const std::string& file, bool merges_with_last) {
    if (!merges_with_last) {
      sonic_switches_.push_back({path_.devices.size()});
      path_.devices.emplace_back();
    }
    sonic_switches_.back().files.push_back(file);
    return sonic_switches_.back();
  }

  void add_headroom_table(std::vector<HeadroomRow> rows, const std::string& file) {
    add_sonic_file(file, !sonic_switches_.empty() && sonic_switches_.back().headroom_rows.empty())
        .headroom_rows = std::move(rows);
  }

  void add_json_file(const DocumentNode& json, const QosFileText& file) {
    const DocumentNode& first =
        json.has_kind(DocumentNode::Kind::List) && !json.children.empty() ? json.children.back() : json;
    std::vector<DocumentNode> tables = extract_sonic_tables(json);
    if (tables.empty() && (first.find_member("set") != nullptr || json.find_member("qos") != nullptr))
      return add_device(read_nvue_config(parse_nvue_json(json), NvueSource::Configuration, file.file_name),
                        file.file_name);
    if (tables.empty()) {
      if (!read_host_settings(file.text, file.file_name, path_.host))
        throw make_unknown_format_error(file.file_name);
      return;
    }
    const bool merges_with_last =
        !sonic_switches_.empty() && std::ranges::none_of(tables, [&](const DocumentNode& table) {
          return std::ranges::contains(sonic_switches_.back().tables, table.key, &DocumentNode::key);
        });
    std::ranges::move(tables, std::back_inserter(add_sonic_file(file.file_name, merges_with_last).tables));
  }

  QosPath path_;
  std::vector<SonicFiles> sonic_switches_;
};

}  // namespace

QosPath parse_qos_path(std::span<const QosFileText> files) try {
  QosPathBuilder builder;
  for (const QosFileText& file : files) builder.add_file(file);
  return builder.build_path();
} catch (const InputError& error) {
  throw append_qos_format_list(error);
}

QosPath read_qos_path(std::span<const std::filesystem::path> files) {
  std::vector<QosFileText> texts;
  texts.reserve(files.size());
  try {
    for (const std::filesystem::path& file : files)
      texts.push_back({file.string(), read_text_file(file, "a configuration", mebibytes(32))});
  } catch (const InputError& error) {
    throw append_qos_format_list(error);
  }
  return parse_qos_path(texts);
}

}  // namespace fabricast::formats
