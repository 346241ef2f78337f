#pragma once

#include "analysis/tune/tune.hpp"
#include "formats/qos/qos_files.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

/// Returns the output files for a fabric without a RocePlan: the NCCL environment, if applicable, and the
/// scenario fragment.
std::vector<formats::QosFileText> make_generic_tuned_files(const tune::TuneResult& result,
                                                           std::string_view name);

/// Summarizes `result.validations`: whether tuning gave a significant gain, a gain only on the scaled-down
/// job, or no gain.
CodedMessage describe_summary(const tune::TuneResult& result);

/// Formats `result` as text. The last element of `files` is the scenario fragment. `directory` is the output
/// directory of `files`, or empty if they were not written.
std::string format_text_report(const Scenario& scenario, const tune::TuneResult& result,
                               std::span<const formats::QosFileText> files, const std::string& directory);
std::string format_json_report(const tune::TuneResult& result, std::span<const formats::QosFileText> files,
                               const Warnings& warnings);

}  // namespace fabricast::report
