// Parses the network information that NCCL logs with NCCL_DEBUG=INFO.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"

namespace fabricast::formats {

struct NcclLogEntry {
  std::string text;
  Location location;
};

struct NcclHostLog {
  /// Transport names ("IB", "Socket", "AWS Libfabric" and others), each with its first location.
  std::map<std::string, Location> transports;
  /// libfabric provider, such as "efa".
  std::optional<NcclLogEntry> libfabric_provider;
  /// Ports available to NCCL, such as "mlx5_0:1/RoCE", as listed at `adapters_location`.
  std::vector<std::string> adapters;
  Location adapters_location;
  /// Link rate by port; logged only with NCCL_DEBUG_SUBSYS=NET.
  std::map<std::string, Rate> port_rates;
  Location port_rates_location;

  struct Device {
    /// True if any connection on the device uses GPUDirect RDMA. NCCL may disable GPUDirect RDMA for send
    /// connections on a correctly configured server.
    bool uses_gdr = false;
    bool has_receive_connection = false;
    Location location;
  };
  /// Devices used by connections, keyed by NCCL's device index.
  std::map<int, Device> devices;
};

struct NcclDebugLog {
  std::map<std::string, NcclHostLog> hosts;
  /// Environment variables that NCCL reports as set.
  std::map<std::string, NcclLogEntry> environment_variables;
  /// Retry-exceeded completions and port-down events.
  std::vector<NcclLogEntry> connectivity_errors;
  /// Failed completions other than retry-exceeded errors and the flush errors that follow an earlier failure.
  std::vector<NcclLogEntry> completion_errors;
};

/// Parses `text` and merges the result into `log`, because each rank may write a separate file. Returns false
/// if `text` has no NCCL log line.
bool parse_nccl_debug_log(std::string_view text, const std::string& file, NcclDebugLog& log);

}  // namespace fabricast::formats
