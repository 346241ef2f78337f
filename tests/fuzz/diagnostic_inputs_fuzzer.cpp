#include <cmath>

#include "formats/counters/diagnostic_inputs.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast {

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  const std::string text = formats::normalize_text(std::string(data, data + size), "evidence", {});
  // Split `text` at the first newline from its midpoint into two snapshot files.
  const std::size_t midpoint = std::min(text.size(), text.find('\n', text.size() / 2));
  const bool use_phase_names = size % 2 == 0;
  std::vector<formats::DiagnosticFile> texts{{use_phase_names ? "before" : "a", text.substr(0, midpoint)},
                                             {use_phase_names ? "after" : "b", text.substr(midpoint)}};
  if (size % 3 == 0) texts = {{"both", text}};
  Warnings warnings;
  for (const formats::PortCounterDeltas& port :
       formats::parse_diagnostic_inputs(texts, warnings).port_deltas) {
    ensure(port.port_count > 0 && !port.format_label().empty(), "a port has a label");
    for (const auto& [kind, delta] : port.deltas)
      ensure(delta.increase >= 0 && std::isfinite(delta.increase),
             "a counter delta is finite and not negative");
  }
  return 0;
} catch (const InputError&) {
  return 0;
}

}  // namespace fabricast
