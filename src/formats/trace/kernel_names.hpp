// Classifies the kernel, collective and element-type names found in traces.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "scenario/trace.hpp"

namespace fabricast::formats {

struct KernelTraits {
  ActivityKind kind = ActivityKind::Unclassified;
  /// Call kind of a communication kernel, if its name identifies one.
  CallKind call_kind = CallKind::Unknown;
  bool is_scale_up = false;
  /// True if the host spin-waits for the kernel without an API call that a profiler records.
  bool blocks_host = false;
};

/// Classifies the kernel `name`. A name that contains one of `comm_patterns` (case-insensitive) also counts
/// as communication.
KernelTraits classify_kernel(std::string_view name, std::span<const std::string> comm_patterns);

/// Returns the CallKind that `name` contains, ignoring case and underscores, as in "_allgather_base",
/// "nccl:all_gather" or "ncclDevKernel_AllGather_RING_LL". Returns Unknown if there is none.
CallKind parse_call_kind(std::string_view name);

/// Returns the element size in bytes of a PyTorch type such as "Float", "c10::BFloat16" or "long int".
std::optional<int> find_element_size(std::string_view type);

}  // namespace fabricast::formats
