#include "config/schema.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <mutex>
#include <ranges>

#include "base/strings.hpp"
#include "config/missing_key_error.hpp"
#include "formats/text/tokenizer.hpp"

namespace fabricast::config {
namespace {

template <class T>
Schema make_schema(Schema::Role role, std::string_view name, std::string_view help) {
  T defaults;
  Params params;
  declare_params(params, defaults);
  Schema schema{role, name, help, typeid(T)};
  for (const Param& param : params.get_all_params()) {
    schema.keys.push_back({param.name, param.type_name, param.is_required ? "" : param.format_value(),
                           param.format_range(), param.is_required, param.help_text});
  }
  return schema;
}

template <auto Member>
Schema make_section_schema(std::string_view name, std::string_view help) {
  using Settings = std::remove_reference_t<decltype(std::declval<Scenario&>().*Member)>;
  Schema schema = make_schema<Settings>(Schema::Role::Section, name, help);
  schema.fill_scenario = [](Scenario& scenario, const Section& section) {
    load_section(section, std::format("[{}]", section.kind), scenario.*Member);
  };
  return schema;
}

template <class Workload>
Schema make_workload_schema(JobKind kind, std::string_view help) {
  Schema schema = make_schema<Workload>(Schema::Role::Workload, get_enum_name(kind), help);
  schema.init_workload = [](JobSpec& job) { job.workload = Workload(); };
  return schema;
}

template <class T>
Schema make_entry_schema(std::string_view name, std::string_view help) {
  Schema schema = make_schema<T>(Schema::Role::Entry, name, help);
  schema.keys.insert(
      schema.keys.begin(),
      {{.name = "description", .type_name = "text", .help = "One-line summary that `show` prints"},
       {.name = "base", .type_name = "text", .help = "The entry whose values this entry inherits"}});
  if constexpr (std::is_same_v<T, Fabric>) {
    schema.keys.insert(schema.keys.begin() + 2,
                       {.name = "configs",
                        .type_name = "list of text",
                        .help = "Switch, NIC and NCCL configuration files, as `audit` reads them; they "
                                "supply the keys that the entry does not set"});
  }
  schema.validate_values = [](const Section& section) {
    T entry;
    Params params;
    declare_params(params, entry);
    section.assign_params(params, entry.origins);
  };
  return schema;
}

/// The schema registry. Add each new section, job kind or entry kind here.
std::vector<Schema> build_schemas() {
  return {
      make_schema<Cluster>(Schema::Role::Section, "cluster",
                           "The GPUs. Also accepts every server key, which overrides the selected server"),
      make_section_schema<&Scenario::network>("network", "The network topology, the same for every fabric"),
      make_section_schema<&Scenario::nccl>(
          "nccl", "NCCL settings, with or without the NCCL_ prefix of the environment variables"),
      make_section_schema<&Scenario::flow>("flow", "The flow engine"),
      make_section_schema<&Scenario::cost>("cost", "Inputs of the total cost of ownership (TCO)"),
      make_section_schema<&Scenario::reliability>("reliability", "Failures and restarts of training jobs"),
      make_section_schema<&Scenario::goal>(
          "goal", "The objective that `compare` ranks by, and the length of the training run"),
      make_section_schema<&Scenario::requirements>("requirements",
                                                   "Capabilities that a fabric must or should have"),
      make_section_schema<&Scenario::storage>(
          "storage", "Checkpoint and training-data traffic. Not simulated if the section is absent"),
      make_section_schema<&Scenario::plant>("plant", "Racks, cables and cooling, the same for every fabric"),
      make_section_schema<&Scenario::prices>("prices", "Quotes that replace the catalog's prices"),
      make_schema<JobSpec>(Schema::Role::Job, "job", "The workload. Several jobs share the fabric"),
      make_workload_schema<TrainingSpec>(JobKind::Training, "One training step of a transformer"),
      make_workload_schema<ServingSpec>(JobKind::Serving, "Inference serving with a transformer"),
      make_workload_schema<CollectiveSpec>(JobKind::Collective, "One collective, as NCCL runs it"),
      make_workload_schema<TrafficSpec>(JobKind::Traffic, "Synthetic flows between NICs"),
      make_workload_schema<TraceSpec>(JobKind::Trace, "Replay of a recorded job"),
      make_workload_schema<CommFractionSpec>(
          JobKind::CommFraction, "A job described only by the fraction of its step spent on communication"),
      make_schema<FaultSpec>(Schema::Role::Fault, "fault", "A failure or slowdown to inject"),
      make_entry_schema<Gpu>("gpu", "A GPU"),
      make_entry_schema<Server>("server", "A server, with its scale-up domain and its NICs"),
      make_entry_schema<Model>("model", "The shape of a transformer"),
      make_entry_schema<SoftwareStack>("stack", "The software that runs a training or serving job"),
      make_entry_schema<CollectiveLibraryParams>(
          "library", "Parameters of the collective library on one GPU generation"),
      make_entry_schema<Fabric>("fabric", "A set of network mechanisms, with their latencies and parts"),
      make_entry_schema<Part>("part", "A purchasable component of a fabric"),
      make_entry_schema<OfferSpec>("offer", "A design that `compare` ranks beside the plain fabrics"),
      make_entry_schema<PoolSpec>("pool",
                                  "Part of an offer: GPUs dedicated to some jobs, on a separate network"),
  };
}

/// Returns the headings of the sections that declare `key`.
std::vector<std::string> find_key_headings(std::string_view key) {
  std::vector<std::string> headings;
  for (const Schema& schema : get_all_schemas()) {
    if (!schema.has_key(key)) continue;
    if (schema.type == typeid(Server) && !get_schema(typeid(Gpu)).has_key(key)) {
      headings.insert(headings.begin(), "[cluster]");
    } else if (schema.type == typeid(Model)) {
      headings.emplace_back("[job.model]");
    }
    headings.push_back(schema.format_heading());
  }
  return headings;
}

struct KeyWithOption {
  std::string_view section_kind;
  std::string_view key;
  std::string_view example_value;
};

/// Keys that have a request option of the same name.
constexpr auto kKeysWithOptions = std::to_array<KeyWithOption>(
    {{"cluster", "gpu", "\"h100\""}, {"cluster", "gpus", "1024"}, {"job", "model", "\"llama-3.1-70b\""}});

}  // namespace

std::string Schema::format_heading() const {
  switch (role) {
    case Role::Section:
      return std::format("[{}]", name);
    case Role::Job:
    case Role::Fault:
      return std::format("[[{}]]", name);
    case Role::Workload:
      return std::format("[[job]] with kind = \"{}\"", name);
    case Role::Entry:
      return std::format("[{}.NAME]", name);
  }
  throw_invariant_violation("every schema role has a heading");
}

std::vector<std::string> Schema::get_key_names() const {
  return keys | std::views::transform(&KeyInfo::name) | std::ranges::to<std::vector>();
}

bool Schema::has_key(std::string_view key) const {
  return std::ranges::any_of(keys, [&](const KeyInfo& key_info) { return is_same_name(key_info.name, key); });
}

std::span<const Schema> get_all_schemas() {
  // Schemas are cached per algorithm count, because registering a congestion control algorithm adds fabric
  // keys. Earlier schemas are retained, because callers hold references to them.
  static std::mutex mutex;
  static std::map<std::size_t, std::vector<Schema>> schemas_by_algorithm_count;
  const std::scoped_lock lock(mutex);
  std::vector<Schema>& schemas = schemas_by_algorithm_count[network::count_congestion_algorithms()];
  if (schemas.empty()) schemas = build_schemas();
  return schemas;
}

const Schema& get_schema(std::type_index type) {
  const auto schemas = get_all_schemas();
  const auto found = std::ranges::find(schemas, type, &Schema::type);
  ensure(found != schemas.end(), "the type has a schema");
  return *found;
}

const Schema& get_schema_by_name(std::string_view name, const Location& location) {
  std::vector<std::string> known_names;
  for (const Schema& schema : get_all_schemas()) {
    if (schema.role == Schema::Role::Workload) continue;
    if (is_same_name(schema.name, name)) return schema;
    known_names.emplace_back(schema.name);
  }
  throw InputError(location, std::format("unknown section '{}'", name), format_suggestion(name, known_names));
}

std::size_t get_name_index(std::string_view name, std::span<const std::string> known_names,
                           std::string_view noun, const Location& location) {
  const auto found =
      std::ranges::find_if(known_names, [&](const std::string& other) { return is_same_name(name, other); });
  if (found != known_names.end()) return found - known_names.begin();
  throw InputError(location, std::format("unknown {} '{}'", noun, name),
                   format_suggestion(name, known_names));
}

InputError make_unknown_key_error(std::string_view key, const Location& location, std::string_view heading,
                                  std::span<const std::string> known_names) {
  std::string fix = format_suggestion(key, known_names);
  if (is_same_name(key, "fabric") || is_same_name(key, "fabrics")) {
    fix = std::format("choose fabrics with {} or {}, and define one as [fabric.NAME]",
                      refer_to_option("fabric"), refer_to_option("fabrics"));
  } else if (is_same_name(key, "comm_share") && heading.starts_with("[[job]]")) {
    fix = "for a fraction of the cluster's GPU-hours, write share; comm_share requires kind = \"comm-share\"";
  } else if (const auto headings = find_key_headings(key); !headings.empty()) {
    fix = std::format("'{}' belongs in {}", key, join_list(headings, "or"));
  } else if (is_same_name(key.substr(0, 5), "nccl_")) {
    fix = std::format("'{}' belongs in [nccl]", key);
  } else if (is_same_name(key, "dp")) {
    fix = "remove dp: it is derived as gpus / (tp x pp x cp)";
  }
  if (is_same_name(key, "model") && formats::contains_any(heading, {"\"comm-share\"", "\"trace\""}))
    fix = std::format(
        "this kind of job has no model. {} and {} change the kind of the scenario's job, so remove that job",
        refer_to_option("comm_share"), refer_to_option("trace"));
  return InputError(location, std::format("unknown key '{}' in {}", key, heading), fix);
}

void reject_unknown_keys(const Section& section, std::string_view heading,
                         std::span<const std::string> known_names) {
  for (const Setting& setting : section.settings) {
    if (std::ranges::none_of(known_names,
                             [&](const std::string& key) { return is_same_name(key, setting.key); })) {
      throw make_unknown_key_error(setting.key, setting.value.location, heading, known_names);
    }
  }
}

void reject_missing_keys(const Params& params, const Origins& origins, const Section& section,
                         std::string_view heading) {
  for (const Param& param : params.get_all_params()) {
    if (!param.is_required || origins.find_origin(param.name) != nullptr) continue;
    const auto* option = std::ranges::find_if(kKeysWithOptions, [&](const KeyWithOption& entry) {
      return entry.section_kind == section.kind && entry.key == param.name;
    });
    throw MissingKeyError(
        param.name, section.location, std::format("{} has no {}", heading, param.name),
        option == kKeysWithOptions.end()
            ? std::format("add the key {} ({}). {}", param.name, param.type_name, param.help_text)
            : std::format("add a line such as {} = {}, or pass {}", param.name, option->example_value,
                          refer_to_option(param.name)));
  }
}

}  // namespace fabricast::config
