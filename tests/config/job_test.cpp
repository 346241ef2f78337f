#include "support/scenario_loader_fixture.hpp"

namespace fabricast::config {
namespace {

const TrainingSpec& get_training_spec(const Scenario& scenario, int job_index = 0) {
  return std::get<TrainingSpec>(scenario.jobs.at(job_index).workload);
}

constexpr const char* kThreeJobsToml = R"(
[[job]]
model = "llama-3.1-8b"
[[job]]
model = "qwen3-32b"
[[job]]
kind = "collective"
op = "alltoall"
size = "1MiB"
)";

constexpr const char* kInlineModelJobToml =
    "[job]\nmodel = { layers = 2, hidden = 64, ffn = 256, heads = 4, vocab = 100 }\n";

TEST_F(ScenarioLoaderTest, FlagCreatesJobIfNoneExists) {
  const Scenario scenario = load_with_cluster("", {"job.model=llama-3.1-70b", "job.overlap=dp,tp"});
  EXPECT_EQ(get_training_spec(scenario).model.layers, 80);
  EXPECT_EQ(get_training_spec(scenario).stack.name, "megatron-core");
  EXPECT_EQ(get_training_spec(scenario).overlap, (std::vector{Overlap::Dp, Overlap::Tp}));
  EXPECT_EQ(load_with_cluster("", {"job.size=1MB", "job.pattern=incast", "job.kind=traffic"}).jobs.at(0).kind,
            JobKind::Traffic);
  EXPECT_THAT(get_load_error("", {"job.tp=2"}), HasSubstrings("has no model", refer_to_option("model")));
}

TEST_F(ScenarioLoaderTest, FlagAppliesToEveryJobThatDeclaresKey) {
  const Scenario scenario = load_with_cluster(kThreeJobsToml, {"job.2.tp=4", "job.tp=2", "job.size=2MiB"});
  EXPECT_EQ(get_training_spec(scenario, 0).tp, 2);
  EXPECT_EQ(get_training_spec(scenario, 1).tp, 4);
  EXPECT_EQ(std::get<CollectiveSpec>(scenario.jobs[2].workload).size, mebibytes(2));
  EXPECT_THAT(get_load_error(kThreeJobsToml, {"job.senders=2"}),
              HasSubstrings("--set job.senders=2", "kind = \"traffic\""));
  EXPECT_THAT(get_load_error(kThreeJobsToml, {"job.3.tp=2"}), HasSubstrings("kind = \"training\""));
  EXPECT_THAT(get_load_error(kThreeJobsToml, {"job.4.tp=2"}), HasSubstrings("no job 4"));
}

TEST_F(ScenarioLoaderTest, RejectsInvalidJobs) {
  EXPECT_THAT(get_load_error("[[job]]\nglobal_bach = 8"),
              HasSubstrings("s.toml:5", "'global_bach'", "'global_batch'"));
  EXPECT_THAT(get_load_error("[[job]]\nop = 'reduce'"),
              HasSubstrings("belongs in [[job]] with kind = \"collective\""));
  EXPECT_THAT(get_load_error("[[job]]\ndp = 8"), HasSubstrings("gpus / (tp x pp x cp)"));
  EXPECT_THAT(get_load_error("[[job]]\nkind = 'collective'\nop = 'reduce'"),
              HasSubstrings("s.toml:4", "has no size"));
  EXPECT_THAT(get_load_error(kThreeJobsToml, {"job.1.gpus=63"}), HasSubstrings("at least 65 GPUs", "has 64"));
}

TEST_F(ScenarioLoaderTest, AcceptsInlineModelTable) {
  EXPECT_EQ(get_training_spec(load_with_cluster(kInlineModelJobToml, {"job.model.layers=3"})).model.layers,
            3);
  EXPECT_EQ(
      get_training_spec(load_with_cluster(kInlineModelJobToml, {"job.model=llama-3.1-8b"})).model.layers, 32);
  EXPECT_EQ(get_training_spec(load_with_cluster("[[job]]\n[job.model]\nbase = 'llama-3.1-8b'\nlayers = 4"))
                .model.hidden_size,
            4096);
  EXPECT_THAT(get_load_error("[job]\nmodel = { layers = 2 }"), HasSubstrings("s.toml:5", "has no hidden"));
  EXPECT_THAT(get_load_error(kInlineModelJobToml, {"job.model.kv_heads=3"}),
              HasSubstrings("--set job.model.kv_heads=3", "divisor"));
  EXPECT_THAT(get_load_error(kInlineModelJobToml, {"job.model.layer=3"}),
              HasSubstrings("did you mean 'layers'?"));
}

TEST_F(ScenarioLoaderTest, NamedModelAcceptsOverrides) {
  const auto load_layer_count = [&](const std::string& toml, SetArguments overrides) {
    overrides.emplace_back("job.model=llama-3.1-70b");
    return get_training_spec(load_with_cluster(toml, overrides)).model.layers;
  };
  EXPECT_EQ(load_layer_count("", {"job.model.layers=40"}), 40);
  EXPECT_EQ(load_layer_count("", {"model.llama-3.1-70b.layers=41"}), 41);
  EXPECT_EQ(load_layer_count("[model.llama-3.1-70b]\nlayers = 42", {}), 42);
  EXPECT_EQ(load_layer_count("[model.\"Llama-3.1-70B\"]\nlayers = 43", {}), 43);
}

TEST_F(ScenarioLoaderTest, ModelPathIsRelativeToScenarioFile) {
  directory.write_file(
      "tiny/config.json",
      R"({"model_type": "gpt2", "n_layer": 3, "n_embd": 64, "n_head": 4, "vocab_size": 100})");
  EXPECT_EQ(get_training_spec(load_with_cluster("[job]\nmodel = 'tiny/config.json'")).model.layers, 3);
  EXPECT_EQ(get_training_spec(load_with_cluster("[job]\nmodel = 'tiny'")).model_name, "tiny");
  EXPECT_EQ(
      get_training_spec(load_with_cluster("[job]\nmodel = 'tiny'", {"job.model.layers=5"})).model.layers, 5);
  EXPECT_THAT(get_load_error("", {"job.model=tiny/config.json"}),
              HasSubstrings("no model file tiny/config.json"));
  EXPECT_THAT(get_load_error("", {"job.model=meta-llama/Llama-3.1-70B"}),
              HasSubstrings("did you mean 'llama-3.1-70b'?"));
}

}  // namespace
}  // namespace fabricast::config
