// Builds offers from [offer.NAME] and [pool.NAME], assigning every job to exactly one pool.
#pragma once

#include <vector>

#include "config/catalog.hpp"

namespace fabricast::config {

/// Builds every offer in `catalog`. The jobs and fabrics of `scenario` must be loaded.
std::vector<OfferSpec> build_offers(const Scenario& scenario, Catalog& catalog, Warnings& warnings);

/// True if a pool of `offer` sets `storage`. In that case every candidate includes storage, so that costs are
/// comparable.
bool has_storage_setting(const OfferSpec& offer);

/// Returns the indices of all copies of the job whose name or 1-based number in the scenario file is
/// `job_name`.
std::vector<std::size_t> find_job_indices(std::string_view job_name, const std::vector<JobSpec>& jobs,
                                          const Location& location);

}  // namespace fabricast::config
