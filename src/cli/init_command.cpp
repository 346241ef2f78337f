#include <fabricast/init.hpp>

#include "cli/command.hpp"

namespace fabricast::cli {
namespace {

void bind_init_flags(FlagSet& flags, api::InitRequest& request) {
  flags.add_value_flag({"file", "FILE", "File to create; default: scenario.toml"}, request.file);
  flags.add_value_flag({"--gpus", "N", "Number of GPUs in the cluster"}, request.gpu_count);
  flags.add_value_flag({"--gpu", "NAME", "GPU model from the catalog; default: h100"}, request.gpu);
  flags.add_value_flag(
      {"--model", "NAME|FILE", "Model to train: a catalog name or a Hugging Face config.json"},
      request.model);
}

}  // namespace

Command make_init_command() {
  return make_command("init", "Write a commented scenario file", bind_init_flags);
}

}  // namespace fabricast::cli
