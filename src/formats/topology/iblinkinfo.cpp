#include "formats/topology/iblinkinfo.hpp"

#include <algorithm>
#include <format>
#include <set>
#include <tuple>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"
#include "formats/topology/infiniband_common.hpp"

namespace fabricast::formats {
namespace {

struct LinkInfoEnd {
  std::uint64_t guid = 0;
  /// LID as printed; 0 or 65535 if it is unassigned.
  int lid = 0;
  int port = 0;
  std::string_view node_description;
  /// Device kind from the node's heading; unset for `iblinkinfo -l` output, which has no headings.
  std::optional<DeviceKind> kind;
  /// Unique identifier of the node.
  std::string node_key;
};

struct LinkInfoLine {
  LinkInfoEnd local;
  /// Remote end of the link; unset if the port is down.
  std::optional<LinkInfoEnd> remote;
  std::optional<Rate> rate;
  int line_number = 0;
};

/// Parses `0xGUID "name" 6 1[  ] "name"`. Only the LID and port are mandatory.
std::optional<LinkInfoEnd> parse_link_info_end(std::string_view text, LinkInfoEnd end,
                                               bool name_precedes_lid) {
  LineScanner scanner(text);
  if (scanner.try_consume("0x")) end.guid = scanner.read_hexadecimal().value_or(0);
  if (name_precedes_lid)
    end.node_description = scanner.read_enclosed_greedy('"', '"').value_or(end.node_description);
  const auto lid = scanner.read_decimal();
  const auto port = scanner.read_decimal();
  if (!lid || !port || !scanner.read_enclosed('[', ']')) return std::nullopt;
  if (!name_precedes_lid) end.node_description = scanner.read_enclosed_greedy('"', '"').value_or("");
  end.lid = *lid;
  end.port = *port;
  if (end.guid != 0) end.node_key = std::to_string(end.guid);
  return end;
}

/// Parses `Switch: 0xGUID name:` or `CA: name:`.
std::optional<LinkInfoEnd> parse_link_info_heading(std::string_view line) {
  LineScanner scanner(line);
  LinkInfoEnd node;
  if (scanner.try_consume("switch:")) {
    node.kind = DeviceKind::Switch;
  } else if (scanner.try_consume("ca:")) {
    node.kind = DeviceKind::Adapter;
  } else if (scanner.try_consume("router:")) {
    node.kind = DeviceKind::Router;
  } else {
    return std::nullopt;
  }
  if (scanner.try_consume("0x")) node.guid = scanner.read_hexadecimal().value_or(0);
  node.node_description = trim_whitespace(scanner.get_remainder());
  if (node.node_description.ends_with(':')) node.node_description.remove_suffix(1);
  return node;
}

std::vector<LinkInfoLine> parse_link_info_lines(std::string_view text, const std::string& file) {
  std::vector<LinkInfoLine> lines;
  LinkInfoEnd heading;
  for_each_line(text, [&](std::string_view line, int line_number) {
    const std::size_t open = line.find("==(");
    if (open == std::string_view::npos) {
      heading = parse_link_info_heading(line).value_or(heading);
      return;
    }
    const std::size_t close = std::min(line.size(), line.find(")==>", open));
    const std::string_view state = line.substr(open + 3, close - open - 3);
    const bool is_down = state.contains("Down/");
    const auto local = parse_link_info_end(line.substr(0, open), heading, true);
    const auto remote = parse_link_info_end(line.substr(std::min(line.size(), close + 4)), {}, false);
    if (!local || local->node_key.empty() || (!remote && !is_down)) {
      throw InputError({file, line_number}, "the line does not name the nodes at both ends of its link",
                       "provide the complete output of iblinkinfo, with its 'Switch:' and 'CA:' headings");
    }
    lines.push_back({*local, is_down ? std::nullopt : remote, parse_infiniband_rate(state), line_number});
  });
  return lines;
}

/// Sets `node_key` and `guid` of each remote end in `lines`. Without `iblinkinfo -l` a remote end has only a
/// LID, which may be unassigned, so the line for the reverse direction identifies its node.
void resolve_remote_nodes(std::vector<LinkInfoLine>& lines) {
  std::map<std::tuple<int, int, int, int>, std::vector<const LinkInfoEnd*>> by_both_ends;
  std::map<int, const LinkInfoEnd*> by_lid;
  for (const LinkInfoLine& line : lines) {
    if (line.remote)
      by_both_ends[{line.local.lid, line.local.port, line.remote->lid, line.remote->port}].push_back(
          &line.local);
    if (to_unicast_lid(line.local.lid) != 0) by_lid[line.local.lid] = &line.local;
  }
  for (LinkInfoLine& line : lines) {
    if (!line.remote || !line.remote->node_key.empty()) continue;
    LinkInfoEnd& remote = *line.remote;
    auto reverse_ends = by_both_ends[{remote.lid, remote.port, line.local.lid, line.local.port}];
    if (reverse_ends.size() > 1)
      std::erase_if(reverse_ends,
                    [&](auto* end) { return end->node_description != remote.node_description; });
    if (reverse_ends.size() == 1 || by_lid.contains(remote.lid)) {
      const LinkInfoEnd& match = reverse_ends.size() == 1 ? *reverse_ends.front() : *by_lid[remote.lid];
      remote.node_key = match.node_key;
      remote.guid = match.guid;
    } else if (to_unicast_lid(remote.lid) != 0) {
      remote.node_key = std::format("lid {}", remote.lid);
    }
  }
}

}  // namespace

bool is_link_info_line(std::string_view line) { return line.contains("==(") && line.contains(")==>"); }

void read_link_info(std::string_view text, const std::string& file, DiscoveredTopologyBuilder& builder) {
  std::vector<LinkInfoLine> lines = parse_link_info_lines(text, file);
  resolve_remote_nodes(lines);
  std::map<std::string, std::set<int>> ports;
  std::map<std::string, DeviceKind> kinds;
  const bool lists_adapters = std::ranges::any_of(
      lines, [](const LinkInfoLine& line) { return line.local.kind == DeviceKind::Adapter; });
  for (LinkInfoLine& line : lines) {
    ports[line.local.node_key].insert(line.local.port);
    if (line.local.kind) kinds[line.local.node_key] = *line.local.kind;
    if (!line.remote) continue;
    if (line.remote->node_key.empty() && lists_adapters) {
      throw InputError({file, line.line_number},
                       "the remote end has no LID, so its node cannot be identified",
                       "provide the output of iblinkinfo -l or of ibnetdiscover, which name it by GUID");
    }
    if (line.remote->node_key.empty())
      line.remote->node_key = std::format("beyond {} {}", line.local.node_key, line.local.port);
    ports[line.remote->node_key].insert(line.remote->port);
  }
  const auto make_endpoint = [&](const LinkInfoEnd& end) {
    // Without a heading, a node is a switch if it has more than one port or a port number above 2, because
    // each adapter port has its own GUID and LID and is numbered 1 or 2.
    const bool has_switch_ports = ports[end.node_key].size() > 1 || end.port > 2;
    const DeviceKind kind =
        kinds.try_emplace(end.node_key, has_switch_ports ? DeviceKind::Switch : DeviceKind::Adapter)
            .first->second;
    const int lid = to_unicast_lid(end.lid);
    return CableEndpoint{builder.find_or_add_device(
                             end.node_key, parse_node_description(kind, end.node_description, end.guid, lid)),
                         std::to_string(end.port), end.guid, lid};
  };
  for (const LinkInfoLine& line : lines) {
    CableEndpoint local = make_endpoint(line.local);
    if (line.remote)
      builder.add_cable({std::move(local), make_endpoint(*line.remote), line.rate, {file, line.line_number}});
  }
}

}  // namespace fabricast::formats
