// Per-family model properties that config.json omits because they are hard-coded in the implementation of its
// model_type.
#pragma once

#include <string_view>

namespace fabricast::formats {

struct HfFamily {
  /// The model_type values, separated by spaces.
  std::string_view model_types;
  /// True if the MLP is gated, and therefore has three weight matrices.
  bool has_gated_mlp = true;
  bool ties_embeddings_by_default = false;
  /// True if linear layers and norms have biases, unless a config key overrides it.
  bool has_biases = false;
  bool has_learned_positions = false;
  /// JSON members used as defaults for keys that the file omits.
  std::string_view default_keys_json;
};

/// Returns the family of `model_type`, or null if it is unknown.
const HfFamily* find_hf_family(std::string_view model_type);

}  // namespace fabricast::formats
