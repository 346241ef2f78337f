// Enumerates every cable, port to port, for installers.
#pragma once

#include <functional>
#include <string>

#include "design/fabric_design.hpp"

namespace fabricast::design {

struct PlannedCableEnd {
  std::string device_name;
  std::string port_name;
  /// Row and rack numbers are 1-based.
  int row_number = 0;
  int rack_number = 0;
  /// Transceiver part name; empty for a cable with integrated connectors.
  std::string_view module_name;
};

/// One link of the cabling plan. The links of a twin-port or breakout cable share a cage at `upper_end`.
struct PlannedLink {
  PlannedCableEnd lower_end;
  PlannedCableEnd upper_end;
  Rate rate;
  Medium medium = Medium::Transceivers;
  Length length;
  /// Part name of the cable or fibre.
  std::string_view part_name;
};

/// Visits the links plane by plane, from the servers upward. Throws InputError at `location` if the network
/// has no rack layout.
void visit_planned_links(const Scenario& scenario, const Fabric& fabric, const DesignResult& design,
                         const Location& location, const std::function<void(const PlannedLink&)>& visit);

}  // namespace fabricast::design
