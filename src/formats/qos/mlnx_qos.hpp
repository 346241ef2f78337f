// Reads NVIDIA mlnx_qos output for one or more NICs, or the mlnx_qos commands that configure them.
#pragma once

#include "formats/qos/qos_device.hpp"

namespace fabricast::formats {

bool is_mlnx_qos_text(std::string_view text);
QosDevice read_mlnx_qos(std::string_view text, const std::string& file);

}  // namespace fabricast::formats
