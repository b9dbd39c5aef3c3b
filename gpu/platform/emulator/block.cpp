#include "gpu/platform/emulator/block.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

namespace vpipe::emulator {

constinit thread_local Position position;

namespace {

constexpr int kMaxThreads = 1024;
constexpr int kHost = kMaxThreads;
constexpr std::size_t kStackBytes = std::size_t{64} << 10;

[[noreturn]] void diverged(const char* how) {
  std::fprintf(stderr, "emulator: in block (%d, %d), %s\n", position.block_x, position.block_y, how);
  std::abort();
}

/// Starts each stack at another offset in its page; otherwise all their tops fall in the same cache sets.
struct StaggeredStack {
  std::size_t offset;
  boost::context::protected_fixedsize_stack stacks{kStackBytes};

  boost::context::stack_context allocate() {
    boost::context::stack_context stack = stacks.allocate();
    stack.sp = static_cast<char*>(stack.sp) - offset;
    stack.size -= offset;
    return stack;
  }

  void deallocate(boost::context::stack_context& stack) {
    stack.sp = static_cast<char*>(stack.sp) + offset;
    stack.size += offset;
    stacks.deallocate(stack);
  }
};

class Scheduler {
 public:
  void run(const std::function<void()>& kernel, int threads, std::uint32_t seed) {
    for (; created_ < threads; ++created_) create(created_);
    kernel_ = &kernel;
    threads_ = unfinished_ = threads;
    random_ = seed;
    position.thread = kHost;
    release_block();
    run_next();
    if (unfinished_ != 0) diverged("some threads wait at a barrier that the others never reach");
  }

  int meet_warp(int value, int operand, WarpOperation operation) {
    const int lane = position.thread % 32;
    Warp& warp = warps_[position.thread / 32];
    if (warp.arrived != 0 && warp.operation != operation)
      diverged("a warp's lanes made different warp calls");
    warp.operation = operation;
    warp.values[lane] = value;
    warp.operands[lane] = operand;
    if (++warp.arrived == 32) {
      warp.arrived = 0;
      operation(warp.values, warp.operands, warp.results);
      release_warp(position.thread / 32);
    }
    run_next();
    return warp.results[lane];
  }

  void meet_block() {
    if (++at_barrier_ == threads_) {
      at_barrier_ = 0;
      release_block();
    }
    run_next();
  }

  void give_way() {
    std::copy_backward(ready_.begin(), ready_.begin() + ready_count_, ready_.begin() + ready_count_ + 1);
    ready_[0] = position.thread;
    ++ready_count_;
    std::this_thread::yield();
    run_next();
  }

 private:
  struct Warp {
    Lanes values;
    Lanes operands;
    Lanes results;
    WarpOperation operation;
    int arrived;
  };

  void create(int index) {
    const auto body = [this](boost::context::fiber&& from) -> boost::context::fiber {
      fibers_[previous_] = std::move(from);
      for (;; run_next()) {
        (*kernel_)();
        --unfinished_;
      }
    };
    fibers_[index] = {std::allocator_arg, StaggeredStack{std::size_t{256} * (index % 16)}, body};
  }

  std::uint32_t random() { return (random_ = random_ * 1664525 + 1013904223) >> 16; }

  void release_warp(int warp) {
    const std::uint32_t start = random();
    const std::uint32_t stride = start >> 5 | 1;
    for (std::uint32_t i = 0; i < 32; ++i) ready_[ready_count_ + i] = 32 * warp + (start + i * stride) % 32;
    ready_count_ += 32;
  }

  void release_block() {
    const int warps = threads_ / 32;
    const auto start = static_cast<int>(random());
    const int step = start % 2 == 0 ? 1 : warps - 1;
    for (int i = 0; i < warps; ++i) release_warp((start / 2 + i * step) % warps);
  }

  /// Hands the host thread straight to the next runnable fiber, or back to `run` when there is none.
  void run_next() {
    const int next = ready_count_ > 0 ? ready_[--ready_count_] : kHost;
    if (next == position.thread) return;
    previous_ = std::exchange(position.thread, next);
    boost::context::fiber from = std::move(fibers_[next]).resume();
    fibers_[previous_] = std::move(from);
  }

  std::array<boost::context::fiber, kMaxThreads + 1> fibers_;
  std::array<Warp, kMaxThreads / 32> warps_{};
  std::array<int, kMaxThreads> ready_{};
  const std::function<void()>* kernel_ = nullptr;
  int ready_count_ = 0;
  int created_ = 0;
  int threads_ = 0;
  int unfinished_ = 0;
  int at_barrier_ = 0;
  int previous_ = kHost;
  std::uint32_t random_ = 0;
};

// Kept for the life of its worker, which never ends: making a fiber costs as much as a thousand turns.
[[gnu::tls_model("initial-exec")]] thread_local Scheduler* scheduler = nullptr;

}  // namespace

int meet_warp(int value, int operand, WarpOperation operation) {
  return scheduler->meet_warp(value, operand, operation);
}

void meet_block() {
  scheduler->meet_block();
}

void give_way() {
  scheduler->give_way();
}

void run_block(const std::function<void()>& kernel, int block_x, int block_y, int threads,
               std::uint32_t seed) {
  if (scheduler == nullptr) scheduler = new Scheduler;
  position.block_x = block_x;
  position.block_y = block_y;
  scheduler->run(kernel, threads, seed);
}

}  // namespace vpipe::emulator
