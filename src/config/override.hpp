// Settings that a request applies on top of a scenario file.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "config/raw_config.hpp"

namespace fabricast::config {

struct Override {
  /// Qualified key, such as "network.loss", "fabric.roce.qps", "job.tp" (every job that has the key),
  /// "job.2.tp" (the second job) or "job.model.layers", or a variable such as "NCCL_ALGO".
  std::string key;
  /// Unquoted text, or a TOML string, list or inline table.
  std::string value;
  Location location;
  /// File access restriction if the override is stored in a report; otherwise null.
  std::shared_ptr<const ReportFiles> report_files;
};

/// Parses `argument`, of the form "section.key=value". The result's location is `origin`, such as a front
/// end's flag, followed by `argument`.
Override parse_override(std::string_view argument, std::string_view origin = "override");

/// Converts `overrides` to a RawConfig. If a key is overridden twice, the later value applies.
RawConfig build_override_config(std::span<const Override> overrides);

}  // namespace fabricast::config
