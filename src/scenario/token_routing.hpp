// MoE token routing: the parameters of a dispatch or combine other than its size.
#pragma once

#include <array>
#include <compare>
#include <string_view>

#include "base/enum_names.hpp"
#include "scenario/value.hpp"

namespace fabricast::inline scenario {

enum class ExpertKernel {
  /// One token copy per selected expert, sent through the library's all-to-all.
  Nccl,
  /// One token copy per destination scale-up domain, forwarded within that domain.
  Forwarding,
  /// One token copy per selected expert, written directly to its GPU.
  LowLatency,
};
constexpr auto get_enum_names(ExpertKernel /*unused*/) {
  using enum ExpertKernel;
  return make_enum_names<ExpertKernel>(
      {{Nccl, "nccl"}, {Forwarding, "deepep"}, {LowLatency, "deepep-low-latency"}});
}

/// Expert selection parameters. The defaults match DeepEP's benchmarks.
struct TokenRouting {
  ExpertKernel kernel = ExpertKernel::Forwarding;
  int expert_count = 256;
  int top_k = 8;
  /// Experts form `group_count` equal contiguous groups; a token selects its experts from `top_groups` of
  /// them.
  int group_count = 1;
  int top_groups = 1;
  /// Standard deviation of an expert's load divided by the mean.
  double load_spread = 0;

  auto operator<=>(const TokenRouting&) const = default;
};

/// Throws InputError if the routing keys are inconsistent.
void validate_token_routing(const TokenRouting& routing, const Origins& origins);

}  // namespace fabricast::inline scenario
