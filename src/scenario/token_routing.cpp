#include "scenario/token_routing.hpp"

#include <format>

namespace fabricast::inline scenario {

void validate_token_routing(const TokenRouting& routing, const Origins& origins) {
  if (routing.top_k > routing.expert_count)
    throw InputError(origins.get_location("top_k"), "top_k is more than experts",
                     "lower top_k, or give experts");
  if (routing.expert_count % routing.group_count != 0) {
    throw InputError(origins.get_location("expert_groups"),
                     std::format("experts = {} is not divisible by expert_groups = {}", routing.expert_count,
                                 routing.group_count),
                     "make expert_groups a divisor of experts");
  }
  if (routing.top_groups > routing.group_count) {
    throw InputError(origins.get_location("top_groups"), "top_groups is more than expert_groups",
                     "lower top_groups, or give expert_groups");
  }
  if (const int eligible_expert_count = routing.expert_count / routing.group_count * routing.top_groups;
      eligible_expert_count < routing.top_k) {
    throw InputError(origins.get_location("top_groups"),
                     std::format("top_groups = {} makes {} experts eligible per token, fewer than top_k = {}",
                                 routing.top_groups, eligible_expert_count, routing.top_k),
                     "raise top_groups");
  }
}

}  // namespace fabricast::inline scenario
