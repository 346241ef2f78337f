#include "config/offer_loader.hpp"

#include <algorithm>
#include <format>

#include "base/strings.hpp"
#include "config/fabric_loader.hpp"
#include "config/offer_quote.hpp"

namespace fabricast::config {
namespace {

/// Copies the network keys of `offer` that `pool` does not set.
void inherit_network_overrides(PoolSpec& pool, const OfferSpec& offer) {
  const auto inherit_key = [&](std::string_view key, auto NetworkOverrides::* field) {
    const Origin* origin = offer.origins.find_origin(key);
    if (origin == nullptr || pool.origins.find_origin(key) != nullptr) return;
    pool.network.*field = offer.network.*field;
    pool.origins.set_origin(key, *origin);
  };
  inherit_key("topology", &NetworkOverrides::topology);
  inherit_key("oversubscription", &NetworkOverrides::oversubscription);
  inherit_key("storage", &NetworkOverrides::storage);
  inherit_key("planes", &NetworkOverrides::planes);
}

void build_offer_pools(OfferSpec& offer, const Scenario& scenario, Catalog& catalog, Warnings& warnings) {
  std::vector<std::string> pool_by_job(scenario.jobs.size());
  for (const std::string& name : offer.pool_names) {
    PoolSpec& pool =
        offer.pools.emplace_back(catalog.get_entry<PoolSpec>({name, offer.origins.get_location("pools")}));
    const Location location = pool.origins.get_location("jobs");
    if (pool.job_names.empty())
      throw InputError(location, std::format("pool '{}' runs no job", pool.name), "list the jobs by name");
    for (const std::string& job_name : pool.job_names) {
      for (const std::size_t job : find_job_indices(trim_whitespace(job_name), scenario.jobs, location)) {
        if (!pool_by_job[job].empty()) {
          throw InputError(location,
                           std::format("in offer '{}', job '{}' is already in pool '{}'", offer.name,
                                       job_name, pool_by_job[job]),
                           "put each job in one pool; to run it in two, write it as two jobs");
        }
        pool_by_job[job] = pool.name;
        pool.job_indices.push_back(job);
      }
    }
    std::ranges::sort(pool.job_indices);
    inherit_network_overrides(pool, offer);
    resolve_quote(pool.network.quote, catalog.merge_layers("pool", {name}), scenario.prices, catalog,
                  warnings);
  }
  for (const char* key : {"price", "quote", "yearly_fee", "rent", "nic", "switch"}) {
    if (offer.pools.empty() || !offer.origins.is_user_specified(key)) continue;
    throw InputError(
        offer.origins.get_location(key),
        std::format("offer '{}' has several networks, but {} applies to a single network", offer.name, key),
        "put every job in a pool, and set the key in each [pool.NAME]");
  }
  resolve_quote(offer.network.quote, catalog.merge_layers("offer", {offer.name}), scenario.prices, catalog,
                warnings);

  PoolSpec default_pool{{"", "", offer.origins}, offer.network};
  for (std::size_t job = 0; job < pool_by_job.size(); ++job) {
    if (pool_by_job[job].empty()) default_pool.job_indices.push_back(job);
  }
  if (default_pool.job_indices.empty() && !offer.pools.empty()) {
    if (!offer.network.fabric.empty())
      warnings.add(offer.origins.get_location("fabric"),
                   "fabric has no effect: every job is in one of the offer's pools");
    return;
  }
  if (offer.network.fabric.empty()) {
    throw InputError(offer.origins.get_location("fabric"),
                     std::format("offer '{}' has no fabric{}", offer.name,
                                 offer.pools.empty() ? "" : " for the jobs outside its pools"),
                     "add a line such as fabric = \"roce\"");
  }
  offer.pools.push_back(std::move(default_pool));
}

}  // namespace

std::vector<std::size_t> find_job_indices(std::string_view job_name, const std::vector<JobSpec>& jobs,
                                          const Location& location) {
  std::vector<std::string> known_names;
  std::vector<std::size_t> name_matches;
  std::vector<std::size_t> number_matches;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const std::string& full_name = jobs[job].name;
    const std::string name = jobs[job].copy_count > 1 ? full_name.substr(0, full_name.rfind(' ')) : full_name;
    if (jobs[job].copy_index == 0)
      known_names.push_back(name.empty() ? std::to_string(known_names.size() + 1) : name);
    if (is_same_name(known_names.back(), job_name)) name_matches.push_back(job);
    if (job_name == std::to_string(known_names.size())) number_matches.push_back(job);
  }
  if (name_matches.empty() && number_matches.empty()) {
    throw InputError(
        location, std::format("there is no job '{}'", job_name),
        known_names.empty() ? "add a [[job]] with that name" : format_suggestion(job_name, known_names));
  }
  return name_matches.empty() ? number_matches : name_matches;
}

std::vector<OfferSpec> build_offers(const Scenario& scenario, Catalog& catalog, Warnings& warnings) {
  std::vector<OfferSpec> offers;
  for (const std::string& name : catalog.list_names("offer")) {
    OfferSpec& offer = offers.emplace_back(catalog.get_entry<OfferSpec>({name}));
    if (catalog.has_entry("fabric", name)) {
      throw InputError(
          offer.origins.get_location("name"), std::format("offer '{}' has the name of a fabric", name),
          std::format("rename the offer, so that the name is unambiguous in {}", refer_to_option("fabrics")));
    }
    build_offer_pools(offer, scenario, catalog, warnings);
    for (PoolSpec& pool : offer.pools) {
      pool.network.fabric =
          catalog.merge_layers("fabric", {pool.network.fabric, pool.origins.get_location("fabric")}).name;
      pool.fabric = std::make_shared<const Fabric>(build_pool_fabric(pool, scenario, catalog));
    }
  }
  return offers;
}

bool has_storage_setting(const OfferSpec& offer) {
  return std::ranges::any_of(offer.pools,
                             [](const PoolSpec& pool) { return pool.network.storage.has_value(); });
}

}  // namespace fabricast::config
