#include "formats/topology/forwarding_dump.hpp"

#include "formats/text/tokenizer.hpp"
#include "formats/topology/infiniband_common.hpp"

namespace fabricast::formats {
namespace {

/// Parses `Unicast lids [0x0-0x16] of switch Lid 2 guid 0x... (leaf1):`. A directed route may replace the
/// LID.
DiscoveredForwardingTable parse_forwarding_table_header(std::string_view line, Location location) {
  DiscoveredForwardingTable table{.location = std::move(location)};
  LineScanner scanner(line);
  if (scanner.skip_past("of switch") && scanner.try_consume("lid"))
    table.lid = to_unicast_lid(scanner.read_decimal());
  if (scanner.skip_past("guid")) table.guid = scanner.read_hexadecimal().value_or(0);
  if (table.guid != 0 || table.lid != 0) return table;
  throw InputError(table.location, "the forwarding table has no switch LID or GUID",
                   "provide the complete output of dump_fts or ibroute");
}

}  // namespace

bool is_forwarding_table_header(std::string_view line) {
  return LineScanner(line).try_consume("unicast lids");
}

// An entry has the form `0x0005 007 : (Channel Adapter portguid 0x...: 'name')`. With the tool's -n option it
// has only the LID and port.
std::vector<DiscoveredForwardingTable> read_forwarding_tables(std::string_view text,
                                                              const std::string& file) {
  std::vector<DiscoveredForwardingTable> tables;
  bool is_in_unicast_table = false;
  for_each_line(text, [&](std::string_view line, int line_number) {
    LineScanner scanner(line);
    if (is_forwarding_table_header(line)) {
      tables.push_back(parse_forwarding_table_header(line, {file, line_number}));
      is_in_unicast_table = true;
    } else if (scanner.try_consume("multicast")) {
      is_in_unicast_table = false;
    } else if (is_in_unicast_table && scanner.try_consume("0x")) {
      const auto lid = scanner.read_hexadecimal();
      const auto port = scanner.read_decimal();
      if (!lid || !port || *lid > kMaxUnicastLid) return;
      const std::uint64_t guid = scanner.skip_past("portguid") ? scanner.read_hexadecimal().value_or(0) : 0;
      tables.back().entries.push_back({static_cast<int>(*lid), *port, guid});
    }
  });
  return tables;
}

}  // namespace fabricast::formats
