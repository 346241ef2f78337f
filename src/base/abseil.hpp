// Includes the Abseil headers that the project uses, with -Wcpp suppressed.
#pragma once

// Debian 12's Abseil includes <ciso646>, which C++20 removed and libstdc++ reports with #warning.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcpp"
#include <absl/base/options.h>
#pragma GCC diagnostic pop

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/strings/str_replace.h>
