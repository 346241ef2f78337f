#include "formats/topology/ns3_flows.hpp"

#include <format>

#include "base/strings.hpp"
#include "scenario/cluster.hpp"
#include "scenario/job.hpp"

namespace fabricast::formats {
namespace {

bool is_likely_seconds(std::string_view token) {
  return token.contains('.') && parse_decimal_number(token).value_or(ParsedNumber()).value < 60;
}

/// Parses the current line as a flow. `column_count` is 6 for HPCC, which has a port column before the size,
/// and 5 for forks that omit it.
FlowListEntry parse_ns3_flow(const TokenReader& reader, std::size_t column_count) {
  constexpr int kMaxPortNumber = 65535;
  const TokenList& tokens = reader.get_tokens();
  const char* const format_hint = "write 'source destination priority port bytes start_seconds'";
  if (tokens.size() != column_count) {
    throw InputError(reader.get_location(),
                     std::format("the line has {}, but a flow needs {}",
                                 format_count(std::ssize(tokens), "value"), column_count),
                     format_hint);
  }
  // Reject the original ns-3 RDMA simulator's format, which also has six columns but ends in packet count,
  // start time and stop time.
  if (column_count == 6 &&
      (!parse_bounded_count(tokens[3], kMaxPortNumber) || is_likely_seconds(tokens[4]))) {
    throw InputError(reader.get_location(),
                     std::format("{} and {} are not a port and a size in bytes", quote_token(tokens[3]),
                                 quote_token(tokens[4])),
                     std::format("{}; flows given as packets with a stop time are not read", format_hint));
  }
  return {.source_host = reader.read_int(0, "the source", 0, 2 * kMaxGpus),
          .destination_host = reader.read_int(1, "the destination", 0, 2 * kMaxGpus),
          .size = Bytes(reader.read_int64(column_count - 2, "the size", 1, kMaxMessageSize.count())),
          .start_time =
              seconds(reader.read_double(column_count - 1, "the start", 0, to_seconds(kMaxFlowStartTime))),
          .priority = reader.read_int(2, "the priority", 0, 7),
          .line_number = reader.get_line_number()};
}

}  // namespace

void read_counted_lines(TokenReader& reader, int declared_line_count, std::string_view item_name,
                        const Location& header_location, Warnings& warnings,
                        const std::function<void()>& read_line) {
  for (int index = 0; index < declared_line_count; ++index) {
    if (!reader.read_next_line()) {
      throw InputError(
          header_location,
          std::format("the count of {} is {}, but the file has {}", item_name, declared_line_count, index),
          "correct the count, unless the file is truncated");
    }
    read_line();
  }
  // Extra lines are only a warning: ns-3 reads only `declared_line_count` lines, and its sample files have
  // extra lines and notes after them.
  if (reader.read_next_line() &&
      parse_bounded_count(reader.get_tokens().front(), std::int64_t{2} * kMaxGpus)) {
    warnings.add(reader.get_location(),
                 std::format("the lines from here on have no effect: the count of {} is {}", item_name,
                             declared_line_count));
  }
}

FlowList read_ns3_flows(TokenReader& reader, Warnings& warnings) {
  FlowList list{.path = reader.get_file_name(), .format_name = "ns-3 flow file", .uses_node_numbers = true};
  const Location header_location = reader.get_location();
  const int flow_count = reader.read_int(0, "the count of flows", 0, kMaxFlows);
  list.flows.reserve(flow_count);
  std::size_t column_count = 0;
  read_counted_lines(reader, flow_count, "flows", header_location, warnings, [&] {
    if (column_count == 0) column_count = reader.get_tokens().size() == 5 ? 5 : 6;
    list.flows.push_back(parse_ns3_flow(reader, column_count));
  });
  return list;
}

}  // namespace fabricast::formats
