// Reader for flow files of the ns-3 RDMA simulators: flows with a priority and a start time.
#pragma once

#include <functional>
#include <string_view>

#include "formats/text/tokenizer.hpp"
#include "scenario/flow_list.hpp"

namespace fabricast::formats {

/// Advances `reader` and calls `read_line`, `declared_line_count` times. Throws InputError at
/// `header_location` if the file has fewer lines, and appends to `warnings` if it has more. `item_name` names
/// the counted items in both messages.
void read_counted_lines(TokenReader& reader, int declared_line_count, std::string_view item_name,
                        const Location& header_location, Warnings& warnings,
                        const std::function<void()>& read_line);

/// Parses an ns-3 flow file. `reader` must be positioned on the file's first line.
FlowList read_ns3_flows(TokenReader& reader, Warnings& warnings);

}  // namespace fabricast::formats
