#pragma once

#include "formats/qos/qos_files.hpp"
#include "formats/text/text_file.hpp"

namespace fabricast {

/// Returns the file `name` in examples/roce, with the first occurrence of `from` replaced by `to`.
inline formats::QosFileText load_roce_example(const std::string& name, std::string_view from = {},
                                              std::string_view to = {}) {
  std::string text =
      formats::read_text_file(FABRICAST_SOURCE_DIR "/examples/roce/" + name, "an example", mebibytes(1));
  ensure(text.contains(from), "the example has the text to replace");
  return {name, text.replace(text.find(from), from.size(), to)};
}

}  // namespace fabricast
