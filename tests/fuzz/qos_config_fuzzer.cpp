#include "analysis/audit/audit.hpp"
#include "formats/text/text_file.hpp"
#include "report/audit/vendor_fixes.hpp"

namespace fabricast {
namespace {

/// Splits `input` into files at form feeds, and audits them as one network path.
void audit_fuzzed_files(const std::string& input) {
  std::vector<formats::QosFileText> files;
  for (std::size_t start = 0; start < input.size();) {
    const std::size_t end = std::min(input.size(), input.find('\f', start));
    files.push_back(
        {"file", formats::normalize_text(input.substr(start, end - start), "a configuration", {})});
    start = end + 1;
  }
  const audit::AuditResult result = audit::audit_path(formats::parse_qos_path(files));
  for (const audit::AuditFinding& finding : result.findings)
    ensure(!finding.location.source.file.empty() && !report::format_audit_fix(finding.fix).empty(),
           "a finding has a location and a fix");
  formats::derive_fabric_settings(*result.path, result.route);
}

}  // namespace
}  // namespace fabricast

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  fabricast::audit_fuzzed_files(std::string(data, data + size));
  return 0;
} catch (const fabricast::InputError&) {
  return 0;
}
