// The record of a sweep point: one line of JSON with the swept values and the complete output of `compare`.
#pragma once

#include "analysis/sweep/point_storage.hpp"

namespace fabricast::report {

sweep::PointCodec make_point_codec();

}  // namespace fabricast::report
