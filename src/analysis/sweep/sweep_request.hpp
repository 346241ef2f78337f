// The inputs of a sweep, and its callbacks for serialization and file access.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/compare/compare.hpp"
#include "analysis/sweep/point_storage.hpp"
#include "config/scenario_loader.hpp"

namespace fabricast::sweep {

struct KeyVariation {
  /// True if the key advances with the preceding axis, false if it starts a new axis.
  bool is_linked = false;
  /// The key and its values, in the form "section.key=values".
  std::string assignment_text;
};

struct SweepRequest {
  config::ScenarioRequest scenario;
  std::vector<KeyVariation> key_variations;
  compare::CompareRequest compare_request;
  /// If true, distributes the points over the MPI ranks when mpirun or srun started more than one.
  bool use_mpi = true;
  /// Result of get_model_digest(), which must be equal on all ranks.
  std::string model_digest;
  /// The options that produced `scenario.overrides` and `compare_request`, as the user gave them, keyed by
  /// flag or by refer_to_option(). A journal with different values is rejected. If empty, the values are
  /// derived from those two members.
  std::map<std::string, std::string> option_values;
  /// Converts option references in each point's warnings and error message to the front end's syntax.
  OptionSpelling spell_option = refer_to_option;
};

struct SweepCallbacks {
  using Paths = std::vector<std::filesystem::path>;

  PointCodec codec;
  /// Optional. Called on rank 0 with the files that the sweep reads, before any point is loaded.
  std::function<void(const Paths& inputs)> on_inputs_read;
  /// Optional. Called on rank 0 once the request is validated.
  std::function<std::unique_ptr<PointJournal>(const SweepIdentity&, const Paths& inputs)> open_journal;
  /// Optional. Replaces compare_fabrics(), and must set SweepPoint::record. Called concurrently.
  std::function<SweepPoint(const config::SweepGrid&, int index, const Scenario&)> evaluate_point;
};

}  // namespace fabricast::sweep
