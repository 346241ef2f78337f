#include "formats/topology/lldp_tables.hpp"

#include <algorithm>
#include <filesystem>

#include "base/strings.hpp"
#include "formats/text/document.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// LLDP fields advertised by one neighbour.
struct LldpAdvertisement {
  std::string local_port;
  std::string system_name;
  std::string chassis_id;
  std::string system_description;
  std::string port_id;
  std::string port_description;
  /// MAU type, such as "100GigBaseCR4 - ...". Ports above 100 Gb/s rarely advertise one.
  std::string mau_type;
  bool can_forward = false;
  Location location;
};

bool is_mac_address(std::string_view text) { return text.size() == 17 && std::ranges::count(text, ':') == 5; }

std::optional<Rate> parse_mau_type_rate(std::string_view mau_type) {
  LineScanner scanner(mau_type);
  const auto number = scanner.read_decimal();
  if (!number || *number == 0 || *number > 10000) return std::nullopt;
  if (scanner.try_consume("base")) return gigabits_per_second(*number / 1e3);
  return scanner.try_consume("g") ? std::optional(gigabits_per_second(*number)) : std::nullopt;
}

/// Converts `advertisement` to a connection. The bridge and router capabilities set only `likely_role`,
/// because servers that run containers also advertise them.
PortConnection to_port_connection(const LldpAdvertisement& advertisement) {
  // A server advertises its MAC address as the port id, and its interface name as the port description.
  const bool use_description = is_mac_address(advertisement.port_id) &&
                               !advertisement.port_description.empty() &&
                               !advertisement.port_description.contains(' ');
  NamedPort remote{advertisement.system_name.empty() ? advertisement.chassis_id : advertisement.system_name,
                   use_description ? advertisement.port_description : advertisement.port_id};
  if (contains_any(to_lower_case(advertisement.system_description),
                   {"sonic", "cumulus", "arista", "cisco", "juniper", "onyx"}))
    remote.role = DeviceRole::Switch;
  if (remote.device.empty()) remote.device = advertisement.port_id;
  remote.likely_role = advertisement.can_forward && !is_mac_address(advertisement.port_id)
                           ? DeviceRole::Switch
                           : DeviceRole::Host;
  return {{.port = advertisement.local_port},
          std::move(remote),
          parse_mau_type_rate(advertisement.mau_type),
          advertisement.location};
}

std::string get_file_stem(const std::string& file) { return std::filesystem::path(file).stem().string(); }

/// Returns the host in "admin@leaf1:~$ show lldp table" or "leaf1# show lldp table"; empty for other lines.
std::string_view parse_prompt_host(std::string_view line) {
  const std::size_t prompt_end = line.find_first_of("$#>");
  if (prompt_end == std::string_view::npos ||
      !contains_any(line.substr(prompt_end), {"show lldp", "lldpc", "lldpshow"}))
    return {};
  std::string_view prompt = line.substr(0, prompt_end);
  prompt.remove_prefix(prompt.find('@') + 1);
  return prompt.substr(0, prompt.find_first_of(": ]("));
}

bool is_sonic_lldp_header(std::string_view line) {
  LineScanner scanner(line);
  return scanner.try_consume("localport") && scanner.try_consume("remotedevice");
}

bool is_neighbour_block_start(std::string_view line) {
  return LineScanner(line).try_consume("interface:") && line.contains("via:");
}

/// Parses SONiC tables and lldpd text for any number of devices in one terminal log.
class NeighbourTextReader {
 public:
  explicit NeighbourTextReader(const std::string& file) : file_name_(file) {}

  std::vector<NeighbourTable> read_tables(std::string_view text) {
    for_each_line(
        text, [&](std::string_view line, int line_number) { read_line(line, {file_name_, line_number}); });
    flush_advertisement();
    return std::move(tables_);
  }

 private:
  void read_line(std::string_view line, const Location& location) {
    if (const std::string_view host = parse_prompt_host(line); !host.empty()) {
      flush_advertisement();
      column_offsets_.clear();
      tables_.push_back({std::string(host), location});
    } else if (is_sonic_lldp_header(line)) {
      open_table(location);
      column_offsets_.clear();
      for (const std::string_view token : split_tokens(line))
        column_offsets_.push_back(token.data() - line.data());
    } else if (is_neighbour_block_start(line)) {
      flush_advertisement();
      if (tables_.empty()) open_table(location);
      LineScanner scanner(line.substr(0, line.find(',')));
      scanner.try_consume("interface:");
      advertisement_ = {.local_port = std::string(scanner.read_token()), .location = location};
    } else if (advertisement_) {
      read_field(line);
    } else if (LineScanner(line).try_consume("total entries")) {
      column_offsets_.clear();
    } else if (!column_offsets_.empty() && line.find_first_not_of("- \t") != std::string_view::npos) {
      read_row(line, location);
    }
  }

  void open_table(const Location& location) {
    if (tables_.empty()) tables_.push_back({get_file_stem(file_name_), location});
    if (tables_.back().rows.empty()) return;
    throw InputError(location, "a second table starts here, without a prompt that names its switch",
                     "keep the prompt above each table, or save each in a file named after its switch");
  }

  /// Parses `line` as a row of a SONiC table. Cells may be empty or contain spaces, so an aligned row is
  /// split at `column_offsets_`. Other rows are split at whitespace.
  void read_row(std::string_view line, const Location& location) {
    constexpr std::size_t kColumnCount = 5;
    const bool aligned =
        std::ranges::all_of(column_offsets_,
                            [&](std::size_t index) {
                              return index < 2 || index > line.size() || line.substr(index - 2, 2) == "  ";
                            }) &&
        column_offsets_.size() == kColumnCount && line.size() > column_offsets_[2];
    TokenList cells = split_tokens(line);
    if (aligned) {
      cells.clear();
      for (std::size_t index = 0; index < kColumnCount; ++index) {
        const std::size_t end = index + 1 < kColumnCount ? column_offsets_[index + 1] : line.size();
        cells.push_back(
            trim_whitespace(line.substr(0, end).substr(std::min(line.size(), column_offsets_[index]))));
      }
    }
    cells.resize(kColumnCount);
    if (cells[2].empty()) {
      throw InputError(location, "the row has no remote port",
                       "provide the complete output of 'show lldp table', with its lines unbroken");
    }
    PortConnection& row = tables_.back().rows.emplace_back(
        to_port_connection({.local_port = std::string(cells[0]),
                            .system_name = std::string(cells[1]),
                            .port_id = std::string(cells[2]),
                            .port_description = std::string(cells[4]),
                            .can_forward = contains_any(cells[3], {"B", "R"}),
                            .location = location}));
    row.a.role = DeviceRole::Switch;
  }

  void read_field(std::string_view line) {
    LineScanner scanner(line);
    const auto store_field = [&](std::string_view label, std::string& field, bool has_subtype = false) {
      if (!scanner.try_consume(label)) return;
      if (has_subtype) scanner.read_token();
      field = trim_whitespace(scanner.get_remainder());
    };
    store_field("chassisid:", advertisement_->chassis_id, true);
    store_field("sysname:", advertisement_->system_name);
    store_field("sysdescr:", advertisement_->system_description);
    store_field("portid:", advertisement_->port_id, true);
    store_field("portdescr:", advertisement_->port_description);
    store_field("mau oper type:", advertisement_->mau_type);
    if (scanner.try_consume("capability:") &&
        (scanner.try_consume("bridge,") || scanner.try_consume("router,")) && scanner.try_consume("on"))
      advertisement_->can_forward = true;
  }

  void flush_advertisement() {
    if (advertisement_) tables_.back().rows.push_back(to_port_connection(*advertisement_));
    advertisement_.reset();
  }

  const std::string& file_name_;
  std::vector<NeighbourTable> tables_;
  /// Start offsets of the columns of the current SONiC table.
  std::vector<std::size_t> column_offsets_;
  std::optional<LldpAdvertisement> advertisement_;
};

// lldpcli's json0 format wraps every element in a list and every string in {"value": ...}. Its json format
// omits the wrappers where possible, and keys a named element by its name. get_lldp_elements(),
// get_lldp_element_text() and get_named_lldp_elements() accept both formats.
using JsonElements = std::vector<const DocumentNode*>;

JsonElements get_lldp_elements(const DocumentNode& parent, std::string_view key) {
  const DocumentNode* member = parent.find_member(key);
  if (member == nullptr) return {};
  if (!member->has_kind(DocumentNode::Kind::List)) return {member};
  JsonElements items;
  for (const DocumentNode& item : member->children) items.push_back(&item);
  return items;
}

std::string get_lldp_element_text(const DocumentNode& parent, std::string_view key) {
  const JsonElements elements = get_lldp_elements(parent, key);
  const DocumentNode* node = elements.empty() ? nullptr : elements.front();
  if (node != nullptr && node->has_kind(DocumentNode::Kind::Table)) node = node->find_member("value");
  if (node == nullptr || !node->has_kind(DocumentNode::Kind::Scalar)) return {};
  const auto* text = std::get_if<std::string>(&node->value.data);
  return text != nullptr ? *text : node->value.to_string();
}

/// Returns the (name, element) pairs under `key` in `parent`. Only nodes that have the member `required_key`
/// count as elements.
std::vector<std::pair<std::string, const DocumentNode*>> get_named_lldp_elements(
    const DocumentNode& parent, std::string_view key, std::string_view required_key) {
  std::vector<std::pair<std::string, const DocumentNode*>> named;
  for (const DocumentNode* element : get_lldp_elements(parent, key)) {
    if (element->find_member(required_key) != nullptr) {
      named.emplace_back(get_lldp_element_text(*element, "name"), element);
      continue;
    }
    for (const DocumentNode& child : element->children) {
      if (child.find_member(required_key) != nullptr) named.emplace_back(child.key, &child);
    }
  }
  return named;
}

LldpAdvertisement parse_lldp_advertisement(const DocumentNode& interface, const std::string& local_port) {
  LldpAdvertisement advertisement{.local_port = local_port, .location = interface.get_location()};
  for (const auto& [name, chassis] : get_named_lldp_elements(interface, "chassis", "id")) {
    advertisement.system_name = name;
    advertisement.chassis_id = get_lldp_element_text(*chassis, "id");
    advertisement.system_description = get_lldp_element_text(*chassis, "descr");
    advertisement.can_forward =
        std::ranges::any_of(get_lldp_elements(*chassis, "capability"), [](const DocumentNode* capability) {
          return contains_any(get_lldp_element_text(*capability, "type"), {"Bridge", "Router"}) &&
                 contains_any(get_lldp_element_text(*capability, "enabled"), {"true", "on"});
        });
  }
  for (const DocumentNode* port : get_lldp_elements(interface, "port")) {
    advertisement.port_id = get_lldp_element_text(*port, "id");
    advertisement.port_description = get_lldp_element_text(*port, "descr");
    for (const DocumentNode* phy : get_lldp_elements(*port, "auto-negotiation"))
      advertisement.mau_type = get_lldp_element_text(*phy, "current");
  }
  return advertisement;
}

NeighbourTable parse_lldp_json_table(const DocumentNode& output, std::string owner) {
  NeighbourTable table{std::move(owner), output.get_location()};
  for (const DocumentNode* lldp : get_lldp_elements(output, "lldp")) {
    for (const auto& [port, interface] : get_named_lldp_elements(*lldp, "interface", "chassis"))
      table.rows.push_back(to_port_connection(parse_lldp_advertisement(*interface, port)));
  }
  return table;
}

}  // namespace

bool is_neighbour_line(std::string_view line) {
  return is_sonic_lldp_header(line) || is_neighbour_block_start(line) || line.contains("\"lldp\":");
}

std::vector<NeighbourTable> read_neighbour_tables(std::string_view text, const std::string& file) {
  if (!text.contains("\"lldp\":")) return NeighbourTextReader(file).read_tables(text);
  // Extract the JSON from any surrounding shell prompts, preserving the leading newlines so that line numbers
  // match `file`.
  const std::size_t start = std::min(text.size(), text.find('{'));
  std::string owner = get_file_stem(file);
  std::string json;
  for_each_line(text.substr(0, start), [&](std::string_view line, int /*number*/) {
    if (!parse_prompt_host(line).empty()) owner = parse_prompt_host(line);
  });
  json.assign(std::ranges::count(text.substr(0, start), '\n'), '\n');
  json += text.substr(start, text.rfind('}') + 1 - start);
  const DocumentNode root = parse_json(json, file);
  if (root.find_member("lldp") != nullptr) return {parse_lldp_json_table(root, owner)};
  std::vector<NeighbourTable> tables;
  for (const DocumentNode& device : root.children) {
    if (device.find_member("lldp") != nullptr) tables.push_back(parse_lldp_json_table(device, device.key));
  }
  return tables;
}

}  // namespace fabricast::formats
