// Reads SONiC configuration: config_db.json, the rendered qos.json and buffers.json, and
// pg_profile_lookup.ini.
#pragma once

#include <span>

#include "formats/qos/qos_device.hpp"
#include "formats/text/document.hpp"

namespace fabricast::formats {

constexpr int kMaxAlphaExponent = 16;

struct HeadroomRow {
  Rate rate;
  Length cable_length;
  Bytes xon;
  Bytes xoff;
  /// Base-2 exponent of alpha. A value above kMaxAlphaExponent is a static threshold in bytes.
  std::int64_t buffer_threshold = 0;
  ConfigLocation location;
};

bool is_headroom_table_text(std::string_view text);
std::vector<HeadroomRow> parse_headroom_table(std::string_view text, const std::string& file);
/// Builds a device with one port per element of `rows`, for a headroom table that has no switch
/// configuration.
QosDevice make_headroom_table_device(std::span<const HeadroomRow> rows);

/// Returns the tables in kSonicTableNames, also from a dump with keys such as "PORT|Ethernet0". Empty if
/// `file` is not SONiC JSON.
std::vector<DocumentNode> extract_sonic_tables(DocumentNode file);

/// Builds one switch from `tables`, which may come from multiple files, and from the optional headroom table
/// `rows`.
QosDevice read_sonic_config(std::vector<DocumentNode> tables, std::span<const HeadroomRow> rows);

}  // namespace fabricast::formats
