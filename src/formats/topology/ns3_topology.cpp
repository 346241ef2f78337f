#include "formats/topology/ns3_topology.hpp"

#include <format>
#include <unordered_map>
#include <utility>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "formats/topology/cable_list.hpp"
#include "formats/topology/ns3_flows.hpp"
#include "scenario/cluster.hpp"

namespace fabricast::formats {
namespace {

class Ns3TopologyReader {
 public:
  Ns3TopologyReader(TokenReader& reader, Warnings& warnings)
      : reader_(reader),
        warnings_(warnings),
        header_location_(reader.get_location()),
        cable_list_(reader.get_file_name()) {}

  /// Parses the file and returns its topology. The header is "nodes switches links", or SimAI's "nodes
  /// gpus_per_server nvswitches switches links gpu".
  TopologyDescription read_graph() {
    const bool is_simai = reader_.get_tokens().size() > 3;
    const int node_count = reader_.read_int(0, "the count of nodes", 2, 2 * kMaxGpus);
    const int nvswitch_count = is_simai ? reader_.read_int(2, "the count of NVSwitches", 0, node_count) : 0;
    const int switch_count = reader_.read_int(is_simai ? 3 : 1, "the count of switches", 1,
                                              std::min(node_count, kMaxGraphSwitches));
    const int link_count = reader_.read_int(is_simai ? 4 : 2, "the count of links", 1, kMaxGraphCables);
    add_nodes(read_node_kinds(node_count, nvswitch_count, switch_count));
    if (nvswitch_count > 0) {
      warnings_.add(header_location_, std::format("skipped {}: the scale-up network is defined by [cluster]",
                                                  format_count(nvswitch_count, "NVSwitch")));
    }
    read_counted_lines(reader_, link_count, "links", header_location_, warnings_, [&] { read_link(); });
    return cable_list_.build_topology_description(is_simai ? "SimAI topology" : "ns-3 topology", warnings_);
  }

 private:
  enum class Kind : std::uint8_t { Host, Switch, NvSwitch };

  std::vector<Kind> read_node_kinds(int node_count, int nvswitch_count, int switch_count) {
    std::vector<Kind> kinds(node_count);
    const int expected_count = nvswitch_count + switch_count;
    for (int listed_count = 0; listed_count < expected_count;) {
      const bool has_line = reader_.read_next_line();
      const TokenList& tokens = reader_.get_tokens();
      if (!has_line || listed_count + std::ssize(tokens) > expected_count ||
          (tokens.size() == 5 && tokens[2].contains("ps"))) {
        throw InputError(reader_.get_location(),
                         std::format("the switch list does not have the {} entries that line {} declares",
                                     expected_count, header_location_.line),
                         "list the number of every switch after the first line, and then the links");
      }
      for (std::size_t index = 0; index < tokens.size(); ++index, ++listed_count) {
        const int number = reader_.read_int(index, "switch", 0, node_count - 1);
        if (kinds[number] != Kind::Host)
          throw InputError(reader_.get_location(), std::format("switch {} is listed twice", number),
                           "list it once");
        kinds[number] = listed_count < nvswitch_count ? Kind::NvSwitch : Kind::Switch;
      }
    }
    return kinds;
  }

  void add_nodes(const std::vector<Kind>& kinds) {
    node_indices_.assign(kinds.size(), -1);
    for (int number = 0; number < std::ssize(kinds); ++number) {
      if (kinds[number] == Kind::Host)
        node_indices_[number] = cable_list_.add_host(std::format("nic{}", number), number);
      if (kinds[number] == Kind::Switch)
        node_indices_[number] = cable_list_.add_switch(std::format("switch{}", number));
    }
  }

  void read_link() {
    const TokenList& tokens = reader_.get_tokens();
    if (tokens.size() != 5) {
      throw InputError(
          reader_.get_location(),
          std::format("the line has {}, but a link needs 5", format_count(std::ssize(tokens), "value")),
          "write 'node node rate delay error_rate', as in 0 128 400Gbps 1000ns 0");
    }
    const int max_node = static_cast<int>(node_indices_.size()) - 1;
    const Cable cable{node_indices_[reader_.read_int(0, "node", 0, max_node)],
                      node_indices_[reader_.read_int(1, "node", 0, max_node)],
                      parse_cached_quantity(rate_cache_, tokens[2], "the rate", gigabits_per_second(0.001),
                                            gigabits_per_second(1e5)),
                      parse_cached_quantity(delay_cache_, tokens[3], "the delay", Duration(), seconds(1))};
    if (reader_.read_double(4, "the error rate", 0, 1) > 0 && !std::exchange(has_error_rates_, true)) {
      warnings_.add(reader_.get_location(),
                    "error rates of links have no effect; network.loss sets one for every path");
    }
    if (cable.node_a >= 0 && cable.node_b >= 0) cable_list_.add_cable(cable, reader_.get_line_number());
  }

  /// Parses `token` as a quantity from `min_value` to `max_value`. Memoizes the result in `cache`, because
  /// rates and delays repeat across links.
  template <class Q>
  Q parse_cached_quantity(std::unordered_map<std::string_view, Q>& cache, std::string_view token,
                          std::string_view name, Q min_value, Q max_value) {
    if (const auto cache_entry = cache.find(token); cache_entry != cache.end()) return cache_entry->second;
    const Q value = parse_quantity<Q>(token, name, reader_.get_location());
    if (value < min_value || value > max_value) {
      throw InputError(
          reader_.get_location(), std::format("{} {} is out of range", name, quote_token(token)),
          std::format("use a value from {} to {}", format_exact(min_value), format_exact(max_value)));
    }
    return cache[token] = value;
  }

  TokenReader& reader_;
  Warnings& warnings_;
  Location header_location_;
  CableList cable_list_;
  /// Index in `cable_list_` for each node number; -1 for an NVSwitch.
  std::vector<int> node_indices_;
  std::unordered_map<std::string_view, Rate> rate_cache_;
  std::unordered_map<std::string_view, Duration> delay_cache_;
  bool has_error_rates_ = false;
};

}  // namespace

TopologyDescription read_ns3_topology(TokenReader& reader, Warnings& warnings) {
  return Ns3TopologyReader(reader, warnings).read_graph();
}

}  // namespace fabricast::formats
