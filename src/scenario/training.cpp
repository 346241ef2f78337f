#include "scenario/training.hpp"

namespace fabricast::inline scenario {

void declare_params(Params& params, SoftwareStack& stack) {
  constexpr Range kEfficiencyRange(0.05, 1.5);
  params.add("flash_attention", stack.flash_attention,
             "Attention is one fused kernel that does not store the score matrix (FlashAttention)");
  params.add("scatter_pipeline_sends", stack.scatter_pipeline_sends,
             "Without sequence parallelism, each TP rank sends only its slice of the activations to the next "
             "stage (scatter/gather optimization)");
  params.add("gradient_size", stack.gradient_element_size,
             "Size of one gradient element as stored and reduced", {Bytes(1), Bytes(4)});
  params.add("bucket_parameters", stack.min_parameters_per_bucket,
             "Minimum parameters per gradient bucket for overlapped reduction; at least one million per "
             "data-parallel replica are used",
             {1, 2e9});
  params.add("sharding", stack.sharding,
             "Sharding strategies that a job selects from; the earlier one wins a tie");
  params.add("schedule", stack.schedule,
             "Pipeline schedules that a job selects from; the earlier one wins a tie");
  params.add("overlap", stack.overlap, "Default for a job's overlap");
  params.add("expert_kernel", stack.expert_kernel, "Default for a job's expert_kernel");
  params.add("fp8_transfers", stack.fp8_transfers,
             "With FP8 precision, MoE dispatch and ZeRO-3 weight all-gathers also use 8 bits");
  params.add("selective_share", stack.selective_recompute_fraction,
             "Fraction of each layer's non-attention compute that selective recomputation repeats; 0 "
             "recomputes attention only",
             {0, 1});
  params.add(
      "matmul_efficiency", stack.matmul_efficiency,
      "Sustained throughput of a large 16-bit matmul in training, as a fraction of the GPU's bf16_matmul",
      kEfficiencyRange);
  params.add("fp8_efficiency", stack.fp8_efficiency,
             "Sustained throughput of a large FP8 matmul, as a fraction of the GPU's fp8_matmul",
             kEfficiencyRange);
  params.add("attention_efficiency", stack.attention_efficiency,
             "Sustained throughput of fused attention, as a fraction of the GPU's bf16_matmul",
             kEfficiencyRange);
  params.add("expert_efficiency", stack.expert_efficiency,
             "Throughput of the experts' grouped matmuls, as a fraction of a dense matmul's",
             kEfficiencyRange);
  params.add("memory_efficiency", stack.memory_efficiency,
             "Fraction of the GPU's memory bandwidth that element-wise kernels reach", kEfficiencyRange);
  params.add("overlap_cost", stack.overlap_memory_traffic_ratio,
             "Memory bandwidth that overlapped communication takes from compute, in bytes per byte sent",
             {0, 100});
  params.add("overlap_drag", stack.overlap_slowdown,
             "Fractional increase of compute time while communication kernels run concurrently", {0, 2});
  params.add("speed_spread", stack.gpu_speed_variation,
             "Relative standard deviation of compute speed across GPUs; the slowest GPU (straggler) "
             "determines the step time",
             {0, 0.2});
  params.add("expert_spread", stack.expert_spread, "Default for a serving job's expert_spread", {0, 4});
  params.add("kernel_gap", stack.kernel_gap, "Fixed time per kernel for launch, ramp-up and drain",
             {Duration(0), microseconds(1000)});
  params.add("routing_overhead", stack.routing_overhead,
             "Fixed time per MoE layer and pass for the router's kernels and the host synchronization on "
             "token counts",
             {Duration(0), seconds(1)});
  params.add("expert_overhead", stack.expert_overhead,
             "Matmul launch time per local expert, MoE layer and pass", {Duration(0), seconds(1)});
  params.add("step_overhead", stack.step_overhead,
             "Host time per step for data loading, gradient norm and logging", {Duration(0), seconds(100)});
}

void declare_params(Params& params, TrainingSpec& training) {
  constexpr Range kDegreeRange(1, 4096);
  params.add_required(
      "model", training.model_name,
      "A catalog model name, the path of a Hugging Face config.json, or a table of [model] keys");
  params.add("stack", training.stack_name, "Software stack, by catalog name");
  params.add("seq_len", training.seq_len,
             "Sequence length in tokens; default: 8192, or the model's max_seq_len if lower", {1, 1 << 24});
  params.add("global_batch", training.global_batch,
             "Global batch size, in sequences per step; default: a typical value for the GPU count",
             {1, 1 << 24});
  params.add("micro_batch", training.micro_batch,
             "Micro-batch size, in sequences per forward pass on one GPU; default: automatic", {1, 1 << 16});
  params.add("tp", training.tp, "Tensor-parallel (TP) degree; default: automatic", kDegreeRange);
  params.add("pp", training.pp,
             "Pipeline-parallel (PP) degree; stages may have unequal layer counts; default: automatic",
             kDegreeRange);
  params.add("vpp", training.vpp,
             "Virtual pipeline degree: model chunks per stage, interleaved if above 1; default: automatic",
             kDegreeRange);
  params.add("cp", training.cp,
             "Context-parallel (CP) degree; default: 1 if tp and pp are set, otherwise automatic",
             kDegreeRange);
  params.add("ep", training.ep,
             "Expert-parallel (EP) degree, over the GPUs of one pipeline stage; default: automatic",
             kDegreeRange);
  params.add("etp", training.etp, "Tensor-parallel degree of the experts: 1 or tp; default: automatic",
             kDegreeRange);
  params.add("schedule", training.schedule,
             "Pipeline schedule; default: selected from the stack's schedules");
  params.add("sharding", training.sharding,
             "ZeRO/FSDP sharding over data-parallel ranks: optimizer state (zero1), also gradients (zero2), "
             "or also weights (zero3); hybrid is zero3 within groups of shard_gpus; default: selected from "
             "the stack's strategies");
  params.add(
      "shard_gpus", training.shard_gpus,
      "With hybrid sharding (HSDP): number of GPUs that hold one replica of a stage; default: automatic",
      {1, 1 << 20});
  params.add("prefetch", training.prefetch_layer_count,
             "Number of layers whose sharded weights are all-gathered before they are needed", {0, 64});
  params.add("recompute", training.recompute,
             "Activation recomputation in the backward pass: of attention (selective) or of entire layers "
             "(full); default: automatic");
  params.add("recompute_share", training.recompute_fraction,
             "Fraction of the layers that full recomputation covers; default: 1 if recompute is set, "
             "otherwise automatic",
             {0.01, 1});
  params.add("sequence_parallel", training.sequence_parallel,
             "Sequence parallelism: also split the operations between matmuls over the TP ranks; default: "
             "true if tp is above 1");
  params.add("precision", training.precision, "Number format of the layers' matmuls");
  params.add("overlap", training.overlap,
             "Parallelism dimensions whose communication overlaps with compute; default: the stack's");
  params.add("expert_kernel", training.expert_kernel,
             "MoE dispatch and combine kernel; default: the stack's");
  params.add("expert_spread", training.expert_spread,
             "Expert load imbalance, as standard deviation over mean; 0 is balanced", {0, 4});
  params.add("lora_rank", training.lora_rank,
             "LoRA rank. Above 0, the base weights are frozen and only the adapters are trained", {0, 4096});
  params.add("lora_targets", training.lora_targets,
             "Weight matrices that have a LoRA adapter; routed experts never have one");
}

}  // namespace fabricast::inline scenario
