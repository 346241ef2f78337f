// Reader for Hugging Face config.json files.
#pragma once

#include <filesystem>

#include "scenario/model.hpp"

namespace fabricast::formats {

/// Reads the text model from `path`, a config.json or a directory that contains one. Vision and audio
/// encoders and multi-token-prediction layers are omitted. `original_path` is the path as the user specified
/// it, from which the model name is derived.
Model read_hf_config(const std::filesystem::path& path, Warnings& warnings,
                     const std::filesystem::path& original_path = {});

}  // namespace fabricast::formats
