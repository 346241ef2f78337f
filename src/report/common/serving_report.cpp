#include "report/common/serving_report.hpp"

#include <format>

#include "base/quantity_format.hpp"
#include "base/strings.hpp"
#include "report/common/text_table.hpp"

namespace fabricast::report {
namespace {

std::string format_serving_rate(double per_second) {
  return per_second < 100 ? std::format("{:.3g}", per_second) : format_integer(std::llround(per_second));
}

std::string describe_pool_replicas(const workload::PoolResult& pool, bool is_moe) {
  const workload::PoolLayout& parallelism = pool.layout;
  return std::format("{}: {} of tp {}, pp {}{}{}; {} of weights and {} for the KV cache on each GPU",
                     get_enum_name(parallelism.role), format_count(parallelism.replica_count, "replica"),
                     parallelism.tp, parallelism.pp, is_moe ? std::format(", ep {}", parallelism.ep) : "",
                     parallelism.role == workload::PoolRole::Decode
                         ? ""
                         : std::format(", batch_tokens {}", parallelism.batch_tokens),
                     format_binary_size(pool.weight_bytes), format_binary_size(pool.kv_capacity));
}

std::string_view describe_serving_limit(workload::ServingLimit limit) {
  constexpr std::array<std::string_view, 3> kDescriptions{"the time to first token",
                                                          "the time per output token", "the peak throughput"};
  return kDescriptions[static_cast<std::size_t>(limit)];
}

std::string describe_latency_target_result(const workload::ServingResult& result, const ServingSpec& spec) {
  if (!result.has_capacity()) {
    const bool is_ttft_limited = result.limit == workload::ServingLimit::FirstToken;
    return std::format(
        "No rate meets the target: even on idle GPUs {} is above {}. Raise {}, or try a wider tp{}.",
        describe_serving_limit(result.limit),
        format_quantity(is_ttft_limited ? spec.ttft_target : spec.tpot_target),
        is_ttft_limited ? "ttft_target" : "tpot_target", spec.precision != Precision::Fp8 ? " or fp8" : "");
  }
  const std::string max_rate_text = std::format("{} requests a second, where {} sets the limit",
                                                format_serving_rate(result.requests_per_second_within_target),
                                                describe_serving_limit(result.limit));
  if (result.overloaded) {
    return "Requests come faster than they can be served: the queue, and with it the time to first token, "
           "grows for "
           "as long as that lasts. The target holds up to " +
           max_rate_text + ".";
  }
  return (result.meets_target ? "The target holds up to "
                              : "This rate misses the target, which holds up to ") +
         max_rate_text + ".";
}

Json make_serving_pool_json(const workload::PoolResult& pool) {
  const workload::PoolLayout& parallelism = pool.layout;
  return {
      {"role", parallelism.role == workload::PoolRole::Combined ? "both" : get_enum_name(parallelism.role)},
      {"gpus", parallelism.get_gpu_count()},
      {"replicas", parallelism.replica_count},
      {"tp", parallelism.tp},
      {"pp", parallelism.pp},
      {"ep", parallelism.ep},
      {"batch_tokens", parallelism.batch_tokens},
      {"peak_tokens_per_s", pool.peak_tokens_per_second},
      {"mean_batch", pool.mean_batch_size},
      {"mean_iteration_s", to_seconds(pool.iteration_time)},
      {"weights_per_gpu_bytes", pool.weight_bytes.count()},
      {"kv_room_per_gpu_bytes", pool.kv_capacity.count()}};
}

}  // namespace

std::string describe_serving_job(const simulate::JobResult& job) {
  const ServingSpec& spec = job.find_serving()->spec;
  return std::format(
      "serving {} ({:.3g}B parameters, {}), with prompts of {} and answers of {} tokens in the mean,",
      spec.model.name, static_cast<double>(spec.model.count_parameters()) / 1e9,
      get_enum_name(spec.precision), format_integer(spec.input_tokens), format_integer(spec.output_tokens));
}

std::string format_serving_parallelism(const simulate::JobResult& job) {
  const ServingSpec& spec = job.find_serving()->spec;
  std::string text =
      format_paragraph(std::format("{} to the first token and {} for each further one, at p{:g}",
                                   format_quantity(spec.ttft_target), format_quantity(spec.tpot_target),
                                   spec.target_percentile),
                       "Target   ");
  for (const workload::PoolResult& pool : job.find_serving()->pools)
    text += format_paragraph(describe_pool_replicas(pool, spec.model.experts > 0),
                             &pool == job.find_serving()->pools.data() ? "Layout   " : "         ");
  return text;
}

std::string format_served_token_rate(const workload::ServingResult& result) {
  return result.has_capacity() ? format_serving_rate(result.tokens_per_second_within_target) : "none";
}

std::string format_serving_result(const simulate::JobResult& job) {
  const workload::ServingResult& result = *job.find_serving();
  const auto format_latency = [](const workload::LatencyPercentiles& times) {
    return std::format("p50 {}, p99 {}", format_quantity(times.p50), format_quantity(times.p99));
  };
  const auto format_token_rate = [&](double rate) {
    return std::format("{} ({} for each GPU)", format_serving_rate(rate),
                       format_serving_rate(rate / job.gpu_count));
  };
  std::vector<TextRow> rows{
      {"output tokens per second, within the target",
       result.has_capacity() ? format_token_rate(result.tokens_per_second_within_target) : "none"},
      {"  at any latency", format_token_rate(result.peak_tokens_per_second)}};
  if (result.has_capacity()) {
    rows.push_back({"  lost to communication", format_percent(job.exposed_comm_time / job.time)});
    rows.push_back({"  lost to the fabric", format_percent(job.exposed_fabric_time / job.time)});
  }
  rows.push_back(
      {result.requests_per_second > 0
           ? std::format("at {} requests a second", format_serving_rate(result.requests_per_second))
           : "on idle GPUs"});
  if (job.find_serving()->spec.request_rate)
    rows.push_back({"  output tokens per second", format_serving_rate(result.tokens_per_second)});
  rows.push_back(
      {"  time to first token", result.overloaded ? "grows without bound" : format_latency(result.ttft)});
  rows.push_back({"  time per output token", format_latency(result.tpot)});
  for (const workload::PoolResult& pool : result.pools) {
    rows.push_back(
        {std::format("  mean {}iteration",
                     result.pools.size() > 1 ? std::string(get_enum_name(pool.layout.role)) + " " : ""),
         std::format("{}, with {} requests in a tp group", format_quantity(pool.iteration_time),
                     format_serving_rate(pool.mean_batch_size))});
  }
  if (result.pools.size() > 1)
    rows.push_back(
        {"  mean KV-cache transfer", std::format("{} in {}", format_quantity(result.kv_transfer_size),
                                                 format_quantity(result.kv_transfer_time))});
  std::string text = format_table(rows, "ll", "  ") +
                     format_paragraph(describe_latency_target_result(result, job.find_serving()->spec), "  ");
  if (result.drained_replica_count > 0) {
    text += format_paragraph(
        std::format("The layout leaves out {} that would slow the rest. That takes a router which "
                    "sends no requests to a lagging replica; one that deals them out in turn "
                    "would serve less.",
                    format_count(result.drained_replica_count, "replica")),
        "  ");
  }
  if (result.avoids_fabric)
    text += format_paragraph("On this fabric a layout that sends more across it would serve less.", "  ");
  return text;
}

Json make_serving_json(const simulate::JobResult& job) {
  const workload::ServingResult& result = *job.find_serving();
  const ServingSpec& spec = job.find_serving()->spec;
  Json json{{"model", spec.model.name},
            {"parameters", spec.model.count_parameters()},
            {"tokens_per_s", result.tokens_per_second},
            {"requests_per_s", result.requests_per_second},
            {"ttft_p50_s", to_seconds(result.ttft.p50)},
            {"ttft_p99_s", to_seconds(result.ttft.p99)},
            {"tpot_p50_s", to_seconds(result.tpot.p50)},
            {"tpot_p99_s", to_seconds(result.tpot.p99)},
            {"meets_target", result.meets_target},
            {"overloaded", result.overloaded},
            {"tokens_per_s_within_target", result.tokens_per_second_within_target},
            {"requests_per_s_within_target", result.requests_per_second_within_target},
            {"limit", get_enum_name(result.limit)},
            {"peak_tokens_per_s", result.peak_tokens_per_second},
            {"drained_replicas", result.drained_replica_count},
            {"pools", to_json_array(result.pools, make_serving_pool_json)}};
  if (result.pools.size() > 1) {
    json["kv_transfer_bytes"] = result.kv_transfer_size.count();
    json["kv_transfer_s"] = to_seconds(result.kv_transfer_time);
  }
  return json;
}

}  // namespace fabricast::report
