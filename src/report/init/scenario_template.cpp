#include "report/init/scenario_template.hpp"

#include <format>

#include "base/abseil.hpp"
#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/json_document.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

constexpr const char* kScenarioTemplate = R"toml(## A cluster and its work, for `fabricast compare FILE`.
## Remove the # before a key to set it. `fabricast show --reference` lists every key, and
## `fabricast show` every GPU, model and fabric. Quantities need their unit.

[cluster]
gpu = {gpu}
gpus = {gpus}
## The rest defaults to this GPU's usual server:
# gpus_per_node = {gpus_per_node}
# nics_per_node = {nics_per_node}
# nic_rate = "{nic_rate}"

[network]
## 2 halves the uplinks of the leaves: cheaper, and slower for traffic that crosses the spines.
oversubscription = 1
## "scattered" if your scheduler hands out whichever servers are free.
placement = "packed"
## Each fabric has its usual topology, unless you choose one for all:
# topology = "fat-tree"

## Add a [[job]] for each kind of work that the cluster will do.
[[job]]
## Or "serving", "collective", "traffic", or "trace" to replay a profile of your own job.
kind = "training"
## A name of the catalog, or the path of a Hugging Face config.json.
model = {model}
## The smaller the batch for each GPU, the more the network matters.
# seq_len = 8192
# global_batch = {global_batch}
## A layout that fits the memory is chosen for each fabric, unless you give yours:
# tp = 4
# pp = 4
# sharding = "zero1"

## What your money is worth, and how long you will keep the cluster:
# [cost]
# years = 4
# discount_rate = 0.08

## A run that has to be finished, and what each day of delay costs you:
# [goal]
# tokens = 1e11
# late_per_day = "20000USD"

## What simulation cannot see. A "must" rules fabrics out, and its cost is shown:
# [requirements]
# must = ["tenant-isolation"]
# should = ["multi-vendor"]

## A vendor's offer: a lump sum, or quote = "lines.csv". What it leaves out is priced.
# [offer.vendor-a]
# fabric = "infiniband"
# price = "6900000USD"

## A fabric of your own is compared beside those of the catalog:
# [fabric.my-roce]
# base = "roce"
# load_balancing = "flowlet"
)toml";

}  // namespace

std::string format_scenario_template(const ScenarioTemplateOptions& options) {
  const Cluster& cluster = options.cluster;
  std::string rate = format_bit_rate(cluster.server.nic_rate);
  std::erase(rate, ' ');
  // A JSON string literal is also a valid TOML string.
  return absl::StrReplaceAll(kScenarioTemplate,
                             {{"{gpu}", format_json_line(options.gpu)},
                              {"{gpus}", std::to_string(cluster.gpus)},
                              {"{gpus_per_node}", std::to_string(cluster.server.gpus_per_node)},
                              {"{nics_per_node}", std::to_string(cluster.server.nics_per_node)},
                              {"{nic_rate}", rate},
                              {"{model}", format_json_line(options.model)},
                              {"{global_batch}", std::to_string(2 * cluster.gpus)}});
}

std::string format_init_text_report(const std::string& file) {
  return std::format("Wrote {0}. Edit it, and then run:\n  fabricast compare {0}\n", sanitize_text(file));
}

std::string format_init_json_report(const std::string& file, const Warnings& warnings) {
  return format_json_document({{"file", file}}, warnings);
}

}  // namespace fabricast::report
