// Message text and stable codes for a diagnosis. The returned text has no final period, except where a
// function is documented to return full sentences.
#pragma once

#include <string>
#include <string_view>

#include "analysis/diagnose/diagnose.hpp"
#include "report/common/coded_message.hpp"

namespace fabricast::report {

CodedMessage describe_symptom(const diagnose::Symptom& symptom);

/// Returns the display name of `cause`. Example: "hash collisions".
std::string_view get_cause_label(diagnose::RootCause cause);
/// Returns the inspection and repair steps for `cause`, as full sentences.
std::string_view get_remediation(diagnose::RootCause cause);
/// Describes the fault and severity of `ranked.hypothesis`. Example: "one NIC at 200 Gb/s".
std::string describe_fault_severity(const diagnose::RankedCause& ranked, const Server& server);
CodedMessage describe_exclusion(diagnose::ExclusionReason reason);
CodedMessage describe_caveat(const diagnose::DiagnosisCaveat& caveat);
/// Describes `note` as a full sentence, prefixed with `note.location` if that is set.
CodedMessage describe_diagnosis_note(const diagnose::DiagnosisNote& note);

CodedMessage describe_measurement_purpose(const diagnose::NextMeasurement& measurement);
std::string format_measurement_command(const diagnose::NextMeasurement& measurement, const Server& server);
std::string describe_expected_result(diagnose::MeasurementKind kind,
                                     const diagnose::NextMeasurement::Expectation& expectation);

}  // namespace fabricast::report
