#include "formats/trace/kernel_names.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::formats {
namespace {

/// Converts to lower case and removes underscores, so that all_reduce and AllReduce compare equal.
std::string normalize_kernel_name(std::string_view name) {
  std::string text = to_lower_case(name);
  std::erase(text, '_');
  return text;
}

/// Returns true if `name` is a kernel that accesses peer memory directly: PyTorch symmetric memory, the
/// custom all-reduces of vLLM, SGLang, TensorRT-LLM and FlashInfer, Transformer Engine userbuffers, or
/// intra-node DeepEP.
bool is_scale_up_kernel(std::string_view name) {
  return contains_any(name, {"multimemallreduce", "multimemallgather", "multimemreducescatter",
                             "oneshotallreduce", "twoshotallreduce", "crossdevicereduce", "allreducefusion",
                             "quickreduce", "userbuffers", "ep::intranode::"});
}

bool is_deep_ep_kernel(std::string_view name) {
  return contains_any(name, {"ep::internode::", "ep::internodell::", "ep::intranode::"});
}

bool is_comm_library_kernel(std::string_view name) {
  return name.starts_with("nccl") || name.starts_with("rccl") ||
         contains_any(name, {"ncclkernel", "nccldevkernel", "ncclsym", "msccl", "nvshmem", "rocshmem"});
}

ActivityKind classify_compute_kernel(std::string_view name) {
  if (contains_any(name, {"gemm",      "cutlass", "nvjet",    "xmma",   "cijk",  "matmul",    "bmm",
                          "conv2d",    "convol",  "winograd", "scudnn", "wgrad", "dgrad",     "fprop",
                          "attention", "attn",    "flash",    "fmha",   "sdpa",  "tritontem", "marlin"})) {
    return ActivityKind::Matmul;
  }
  const bool is_streaming =
      contains_any(name, {"at::",  "triton",  "elementwise", "norm",        "softmax",   "cudnn",  "miopen",
                          "cub::", "rocprim", "gemv",        "cublas",      "embedding", "adam",   "cast",
                          "quant", "rope",    "transpose",   "multitensor", "silu",      "gelu",   "swiglu",
                          "topk",  "sort",    "permute",     "rotary",      "routing",   "entropy"});
  return is_streaming ? ActivityKind::MemoryBound : ActivityKind::Unclassified;
}

}  // namespace

KernelTraits classify_kernel(std::string_view name, std::span<const std::string> comm_patterns) {
  const std::string text = normalize_kernel_name(name);
  const bool is_scale_up = is_scale_up_kernel(text);
  if (is_deep_ep_kernel(text)) {
    // Classify notify, barrier and clean kernels as barriers: DeepEP ranks synchronize to exchange token
    // counts before each dispatch or combine.
    const bool is_barrier = contains_any(text, {"notify", "barrier", "clean"});
    return {ActivityKind::Communication, is_barrier ? CallKind::Barrier : CallKind::AllToAll, is_scale_up,
            text.contains("notifydispatch")};
  }
  const std::string lower = to_lower_case(name);
  const auto matches_pattern = [&](const std::string& pattern) {
    return lower.contains(to_lower_case(pattern));
  };
  if (!is_scale_up && !is_comm_library_kernel(text) && std::ranges::none_of(comm_patterns, matches_pattern))
    return {classify_compute_kernel(text)};
  const CallKind call = text.contains("crossdevicereduce") ? CallKind::AllReduce : parse_call_kind(name);
  return {ActivityKind::Communication, call, is_scale_up};
}

CallKind parse_call_kind(std::string_view name) {
  // The first substring match applies, so each entry precedes its substrings ("allreduce" before "reduce").
  constexpr auto kCallNames =
      std::to_array<std::pair<std::string_view, CallKind>>({{"allreduce", CallKind::AllReduce},
                                                            {"allgather", CallKind::AllGather},
                                                            {"reducescatter", CallKind::ReduceScatter},
                                                            {"alltoall", CallKind::AllToAll},
                                                            {"broadcast", CallKind::Broadcast},
                                                            {"bcast", CallKind::Broadcast},
                                                            {"sendrecv", CallKind::SendRecv},
                                                            {"barrier", CallKind::Barrier},
                                                            {"reduce", CallKind::Reduce},
                                                            {"gather", CallKind::Gather},
                                                            {"scatter", CallKind::Scatter},
                                                            {"send", CallKind::Send},
                                                            {"recv", CallKind::Receive}});
  const std::string text = normalize_kernel_name(name);
  const auto* matching_entry =
      std::ranges::find_if(kCallNames, [&](const auto& entry) { return text.contains(entry.first); });
  return matching_entry == kCallNames.end() ? CallKind::Unknown : matching_entry->second;
}

std::optional<int> find_element_size(std::string_view type) {
  // Element size in bytes by type name substring. The first matching entry applies.
  constexpr auto kElementSizesByType = std::to_array<std::pair<std::string_view, int>>({{"list", 0},
                                                                                        {"float8", 1},
                                                                                        {"float4", 1},
                                                                                        {"int8", 1},
                                                                                        {"char", 1},
                                                                                        {"byte", 1},
                                                                                        {"bool", 1},
                                                                                        {"16", 2},
                                                                                        {"half", 2},
                                                                                        {"short", 2},
                                                                                        {"double", 8},
                                                                                        {"long", 8},
                                                                                        {"64", 8},
                                                                                        {"float", 4},
                                                                                        {"int", 4}});
  const std::string text = normalize_kernel_name(type);
  const auto* matching_entry = std::ranges::find_if(
      kElementSizesByType, [&](const auto& entry) { return text.contains(entry.first); });
  if (matching_entry == kElementSizesByType.end() || matching_entry->second == 0) return std::nullopt;
  return matching_entry->second * (text.contains("complex") ? 2 : 1);
}

}  // namespace fabricast::formats
