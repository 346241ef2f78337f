#include "formats/topology/ibnetdiscover.hpp"

#include <format>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/infiniband_common.hpp"

namespace fabricast::formats {
namespace {

/// A node's quoted id, such as "S-0002c90000001a70", with the description and LID from the line's comment.
struct NodeReference {
  std::string_view id;
  DeviceKind kind = DeviceKind::Adapter;
  std::optional<std::string_view> description;
  int lid = 0;
};

std::optional<std::uint64_t> parse_node_guid(std::string_view id) {
  if (id.size() < 3 || id[1] != '-' || id.find_first_of("SHRshr") != 0) return std::nullopt;
  LineScanner digits(id.substr(2));
  const auto guid = digits.read_hexadecimal();
  return digits.get_remainder().empty() ? guid : std::nullopt;
}

DeviceKind parse_node_kind(std::string_view id) {
  LineScanner prefix_scanner(parse_node_guid(id) ? id : "");
  if (prefix_scanner.try_consume("s")) return DeviceKind::Switch;
  return prefix_scanner.try_consume("r") ? DeviceKind::Router : DeviceKind::Adapter;
}

/// Parses `Switch 36 "S-..." # "description" base port 0 lid 4 lmc 0`.
std::optional<NodeReference> parse_node_record_header(std::string_view line) {
  LineScanner scanner(line);
  NodeReference node;
  if (scanner.try_consume("switch")) {
    node.kind = DeviceKind::Switch;
  } else if (scanner.try_consume("rt")) {
    node.kind = DeviceKind::Router;
  } else if (!scanner.try_consume("ca") && !scanner.try_consume("hca")) {
    return std::nullopt;
  }
  const auto id = scanner.read_decimal() ? scanner.read_enclosed('"', '"') : std::nullopt;
  if (!id) return std::nullopt;
  node.id = *id;
  if (scanner.try_consume("#")) node.description = scanner.read_enclosed_greedy('"', '"');
  if (scanner.skip_past("lid")) node.lid = to_unicast_lid(scanner.read_decimal());
  return node;
}

/// Parses `[3]`, optionally followed by the chassis port number `[ext 7]` and an adapter's port GUID
/// `(2c90000000139)`.
std::optional<CableEndpoint> parse_bracketed_port(LineScanner& scanner) {
  const auto port = scanner.try_consume("[") ? scanner.read_decimal() : std::nullopt;
  if (!port || !scanner.try_consume("]")) return std::nullopt;
  scanner.read_enclosed('[', ']');
  const std::uint64_t guid =
      LineScanner(scanner.read_enclosed('(', ')').value_or("")).read_hexadecimal().value_or(0);
  return CableEndpoint{.port = std::to_string(*port), .guid = guid};
}

class NodeRecordReader {
 public:
  NodeRecordReader(const std::string& file, DiscoveredTopologyBuilder& builder)
      : file_name_(file), builder_(builder) {}

  void read_line(std::string_view line, int line_number) {
    LineScanner scanner(line);
    if (const auto header = parse_node_record_header(line)) {
      // Overwrite the device, because a node's own record takes precedence over the data in its neighbours'
      // records.
      current_device_index_ = builder_.find_or_add_device(make_node_key(*header), {});
      builder_.get_topology().devices[*current_device_index_] = make_device(*header);
    } else if (auto endpoint = parse_bracketed_port(scanner); endpoint && current_device_index_) {
      endpoint->device = *current_device_index_;
      read_cable(std::move(*endpoint), scanner, {file_name_, line_number});
    }
  }

 private:
  static std::string make_node_key(const NodeReference& node) {
    const auto guid = parse_node_guid(node.id);
    return guid ? std::to_string(*guid) : std::format("'{}", node.id);
  }

  static DiscoveredDevice make_device(const NodeReference& node) {
    const auto guid = parse_node_guid(node.id);
    return parse_node_description(node.kind, node.description.value_or(guid ? "" : node.id), guid.value_or(0),
                                  node.lid);
  }

  /// Parses `"H-..."[1](guid) # "description" lid 7 4xHDR`. For an adapter, the comment starts with the local
  /// `lid 3 lmc 0`.
  void read_cable(CableEndpoint local, LineScanner& scanner, Location location) {
    const auto id = scanner.read_enclosed('"', '"');
    std::optional<CableEndpoint> remote = parse_bracketed_port(scanner);
    if (!id || !remote) {
      // Skip a line that starts with a shell job number such as "[1]".
      if (!id && !scanner.get_remainder().starts_with('"') && !scanner.get_remainder().empty()) return;
      throw InputError(std::move(location), "the line has no remote node and port",
                       "run ibnetdiscover again if the file is truncated, or remove the line");
    }
    NodeReference peer{*id, parse_node_kind(*id)};
    std::optional<Rate> rate;
    if (scanner.skip_past("#")) {
      if (scanner.try_consume("lid")) local.lid = to_unicast_lid(scanner.read_decimal());
      if (scanner.try_consume("lmc")) scanner.read_decimal();
      peer.description = scanner.read_enclosed_greedy('"', '"');
      if (scanner.try_consume("lid")) peer.lid = remote->lid = to_unicast_lid(scanner.read_decimal());
      rate = parse_infiniband_rate(scanner.get_remainder());
    }
    remote->device = builder_.find_or_add_device(make_node_key(peer), make_device(peer));
    builder_.add_cable({std::move(local), std::move(*remote), rate, std::move(location)});
  }

  const std::string& file_name_;
  DiscoveredTopologyBuilder& builder_;
  std::optional<int> current_device_index_;
};

struct ListedPort {
  DeviceKind kind = DeviceKind::Adapter;
  CableEndpoint endpoint;
};

/// Parses `SW 1719 10 0x7cfe9000000002b0`: kind, LID, port and GUID.
std::optional<ListedPort> parse_listed_port(LineScanner& scanner) {
  ListedPort port;
  if (scanner.try_consume("sw")) {
    port.kind = DeviceKind::Switch;
  } else if (scanner.try_consume("rt")) {
    port.kind = DeviceKind::Router;
  } else if (!scanner.try_consume("ca")) {
    return std::nullopt;
  }
  const auto lid = scanner.read_decimal();
  const auto number = scanner.read_decimal();
  const auto guid = scanner.try_consume("0x") ? scanner.read_hexadecimal() : std::nullopt;
  if (!lid || !number || !guid) return std::nullopt;
  port.endpoint = {.port = std::to_string(*number), .guid = *guid, .lid = to_unicast_lid(lid)};
  return port;
}

CableEndpoint add_listed_endpoint(ListedPort port, std::string_view description,
                                  DiscoveredTopologyBuilder& builder) {
  port.endpoint.device = builder.find_or_add_device(
      std::to_string(port.endpoint.guid),
      parse_node_description(port.kind, description, port.endpoint.guid, port.endpoint.lid));
  return std::move(port.endpoint);
}

}  // namespace

bool is_node_record_header(std::string_view line) { return parse_node_record_header(line).has_value(); }

void read_node_records(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder) {
  NodeRecordReader reader(file, builder);
  for_each_line(text, [&](std::string_view line, int line_number) { reader.read_line(line, line_number); });
}

bool is_port_line(std::string_view line) {
  LineScanner scanner(line);
  return parse_listed_port(scanner).has_value();
}

// In each line, the local port is followed by `4x EDR - CA 134 1 0x... ( 'local' - 'remote' )`, or by `4x SDR
// 'local'` if the port is down.
void read_port_lines(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder) {
  for_each_line(text, [&](std::string_view line, int line_number) {
    LineScanner scanner(line);
    const auto local = parse_listed_port(scanner);
    if (!local) return;
    const std::string_view rest = scanner.get_remainder();
    const std::size_t quote = std::min(rest.size(), rest.find('\''));
    const auto names = LineScanner(rest.substr(quote)).read_enclosed_greedy('\'', '\'');
    LineScanner link(rest.substr(0, quote));
    const bool is_up = link.skip_past("-");
    if (names && !is_up) {
      add_listed_endpoint(*local, *names, builder);
      return;
    }
    constexpr std::string_view kNameSeparator = "' - '";
    const auto remote = parse_listed_port(link);
    const std::size_t separator_offset = names.value_or("").find(kNameSeparator);
    if (!remote || separator_offset == std::string_view::npos) {
      throw InputError({file, line_number}, "the line does not end with the names of its nodes in quotes",
                       "run ibnetdiscover -p again if the file is truncated, or remove the line");
    }
    builder.add_cable(
        {add_listed_endpoint(*local, names->substr(0, separator_offset), builder),
         add_listed_endpoint(*remote, names->substr(separator_offset + kNameSeparator.size()), builder),
         parse_infiniband_rate(rest.substr(0, quote)),
         {file, line_number}});
  });
}

}  // namespace fabricast::formats
