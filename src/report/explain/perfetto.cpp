// Exports a run in Chrome's Trace Event Format, which Perfetto imports (see "Visualizing external trace
// formats" in its documentation). Perfetto requires the slices of a track to nest, so no slices overlap here:
// timestamps are rounded to nanoseconds before durations are computed, and concurrent flows get separate
// tracks.
#include <algorithm>
#include <format>
#include <map>
#include <queue>

#include "report/common/text_fragments.hpp"
#include "report/explain/explanation_report.hpp"

namespace fabricast::report {
namespace {

constexpr std::size_t kMaxTraceFlows = 20'000;

class TraceEventWriter {
 public:
  enum TrackGroup { Paths = 1, Links, Ranks, Flows };

  void set_group_name(TrackGroup group, std::string_view name) {
    add_event({{"ph", "M"}, {"name", "process_name"}, {"pid", group}, {"args", {{"name", name}}}});
  }

  /// Adds a track to `group` and returns its ID, which is unique across all groups.
  int add_track(TrackGroup group, std::string_view name) {
    add_event({{"ph", "M"},
               {"name", "thread_name"},
               {"pid", group},
               {"tid", ++last_track_id_},
               {"args", {{"name", name}}}});
    return last_track_id_;
  }

  void add_slice(TrackGroup group, int track, std::string_view name, Time start, Time end,
                 const Json& details = {}) {
    Json slice{{"ph", "X"},
               {"name", name},
               {"pid", group},
               {"tid", track},
               {"ts", to_rounded_nanoseconds(start) / 1000},
               {"dur", (to_rounded_nanoseconds(end) - to_rounded_nanoseconds(start)) / 1000}};
    if (!details.is_null()) slice["args"] = details;
    add_event(slice);
  }

  void add_counter_sample(std::string_view link, const char* unit, Time time, double value) {
    add_event({{"ph", "C"},
               {"name", link},
               {"pid", Links},
               {"ts", to_rounded_nanoseconds(time) / 1000},
               {"args", {{unit, value}}}});
  }

  std::string take_json() && { return std::move(text_) + "\n]}\n"; }

 private:
  static double to_rounded_nanoseconds(Time time) { return std::round(time.get_elapsed() / nanoseconds(1)); }

  void add_event(const Json& event) {
    text_ += std::exchange(separator_, ",\n");
    text_ += event.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  std::string text_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const char* separator_ = "\n";
  /// Track IDs start above the group IDs, because Perfetto treats a track whose tid equals its pid as the
  /// main thread.
  int last_track_id_ = Flows;
};

void add_rank_tracks(const explain::ExplanationDetail& detail, TraceEventWriter& writer) {
  if (detail.spans.empty()) return;
  writer.set_group_name(TraceEventWriter::Ranks, detail.spans_truncated ? "Ranks (a sample)" : "Ranks");
  const auto make_track_key = [](const engine::RankSpan& span) {
    return std::tuple(span.first_rank, span.rank_count, span.stream_index, span.kind_index >= 0);
  };
  std::map<std::tuple<int, int, int, bool>, int> tracks;
  for (const engine::RankSpan& span : detail.spans) tracks[make_track_key(span)];
  for (auto& [key, track] : tracks) {
    const auto [rank, rank_count, stream, is_transfer] = key;
    track = writer.add_track(
        TraceEventWriter::Ranks,
        std::format("{} stream {} {}",
                    rank_count == 1 ? std::format("rank {}", rank)
                                    : std::format("ranks {}-{}", rank, rank + rank_count - 1),
                    stream, is_transfer ? "transfers" : "compute"));
  }
  for (const engine::RankSpan& span : detail.spans) {
    writer.add_slice(TraceEventWriter::Ranks, tracks[make_track_key(span)],
                     span.kind_index < 0 ? std::string_view("compute") : detail.span_names[span.kind_index],
                     span.start, span.end);
  }
}

/// Adds one slice for each of the kMaxTraceFlows slowest flows with `run_count` == 1. Repeated transfers
/// appear on the rank tracks instead.
void add_flow_tracks(const simulate::SimulateAnalysis& result, const explain::ExplanationDetail& detail,
                     TraceEventWriter& writer) {
  std::vector<const explain::ExplanationDetail::FlowRow*> flows;
  for (const explain::ExplanationDetail::FlowRow& flow : detail.flows) {
    if (flow.run_count == 1) flows.push_back(&flow);
  }
  if (flows.empty()) return;
  writer.set_group_name(TraceEventWriter::Flows, detail.flows_truncated || flows.size() > kMaxTraceFlows
                                                     ? "Flows (the slowest)"
                                                     : "Flows");
  flows.resize(std::min(flows.size(), kMaxTraceFlows));
  std::ranges::stable_sort(flows, {}, [](const explain::ExplanationDetail::FlowRow* flow) {
    return std::tuple(flow->from.size(), std::string_view(flow->from), flow->start);
  });
  // Tracks of the current sender, keyed by the end time of their last slice.
  std::multimap<Time, int> tracks;
  std::string_view sender;
  for (const explain::ExplanationDetail::FlowRow* flow : flows) {
    if (std::exchange(sender, flow->from) != flow->from) tracks.clear();
    const bool can_reuse_track = !tracks.empty() && tracks.begin()->first <= flow->start;
    const int track = can_reuse_track ? tracks.extract(tracks.begin()).mapped()
                                      : writer.add_track(TraceEventWriter::Flows, flow->from);
    tracks.emplace(flow->end, track);
    Json details{{"bytes", flow->payload_size.count()}};
    if (!flow->bottleneck_link.empty()) details["limited_by"] = flow->bottleneck_link;
    writer.add_slice(TraceEventWriter::Flows, track, describe_named_flow(result, *flow), flow->start,
                     flow->end, details);
  }
}

void add_link_counters(const explain::ExplanationDetail& detail, TraceEventWriter& writer) {
  if (!detail.link_time_series.empty()) writer.set_group_name(TraceEventWriter::Links, "Hottest links");
  for (const explain::ExplanationDetail::LinkTimeSeries& series : detail.link_time_series) {
    const engine::LinkSamples& samples = series.samples;
    for (std::size_t sample_index = 0; sample_index < samples.sent_bytes.size(); ++sample_index) {
      const double rate = samples.sent_bytes[sample_index] / to_seconds(detail.sample_period) /
                          gigabits_per_second(1).count();
      writer.add_counter_sample(series.link_name, "Gb/s", Time(detail.sample_period * sample_index),
                                std::round(rate * 100) / 100);
      if (sample_index < samples.queued_bytes.size())
        writer.add_counter_sample(series.link_name, "queue bytes",
                                  Time(detail.sample_period * (sample_index + 1)),
                                  samples.queued_bytes[sample_index]);
    }
    // Perfetto holds a counter's last value indefinitely, so end the series with zero.
    writer.add_counter_sample(series.link_name, "Gb/s",
                              Time(detail.sample_period * samples.sent_bytes.size()), 0);
  }
}

}  // namespace

std::string format_perfetto_trace(const simulate::SimulateAnalysis& result) {
  const explain::Explanation& explanation = result.explanations.front();
  TraceEventWriter writer;
  writer.set_group_name(TraceEventWriter::Paths, "Critical path");
  for (const explain::CriticalPath& path : explanation.paths) {
    const int track =
        writer.add_track(TraceEventWriter::Paths, format_job_label(result.jobs, path.job_index));
    for (const explain::CriticalPathInterval& interval : path.intervals)
      writer.add_slice(TraceEventWriter::Paths, track, interval.name, interval.start, interval.end,
                       {{"who", interval.participants}});
  }
  add_link_counters(*explanation.detail, writer);
  add_rank_tracks(*explanation.detail, writer);
  add_flow_tracks(result, *explanation.detail, writer);
  return std::move(writer).take_json();
}

}  // namespace fabricast::report
