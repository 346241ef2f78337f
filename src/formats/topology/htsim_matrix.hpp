// Reader for htsim connection matrices (.cm): flows with start times and triggers.
#pragma once

#include "formats/text/tokenizer.hpp"
#include "scenario/flow_list.hpp"

namespace fabricast::formats {

/// Parses an htsim connection matrix. `reader` must be positioned on the file's first line.
FlowList read_htsim_matrix(TokenReader& reader, Warnings& warnings);

}  // namespace fabricast::formats
