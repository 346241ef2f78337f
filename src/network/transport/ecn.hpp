// ECN marking probability by queue length, as in figure 5 of the DCQCN paper (Zhu et al., SIGCOMM 2015).
#pragma once

#include "base/random.hpp"
#include "base/units.hpp"

namespace fabricast::network {

struct EcnCurve {
  Bytes min_threshold;
  Bytes max_threshold;
  double max_probability = 1;

  bool should_mark(Bytes queue_length, Random& random) const {
    if (queue_length <= min_threshold) return false;
    return queue_length > max_threshold ||
           random.sample_uniform() * (max_threshold - min_threshold).to_double() <
               max_probability * (queue_length - min_threshold).to_double();
  }
};

}  // namespace fabricast::network
