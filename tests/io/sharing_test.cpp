// What threads and videos share: the bounded queue, and the GPUs.

#include <chrono>
#include <future>
#include <memory>

#include "io/base/bounded_queue.hpp"
#include "io/run/gpu_balancer.hpp"
#include "tests/support/catch.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// A call that is merely slow passes too, so a busy machine cannot fail this.
template <class Result>
bool is_blocked(const std::future<Result>& call) {
  return call.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout;
}

TEST_CASE("a full queue makes its writer wait, and loses nothing") {
  BoundedQueue<int> queue(2);
  REQUIRE((queue.push(0) && queue.push(1)));
  auto writer = std::async(std::launch::async, [&] {
    for (int item = 2; item < 100; ++item) queue.push(item);
    queue.close();
  });
  CHECK(is_blocked(writer));
  for (int item = 0; item < 100; ++item) REQUIRE(queue.pop() == item);
  CHECK(!queue.pop());
}

TEST_CASE("a closed queue gives what it holds, and then its first error") {
  BoundedQueue<int> queue(1);
  CHECK(!queue.pop(now_us()));
  queue.push(7);
  auto writer = std::async(std::launch::async, [&] { return queue.push(8); });
  queue.close(std::make_exception_ptr(UsageError("first")));
  queue.close();
  CHECK(!writer.get());
  CHECK(queue.pop() == 7);
  CHECK_THROWS_AS(queue.pop(), UsageError);
}

TEST_CASE("a queue is also full by its bytes") {
  BoundedQueue<int> items(10, 100);
  auto queue = items.lock();
  queue.push_back(1, 100);
  CHECK(!queue.is_full());
  queue.push_back(2, 1);
  CHECK(queue.is_full());
  queue.pop_front();
  CHECK(!queue.is_full());
}

TEST_CASE("a video goes to the least loaded GPU, and equal ones take turns") {
  GpuBalancer balancer(2);
  for (const std::size_t expected : {0, 1, 0, 1})
    CHECK(GpuBalancer::Lease(balancer, 1).gpu_index() == expected);
  GpuBalancer::Lease large(balancer, 1);
  large.set_load(10);
  const GpuBalancer::Lease first(balancer, 4);
  const GpuBalancer::Lease second(balancer, 4);
  CHECK(first.gpu_index() != large.gpu_index());
  CHECK(second.gpu_index() != large.gpu_index());
}

TEST_CASE("a video waits while every GPU is full") {
  GpuBalancer balancer(1, 3);
  auto large = std::make_unique<GpuBalancer::Lease>(balancer, 1);
  large->set_load(4);
  const auto next = std::async(std::launch::async, [&] { const GpuBalancer::Lease lease(balancer, 1); });
  CHECK(is_blocked(next));
  large.reset();
}

}  // namespace

}  // namespace vpipe::io
