#include "formats/topology/lldp_cables.hpp"

#include <algorithm>
#include <cctype>
#include <format>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Index of the device names that appear as neighbours, in lower case, with and without the domain suffix.
class AdvertisedNames {
 public:
  explicit AdvertisedNames(const std::vector<NeighbourTable>& tables) {
    for (const NeighbourTable& table : tables) {
      for (const PortConnection& row : table.rows) {
        const std::string name = to_lower_case(row.b.device);
        for (const std::string& key : {name, name.substr(0, name.find('.'))})
          full_names_by_alias_[key].insert(name);
        original_names_.try_emplace(name, row.b.device);
      }
    }
  }

  /// Returns the longest advertised name delimited by punctuation in `owner`, such as leaf1 in "lldp_leaf1";
  /// empty if none matches.
  std::string find_device_name(const std::string& owner) const {
    const std::string text = to_lower_case(owner);
    std::vector<std::size_t> token_starts{0};
    for (std::size_t index = 0; index < text.size(); ++index) {
      if (std::isalnum(static_cast<unsigned char>(text[index])) == 0) token_starts.push_back(index + 1);
    }
    token_starts.push_back(text.size() + 1);
    std::string longest_match;
    for (auto first = token_starts.begin(); first != token_starts.end(); ++first) {
      for (auto next = first + 1; next != token_starts.end(); ++next) {
        const std::string part = text.substr(*first, *next - 1 - *first);
        const bool is_known =
            full_names_by_alias_.contains(part) && full_names_by_alias_.at(part).size() == 1;
        if (part.size() > longest_match.size() && is_known && is_file_name_affix(text.substr(0, *first)) &&
            is_file_name_affix(text.substr(*next - 1)))
          longest_match = part;
      }
    }
    return longest_match.empty() ? longest_match
                                 : original_names_.at(*full_names_by_alias_.at(longest_match).begin());
  }

 private:
  /// Returns true if `text` starts with '.' or consists only of tokens in `affixes`, such as "lldp". Returns
  /// false for part of another device name, such as "pod2" before "leaf1".
  static bool is_file_name_affix(std::string_view text) {
    const std::set<std::string> affixes{"lldp",  "lldpcli",   "lldpctl",   "show",
                                        "table", "neighbors", "neighbours"};
    return text.starts_with('.') || std::ranges::all_of(tokenize_name(text), [&](const auto& token) {
             return affixes.contains(token);
           });
  }

  std::map<std::string, std::set<std::string>> full_names_by_alias_;
  std::map<std::string, std::string> original_names_;
};

void resolve_table_owners(std::vector<NeighbourTable>& tables) {
  const AdvertisedNames names(tables);
  std::map<std::string, const NeighbourTable*> owners;
  std::vector<const NeighbourTable*> unadvertised_tables;
  for (NeighbourTable& table : tables) {
    constexpr std::size_t kMaxNameLength = 255;
    const std::string advertised_name =
        names.find_device_name(table.local_device_name.substr(0, kMaxNameLength));
    if (advertised_name.empty()) unadvertised_tables.push_back(&table);
    if (!advertised_name.empty()) table.local_device_name = advertised_name;
    if (const auto [first, inserted] = owners.emplace(to_lower_case(table.local_device_name), &table);
        !inserted) {
      throw InputError(
          table.location,
          std::format("this is a second LLDP table for {}", quote_token(table.local_device_name)),
          std::format("remove this table or the one at {}", first->second->location.to_string()));
    }
    for (PortConnection& row : table.rows) row.a.device = table.local_device_name;
  }
  // Reject a table whose owner is not advertised although one of its neighbours has a table. Such a misnamed
  // table would duplicate its device, as the table's owner and as a neighbour.
  for (const NeighbourTable* table : unadvertised_tables) {
    for (const PortConnection& row : table->rows) {
      if (!owners.contains(to_lower_case(row.b.device))) continue;
      throw InputError(
          table->location,
          std::format("this table is attributed to {}, but its neighbour {} lists no such device",
                      quote_token(table->local_device_name), quote_token(row.b.device)),
          "name each file after its device, as the neighbours spell it");
    }
  }
}

class NeighbourTableMerger {
 public:
  /// `tables` must have resolved owner names and must outlive the merger.
  explicit NeighbourTableMerger(const std::vector<NeighbourTable>& tables) {
    for (const NeighbourTable& table : tables) {
      owner_roles_[to_lower_case(table.local_device_name)] = table.rows.front().a.role;
      for (const PortConnection& row : table.rows) {
        rows_by_device_pair_[{to_lower_case(table.local_device_name), to_lower_case(row.b.device)}].push_back(
            &row);
        advertised_ends_[to_lower_case(row.b.device)] = &row.b;
      }
    }
  }

  /// Returns the deduplicated cables. Pairs the rows of both ends by index instead of by port name, because
  /// SONiC lists a port as Ethernet0 but advertises it as etp1.
  std::vector<PortConnection> build_cables(Warnings& warnings) const {
    std::vector<PortConnection> cables;
    for (const auto& [pair, rows] : rows_by_device_pair_) {
      const auto& [local, remote] = pair;
      const auto reverse_entry = rows_by_device_pair_.find({remote, local});
      const ConnectionRows reverse_rows = local == remote || reverse_entry == rows_by_device_pair_.end()
                                              ? ConnectionRows()
                                              : reverse_entry->second;
      if (std::pair(rows.size(), remote) < std::pair(reverse_rows.size(), local)) continue;
      if (local != remote && owner_roles_.contains(remote) && rows.size() != reverse_rows.size()) {
        warnings.add(rows.front()->location,
                     std::format("{} lists {} to {}, which lists {}; the larger count is used", local,
                                 format_count(std::ssize(rows), "link"), remote, reverse_rows.size()));
      }
      for (std::size_t index = 0; index < rows.size(); ++index)
        cables.push_back(
            complete_connection(*rows[index], index < reverse_rows.size() ? reverse_rows[index] : nullptr));
    }
    return cables;
  }

 private:
  using ConnectionRows = std::vector<const PortConnection*>;

  /// Fills in the missing fields of `cable` from the other tables. `reverse_row` is the remote device's row
  /// for `cable`, or null.
  PortConnection complete_connection(PortConnection cable, const PortConnection* reverse_row) const {
    if (const auto remote = owner_roles_.find(to_lower_case(cable.b.device)); remote != owner_roles_.end()) {
      // Without `reverse_row`, append " (remote)", because an advertised port name may equal the local name
      // of a different port.
      cable.b.port = reverse_row != nullptr ? reverse_row->a.port : cable.b.port + " (remote)";
      if (cable.b.role == DeviceRole::Unknown) cable.b.role = remote->second;
    }
    if (reverse_row != nullptr && !cable.rate) cable.rate = reverse_row->rate;
    cable.a.likely_role = DeviceRole::Switch;
    if (const auto local = advertised_ends_.find(to_lower_case(cable.a.device));
        local != advertised_ends_.end()) {
      if (cable.a.role == DeviceRole::Unknown) cable.a.role = local->second->role;
      cable.a.likely_role = local->second->likely_role;
    }
    return cable;
  }

  // owner_roles_, rows_by_device_pair_ and advertised_ends_ are keyed by lower-case device name.
  std::map<std::string, DeviceRole> owner_roles_;
  std::map<std::pair<std::string, std::string>, ConnectionRows> rows_by_device_pair_;
  std::map<std::string, const NamedPort*> advertised_ends_;
};

}  // namespace

std::vector<PortConnection> merge_neighbour_tables(std::vector<NeighbourTable> tables, Warnings& warnings) {
  std::erase_if(tables, [](const NeighbourTable& table) { return table.rows.empty(); });
  resolve_table_owners(tables);
  return NeighbourTableMerger(tables).build_cables(warnings);
}

}  // namespace fabricast::formats
