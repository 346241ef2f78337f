// Parses PyTorch process groups as written by its profiler and by Chakra.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "formats/text/document.hpp"
#include "formats/trace/trace_file.hpp"

namespace fabricast::formats {

/// Parses `list`, such as "[0, 1]" or, with a constant stride, "[0, 8, ..., 504]". Returns an empty vector if
/// `list` is malformed.
std::vector<int> parse_rank_list(std::string_view list);

/// Parses a list of tables with the keys pg_name, pg_desc, ranks, and pg_size or group_size.
std::vector<ProcessGroupRef> parse_process_group_table(const DocumentNode& list);

/// Returns the member `key` of `table` if it is an integer from 0 to `max_value`.
std::optional<std::int64_t> find_member_count(const DocumentNode& table, std::string_view key,
                                              std::int64_t max_value);
/// Returns the scalar member `key` of `table` as text; empty if there is none.
std::string get_member_text(const DocumentNode& table, std::string_view key);

}  // namespace fabricast::formats
