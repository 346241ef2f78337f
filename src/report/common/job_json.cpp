#include "report/common/job_json.hpp"

#include "report/common/serving_report.hpp"

namespace fabricast::report {
namespace {

Json make_training_json(const sim::TrainingMetrics& training) {
  const workload::ParallelismConfig& parallelism = training.parallelism;
  return {{"model", training.model_name},
          {"parameters", training.parameter_count},
          {"tokens_per_s", training.tokens_per_second},
          {"mfu", training.mfu},
          {"memory_per_gpu_bytes", training.memory_per_gpu.count()},
          {"layout",
           {{"seq_len", parallelism.seq_len},
            {"global_batch", parallelism.global_batch},
            {"micro_batch", parallelism.micro_batch},
            {"tp", parallelism.tp},
            {"cp", parallelism.cp},
            {"pp", parallelism.pp},
            {"vpp", parallelism.vpp},
            {"dp", parallelism.dp},
            {"ep", parallelism.ep},
            {"etp", parallelism.etp},
            {"expert_kernel", parallelism.ep > 1 ? Json(get_enum_name(parallelism.routing.kernel)) : Json()},
            {"schedule", get_enum_name(parallelism.schedule)},
            {"sharding", get_enum_name(parallelism.sharding)},
            {"shard_gpus", parallelism.sharding == Sharding::Hybrid ? Json(parallelism.shard_gpus) : Json()},
            {"lora_rank", parallelism.lora_rank},
            {"recompute", get_enum_name(parallelism.recompute)},
            {"recompute_share", parallelism.recompute_share},
            {"sequence_parallel", parallelism.sequence_parallel},
            {"precision", get_enum_name(parallelism.precision)},
            {"overlap", to_json_array(parallelism.overlap, get_enum_name<Overlap>)},
            {"chosen", training.auto_selected_keys}}}};
}

Json make_replay_json(const workload::ReplayMetadata& replay) {
  return {
      {"steps", replay.step_count},
      {"recorded_step_s", replay.recorded_step_time ? Json(to_seconds(*replay.recorded_step_time)) : Json()},
      {"as_recorded", replay.matches_recorded_hardware},
      {"assumptions", replay.assumptions}};
}

}  // namespace

Json make_job_json(const simulate::JobResult& job) {
  Json json{{"name", job.name},
            {"kind", get_enum_name(job.kind)},
            {"gpus", job.gpu_count},
            {"time_s", to_seconds(job.time)},
            {"exposed_comm_s", to_seconds(job.exposed_comm_time)},
            {"exposed_fabric_s", to_seconds(job.exposed_fabric_time)},
            {"uses_fabric", job.uses_fabric}};
  if (job.find_training()) json.update(make_training_json(*job.find_training()));
  if (job.find_serving()) json.update(make_serving_json(job));
  if (job.find_replay()) json.update(make_replay_json(*job.find_replay()));
  if (job.find_traffic()) {
    json["flows"] = {{"count", job.find_traffic()->fct_summary.flow_count},
                     {"fct_median_s", to_seconds(job.find_traffic()->fct_summary.median)},
                     {"fct_p99_s", to_seconds(job.find_traffic()->fct_summary.p99)},
                     {"fct_p999_s", to_seconds(job.find_traffic()->fct_summary.p999)},
                     {"fct_max_s", to_seconds(job.find_traffic()->fct_summary.max)}};
  }
  for (const engine::CommunicatorSetTotals& communicator_set : job.communicator_sets) {
    if (communicator_set.crosses_fabric)
      json["transfer_by_dimension_s"][communicator_set.purpose] = to_seconds(communicator_set.busy_time);
  }
  return json;
}

Json make_host_cpu_json(const simulate::HostCpuUsage& cpu) {
  return {{"cores_per_server", cpu.get_total_cores()},
          {"polling_cores", cpu.polling_cores},
          {"kernel_cores", cpu.kernel_cores}};
}

Json make_slowdown_json(Duration time, Duration healthy_time) {
  return {{"healthy_time_s", to_seconds(healthy_time)},
          {"slowdown", sim::compute_slowdown(time, healthy_time)}};
}

}  // namespace fabricast::report
