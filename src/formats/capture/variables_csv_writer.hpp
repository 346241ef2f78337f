#pragma once

#include "engine/core/observer.hpp"
#include "formats/text/output_file.hpp"

namespace fabricast::formats {

/// Streams one CSV row per traced value of a congestion control variable.
class VariablesCsvWriter final : public engine::Observer {
 public:
  explicit VariablesCsvWriter(OutputFile& file) : file_(file) {}

  void on_start(const network::Topology& topology) override;
  void on_value(const engine::TracedValue& value) override;
  std::int64_t get_row_count() const { return row_count_; }

 private:
  OutputFile& file_;
  const network::Topology* topology_ = nullptr;
  std::int64_t row_count_ = 0;
};

}  // namespace fabricast::formats
