#include "analysis/sweep/point_exchange.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

namespace fabricast::sweep {
namespace {

struct Mailboxes {
  std::mutex mutex;
  std::array<std::deque<MpiCommunicator::Message>, 3> queues_by_rank;
};

class InProcessCommunicator final : public MpiCommunicator {
 public:
  InProcessCommunicator(Mailboxes& mailboxes, int rank) : mailboxes_(mailboxes), rank_(rank) {}

  int get_rank() const override { return rank_; }
  int size() const override { return 3; }
  int get_local_size() const override { return 3; }
  void send_message(int receiver, const std::string& text) override {
    const std::scoped_lock lock(mailboxes_.mutex);
    mailboxes_.queues_by_rank.at(receiver).push_back({rank_, text});
  }
  std::optional<Message> poll_message() override {
    const std::scoped_lock lock(mailboxes_.mutex);
    std::deque<Message>& queue = mailboxes_.queues_by_rank.at(rank_);
    if (queue.empty()) return std::nullopt;
    Message message = std::move(queue.front());
    queue.pop_front();
    return message;
  }

 private:
  Mailboxes& mailboxes_;
  int rank_;
};

// Rank 0 only calls serve_points(), so ranks 1 and 2 must evaluate all 20 points. In a real MPI run, rank 0
// may evaluate every point.
TEST(PointExchange, WorkerRanksEvaluateEachPointOnce) {
  config::SweepGrid grid;
  grid.add_axis("job.tp=1..20");
  const sim::StudyOptions options;
  const PointCodec codec{
      .format_identity = [](const config::SweepGrid& points,
                            int index) { return points.format_point(index); },
      .parse_record = [](std::string record) { return SweepPoint{.choice = std::move(record)}; }};
  SweepScheduler scheduler(grid, codec, nullptr, options);
  Mailboxes mailboxes;
  std::atomic<int> completed_count = 0;
  const auto run_worker = [&](int rank) {
    InProcessCommunicator communicator(mailboxes, rank);
    RemotePointQueue queue(communicator);
    queue.set_sweep_digest("this sweep");
    for (; const auto point = queue.take_point(); ++completed_count)
      queue.complete_point(*point, {.record = grid.format_point(*point)});
    queue.disconnect();
  };
  {
    const std::jthread first_worker(run_worker, 1);
    const std::jthread second_worker(run_worker, 2);
    InProcessCommunicator root_communicator(mailboxes, 0);
    serve_points(root_communicator, &scheduler, codec, "this sweep");
  }
  EXPECT_EQ(completed_count, 20);
  const std::vector<SweepPoint> points = scheduler.collect_results();
  for (int point = 0; point < grid.size(); ++point) EXPECT_EQ(points[point].choice, grid.format_point(point));
}

}  // namespace
}  // namespace fabricast::sweep
