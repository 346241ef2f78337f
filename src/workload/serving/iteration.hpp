// The time of one batch iteration on a replica, from the roofline time of each kernel.
//
// Multi-head latent attention (MLA) expands keys and values for prompts, and decodes directly on the cached
// latents (DeepSeek-V2, arXiv:2405.04434, section 2.1). Two-batch overlap follows
// github.com/deepseek-ai/profile-data: forwarding transfers overlap all of the other half's compute, and
// low-latency transfers only its attention.
#pragma once

#include "workload/serving/transfer_times.hpp"

namespace fabricast::workload {

/// The work of one tensor-parallel group.
struct ServingBatch {
  double prompt_token_count = 0;
  /// `prompt_pair_count` is the number of query-key pairs in prompt attention; `prompt_key_count` is the
  /// number of keys that it reads.
  double prompt_pair_count = 0;
  double prompt_key_count = 0;
  /// `decode_count` is the number of requests that decode a token; `decode_key_count` is the number of keys
  /// that they read.
  double decode_count = 0;
  double decode_key_count = 0;
  double token_count = 0;

  /// Adds a prefill chunk of a prompt that already has `cached_token_count` tokens in the KV cache.
  void add_prompt(double chunk_size, double cached_token_count);
  void add_decodes(double request_count, double key_count);
  /// Sets each field to the maximum of itself and the same field of `other`. Groups run in lockstep, so each
  /// kernel's time is that of the most loaded group.
  void merge_fieldwise_max(const ServingBatch& other);
};

/// Returns the time from the first stage's start to the next token. Experts receive `mean_token_count` tokens
/// from each group.
Seconds compute_iteration_time(const Replica& replica, const TransferTimes& times, const ServingBatch& batch,
                               double mean_token_count);

}  // namespace fabricast::workload
