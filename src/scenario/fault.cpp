#include "scenario/fault.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, FaultSpec& fault) {
  constexpr Range kStartRange(Duration(), seconds(3600));
  constexpr Range kDurationRange(nanoseconds(1), seconds(3600));
  params.add_required("kind", fault.kind, "Type of fault");
  params.add("where", fault.target_name,
             "Location: a link (leaf0:spine1), switch (spine1), NIC (nic3), GPU (gpu17) or server (node2). A "
             "link fault also accepts a switch, for all of its links, or nics, for the NIC links. Default: "
             "random, from the seed");
  params.add(
      "count", fault.target_count,
      "Number of locations selected at random from those that match where; default: 1 if where is not set",
      {1, 1e5});
  params.add("at", fault.start_time,
             "Start time; default: before the simulation, so routing has already converged", kStartRange);
  params.add("within", fault.start_window, "Makes the start time random, uniform between at and at + within",
             kDurationRange);
  params.add("duration", fault.duration,
             "Duration of the fault, or of each outage of a flapping link; default: permanent",
             kDurationRange);
  params.add("period", fault.flap_period,
             "For flapping: time from the start of one outage to the start of the next", kDurationRange);
  params.add("times", fault.flap_count, "For flapping: number of outages", {1, 1000});
  params.add("every", fault.recurrence_interval,
             "Time between occurrences of a fault that has at, within or duration; `compare` uses it to "
             "price the recovery (default assumed)",
             {seconds(1), seconds(100 * 86400)});
  params.add("rate", fault.degraded_rate,
             "For slow-link: the degraded link rate, as an alternative to slowdown",
             {gigabits_per_second(0.1), gigabits_per_second(6400)});
  params.add("slowdown", fault.slowdown,
             "For slow-link, slow-gpu and slow-node: factor by which transfer or compute time increases",
             {1, 1000});
  params.add("bit_error_rate", fault.bit_error_rate, "For bit-errors: the post-FEC bit error rate (BER)",
             {1e-18, 1e-5});
}

}  // namespace fabricast::inline scenario
